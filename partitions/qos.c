#include "partitions/qos.h"

#include <string.h>

#include "common/memory.h"
#include "partitions/names.h"

enum {
    MAX_QOS_COUNT = 4096, /* Who preempts whom takes the square of it. */
    MAX_USAGE_FACTOR = 1000 * 1000,
    MAX_LISTED_QOSES = 10,
};

static const struct qos_draft unlisted_normal = { .usage_factor = 1 };

static const struct {
    const char *name;
    value_reader *read;
    size_t offset;
} tres_kinds[] = {
    { "cpu", read_count_limit, offsetof(struct qos_limits, cpus) },
    { "mem", read_size_limit, offsetof(struct qos_limits, memory_mib) },
    { "gres/gpu", read_count_limit, offsetof(struct qos_limits, gpus) },
    { "node", read_count_limit, offsetof(struct qos_limits, nodes) },
};

/* `seen` has a flag for each of tres_kinds. */
static int read_tres(char *item, bool *seen, struct qos_limits *limits, struct error *err)
{
    char *equals = strchr(item, '=');
    if (!equals)
        return error_set(err, EINVAL, "\"%.40s\" is not a limit, such as cpu=64", item);
    *equals = '\0';
    struct setting setting = { .key = item, .value = equals + 1 };
    struct value value = { .setting = &setting, .min = 1, .max = INT32_MAX };
    for (size_t i = 0; i < ARRAY_LENGTH(tres_kinds); i++) {
        if (g_ascii_strcasecmp(item, tres_kinds[i].name) != 0)
            continue;
        if (seen[i])
            return error_set(err, EINVAL, "%s is given twice; keep one", item);
        seen[i] = true;
        if (tres_kinds[i].read(&value, (char *)limits + tres_kinds[i].offset, err) < 0)
            return error_prefix(err, "%s", item);
        return 0;
    }
    return error_set(err, ENOTSUP,
                     "a limit on \"%.40s\" is not supported; there are cpu, mem, gres/gpu and node",
                     item);
}

int read_group_tres(const struct value *value, void *field, struct error *err)
{
    g_auto(GStrv) items = list_split(value->setting->value);
    bool seen[ARRAY_LENGTH(tres_kinds)] = { false };
    for (char **item = items; *item; item++)
        if (read_tres(*item, seen, field, err) < 0)
            return -err->code;
    return 0;
}

int read_usage_factor(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    char *end = NULL;
    double factor = g_ascii_strtod(text, &end);
    if (text[strspn(text, G_CSET_DIGITS ".")] || end == text || *end || factor > MAX_USAGE_FACTOR)
        return error_set(err, EINVAL, "\"%.40s\" is not a number from 0 to %d, such as 0.5", text,
                         MAX_USAGE_FACTOR);
    *(double *)field = factor;
    return 0;
}

int qos_refuse_unknown(const struct site *site, const char *name, struct error *err)
{
    struct spelling spelling = { .typed = name };
    names_offer(site->qoses_by_name, &spelling);
    autofree char *shown = text_printable(name);
    if (spelling.nearest)
        return error_set(err, ENOENT, "there is no QOS \"%.80s\"; did you mean %s?", shown,
                         spelling.nearest);
    g_autoptr(GString) known = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(site->qos_count, MAX_LISTED_QOSES); i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", site->qoses[i].name);
    return error_set(err, ENOENT, "there is no QOS \"%.80s\"; this site has %s%s", shown,
                     known->str, site->qos_count > MAX_LISTED_QOSES ? " and more" : "");
}

static void add_qos(struct site *site, const struct qos_draft *draft, const char *name,
                    unsigned total)
{
    struct qos *qos = &site->qoses[site->qos_count];
    *qos = (struct qos){
        .name = g_strdup(name),
        .index = site->qos_count++,
        .priority = draft->priority,
        .usage_factor = draft->usage_factor,
        .allow_groups = list_split(draft->allow_groups),
        .preempts = g_new0(bool, total),
        .limits = draft->limits,
    };
    g_hash_table_insert(site->qoses_by_name, qos->name, qos);
}

static int link_victims(const struct site *site, const struct qos *qos, const char *list,
                        struct error *err)
{
    g_auto(GStrv) names = list_split(list);
    if (names[0] && !site->preempt_by_qos)
        return error_set(err, EINVAL, "this needs PreemptType=preempt/qos; add that, or remove it");
    for (char **name = names; *name; name++) {
        const struct qos *victim = site_find_qos(site, *name);
        if (!victim)
            return qos_refuse_unknown(site, *name, err);
        if (victim == qos)
            return error_set(err, ELOOP, "%s cannot preempt itself; remove it from the list",
                             qos->name);
        qos->preempts[victim->index] = true;
    }
    return 0;
}

static unsigned first_unlevelled_victim(const struct site *site, unsigned index,
                                        const unsigned *victims_left)
{
    unsigned victim = 0;
    while (!site->qoses[index].preempts[victim] || victims_left[victim] == 0)
        victim++;
    return victim;
}

/* Each QOS without a level has a victim without one, so following those leads into a cycle. */
static int refuse_cycle(const struct site *site, GHashTable *drafts_by_name,
                        const unsigned *victims_left, struct error *err)
{
    unsigned index = 0;
    while (victims_left[index] == 0)
        index++;
    for (unsigned step = 0; step < site->qos_count; step++)
        index = first_unlevelled_victim(site, index, victims_left);
    const char *name = site->qoses[index].name;
    const char *victim = site->qoses[first_unlevelled_victim(site, index, victims_left)].name;
    const struct qos_draft *draft = g_hash_table_lookup(drafts_by_name, name);
    error_set(err, ELOOP, "%s preempts %s, which leads back to %s; break the cycle", name, victim,
              name);
    return error_in(err, &draft->preempt);
}

/* A topological sort: a QOS has its level once all of its victims have theirs. */
static int assign_levels(struct site *site, GHashTable *drafts_by_name, struct error *err)
{
    unsigned count = site->qos_count, levelled = 0;
    autofree unsigned *victims_left = xcalloc(count, sizeof *victims_left);
    autofree unsigned *order = xcalloc(count, sizeof *order);
    for (unsigned i = 0; i < count; i++) {
        for (unsigned victim = 0; victim < count; victim++)
            victims_left[i] += site->qoses[i].preempts[victim];
        if (victims_left[i] == 0)
            order[levelled++] = i;
    }
    for (unsigned next = 0; next < levelled; next++) {
        const struct qos *victim = &site->qoses[order[next]];
        for (unsigned i = 0; i < count; i++) {
            struct qos *qos = &site->qoses[i];
            if (!qos->preempts[victim->index])
                continue;
            qos->level = MAX(qos->level, victim->level + 1);
            if (--victims_left[i] == 0)
                order[levelled++] = i;
        }
    }
    return levelled == count ? 0 : refuse_cycle(site, drafts_by_name, victims_left, err);
}

static int add_qoses(struct site *site, const GArray *drafts, GHashTable *drafts_by_name,
                     struct error *err)
{
    const struct qos_draft *normal = g_hash_table_lookup(drafts_by_name, NORMAL_QOS);
    unsigned total = drafts->len + !normal;
    if (total > MAX_QOS_COUNT) {
        error_set(err, E2BIG, "a site has at most %d QOS", MAX_QOS_COUNT);
        return error_in(err, &g_array_index(drafts, struct qos_draft, drafts->len - 1).name);
    }
    site->qoses = g_new0(struct qos, total);
    site->qoses_by_name = names_new();
    add_qos(site, normal ? normal : &unlisted_normal, NORMAL_QOS, total);
    for (unsigned i = 0; i < drafts->len; i++) {
        const struct qos_draft *draft = &g_array_index(drafts, struct qos_draft, i);
        if (draft != normal)
            add_qos(site, draft, draft->name.value, total);
    }
    return 0;
}

int qoses_build(struct site *site, const GArray *drafts, struct error *err)
{
    g_autoptr(GHashTable) drafts_by_name = names_new();
    for (unsigned i = 0; i < drafts->len; i++)
        if (names_define(drafts_by_name, "QOS", &g_array_index(drafts, struct qos_draft, i).name,
                         err) < 0)
            return -err->code;
    if (add_qoses(site, drafts, drafts_by_name, err) < 0)
        return -err->code;
    for (unsigned i = 0; i < drafts->len; i++) {
        const struct qos_draft *draft = &g_array_index(drafts, struct qos_draft, i);
        const struct qos *qos = site_find_qos(site, draft->name.value);
        if (link_victims(site, qos, draft->preempt.value, err) < 0)
            return error_in(err, &draft->preempt);
    }
    return assign_levels(site, drafts_by_name, err);
}

void qoses_free(struct site *site)
{
    g_clear_pointer(&site->qoses_by_name, g_hash_table_unref);
    for (unsigned i = 0; i < site->qos_count; i++) {
        g_free(site->qoses[i].name);
        g_strfreev(site->qoses[i].allow_groups);
        g_free(site->qoses[i].preempts);
    }
    g_free(site->qoses);
}
