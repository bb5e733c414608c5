#include "partitions/gres.h"

#include <inttypes.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/units.h"

enum {
    MAX_DEVICE_FILES = 1024
};

static int check_kind(const char *name, struct error *err)
{
    if (g_ascii_strcasecmp(name, "shard") == 0 || g_ascii_strcasecmp(name, "mps") == 0)
        return error_set(err, ENOTSUP,
                         "%s is not supported: Sublet gives a job whole GPUs or MIG instances, and "
                         "shares none; remove it",
                         name);
    return name_check(name, err);
}

int read_gres_name(const struct value *value, void *field, struct error *err)
{
    return check_kind(value->setting->value, err) < 0 ? -err->code : read_name(value, field, err);
}

int read_gres_names(const struct value *value, void *field, struct error *err)
{
    g_auto(GStrv) names = list_split(value->setting->value);
    for (char **name = names; *name; name++)
        if (check_kind(*name, err) < 0)
            return -err->code;
    *(const char **)field = names[0] ? value->setting->value : NULL;
    return 0;
}

int read_auto_detect(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    if (g_ascii_strcasecmp(text, "nvml") != 0 && g_ascii_strcasecmp(text, "off") != 0)
        return error_set(
            err, ENOTSUP,
            "\"%.40s\" is not supported; write nvml, or name the devices with File=", text);
    return 0;
}

static const char multipliers[] = "KMGTP";

/* Digits with at most a multiplier, unlike a type such as 1g.10gb or 2080ti. */
static bool is_count(const char *text)
{
    const char *rest = text + strspn(text, G_CSET_DIGITS);
    return rest > text && (!*rest || (!rest[1] && strchr(multipliers, g_ascii_toupper(*rest))));
}

static int parse_gres_count(const char *text, uint64_t *out, struct error *err)
{
    if (!is_count(text))
        return error_set(err, EINVAL, "\"%.40s\" is not a count, such as 4 or 2K", text);
    char *suffix = NULL;
    uint64_t count = g_ascii_strtoull(text, &suffix, 10);
    long shift =
        *suffix ? 10 * (strchr(multipliers, g_ascii_toupper(*suffix)) - multipliers + 1) : 0;
    if (count > (uint64_t)MAX_GRES_COUNT >> shift)
        return error_set(err, ERANGE, "%.40s is more than %d; count in a larger unit", text,
                         MAX_GRES_COUNT);
    *out = count << shift;
    return 0;
}

int read_gres_count(const struct value *value, void *field, struct error *err)
{
    if (parse_gres_count(value->setting->value, field, err) < 0)
        return -err->code;
    return *(uint64_t *)field ? 0 : error_set(err, EINVAL, "0 describes nothing; remove the line");
}

static int check_fits_node(const struct site_node *node, struct site_gres gres, struct error *err)
{
    uint64_t total = gres.count;
    for (unsigned i = 0; i < node->gres_count; i++) {
        if (strcmp(node->gres[i].name, gres.name) != 0)
            continue;
        if (g_strcmp0(node->gres[i].type, gres.type) == 0)
            return error_set(err, EEXIST, "it comes twice; give one count");
        total += node->gres[i].count;
    }
    if (total > MAX_GRES_COUNT)
        return error_set(err, ERANGE, "a node has at most %d of a resource", MAX_GRES_COUNT);
    if (node->gres_count == MAX_NODE_GRES)
        return error_set(err, E2BIG, "a node has at most %d kinds and types of resource",
                         MAX_NODE_GRES);
    return 0;
}

static int declare_item(struct site_node *node, const char *item, char **allowed, struct error *err)
{
    g_auto(GStrv) parts = g_strsplit(item, ":", -1);
    if (g_strv_contains((const char *const *)parts, "no_consume"))
        return error_set(err, ENOTSUP, "no_consume is not supported; use Features for it");
    unsigned length = g_strv_length(parts);
    struct site_gres gres = { .name = parts[0], .count = 1 };
    if (length > 1 && is_count(parts[length - 1]) &&
        parse_gres_count(parts[--length], &gres.count, err) < 0)
        return -err->code;
    if (length == 0 || length > 2)
        return error_set(err, EINVAL, "write NAME[:TYPE][:COUNT], as in gpu:a100:2");
    gres.type = length == 2 ? parts[1] : NULL;
    if (check_kind(gres.name, err) < 0 || (gres.type && name_check(gres.type, err) < 0))
        return -err->code;
    if (allowed[0] && !g_strv_contains((const char *const *)allowed, gres.name))
        return error_set(err, ENOENT, "GresTypes does not list %s; add it there", gres.name);
    if (gres.count == 0)
        return 0;
    if (check_fits_node(node, gres, err) < 0)
        return -err->code;
    node->gres = g_renew(struct site_gres, node->gres, node->gres_count + 1);
    node->gres[node->gres_count++] = (struct site_gres){ g_strdup(gres.name), g_strdup(gres.type),
                                                         gres.count, g_new0(char *, 1) };
    return 0;
}

int gres_declare(struct site_node *node, const char *list, const char *allowed, struct error *err)
{
    if (!list)
        return 0;
    g_auto(GStrv) items = list_split(list);
    g_auto(GStrv) names = list_split(allowed);
    for (char **item = items; *item; item++)
        if (declare_item(node, *item, names, err) < 0)
            return error_prefix(err, "\"%.80s\"", *item);
    return 0;
}

/* How much of one struct site_gres the lines so far have described. */
struct described {
    uint64_t count;
    const struct gres_draft *last;
};

/* A type may be left out on either side where the node has one resource of the name. */
static struct site_gres *find_declared(const struct site_node *node, const struct gres_draft *draft)
{
    struct site_gres *named = NULL;
    unsigned namesakes = 0;
    for (unsigned i = 0; i < node->gres_count; i++) {
        if (strcmp(node->gres[i].name, draft->name) != 0)
            continue;
        named = &node->gres[i];
        namesakes++;
        if (g_strcmp0(named->type, draft->type) == 0)
            return named;
    }
    return namesakes == 1 && (!named->type || !draft->type) ? named : NULL;
}

static int add_file(const struct site_node *node, struct site_gres *gres, const char *path,
                    struct error *err)
{
    for (unsigned i = 0; i < node->gres_count; i++)
        if (g_strv_contains((const char *const *)node->gres[i].files, path))
            return error_set(err, EEXIST, "node %s has %s already; name each device once",
                             node->name, path);
    unsigned length = g_strv_length(gres->files);
    if (length == MAX_DEVICE_FILES)
        return error_set(err, E2BIG, "a resource has at most %d files", MAX_DEVICE_FILES);
    gres->files = g_renew(char *, gres->files, length + 2);
    gres->files[length] = g_strdup(path);
    gres->files[length + 1] = NULL;
    return 0;
}

/* Returns whether the node has declared what the line describes, or an error. */
static int describe_on(const struct site_node *node, const struct gres_draft *draft,
                       const struct hostlist *files, GHashTable *progress, struct error *err)
{
    struct site_gres *gres = find_declared(node, draft);
    if (!gres)
        return 0;
    gres->type = gres->type ?: g_strdup(draft->type);
    for (size_t i = 0; i < files->count; i++)
        if (add_file(node, gres, files->names[i], err) < 0)
            return -err->code;
    if (!g_hash_table_contains(progress, gres))
        g_hash_table_insert(progress, gres, xcalloc(1, sizeof(struct described)));
    struct described *described = g_hash_table_lookup(progress, gres);
    described->count += files->count ?: draft->count ?: gres->count;
    described->last = draft;
    return 1;
}

static int expand_files(const struct gres_draft *draft, struct hostlist *files, struct error *err)
{
    if (draft->files.value && hostlist_expand(draft->files.value, files, err) < 0)
        return error_prefix(err, "File");
    for (size_t i = 0; i < files->count; i++)
        if (files->names[i][0] != '/')
            return error_set(err, EINVAL, "File: \"%.80s\" is not a full path; start it with \"/\"",
                             files->names[i]);
    if (files->count && draft->count && draft->count != files->count)
        return error_set(err, EINVAL, "Count=%" PRIu64 ", but File names %zu; leave Count out",
                         draft->count, files->count);
    return 0;
}

/* `node` is NULL for a line that names none. */
static int refuse_undeclared(const struct site_node *node, const struct gres_draft *draft,
                             struct error *err)
{
    autofree char *lack = node ? xasprintf("the Gres= of %s does not list", node->name)
                               : xstrdup("no node's Gres= lists");
    return error_set(err, ENOENT,
                     "%s %s%s%s; add it there, or give this line the Type that stands there", lack,
                     draft->name, draft->type ? ":" : "", draft->type ?: "");
}

static int apply_draft(const struct site *site, const struct gres_draft *draft,
                       GHashTable *progress, struct error *err)
{
    if (!draft->name && (draft->type || draft->count || draft->files.value))
        return error_set(err, EINVAL, "the line names no resource; add Name=, as in Name=gpu");
    cleanup_with(hostlist_clear) struct hostlist files = { 0 };
    cleanup_with(hostlist_clear) struct hostlist names = { 0 };
    if (expand_files(draft, &files, err) < 0 ||
        (draft->nodes.value && hostlist_expand(draft->nodes.value, &names, err) < 0))
        return -err->code;

    bool any = false;
    size_t count = draft->nodes.value ? names.count : site->node_count;
    for (size_t i = 0; i < count; i++) {
        const char *name = draft->nodes.value ? names.names[i] : site->nodes[i].name;
        const struct site_node *node = site_find_node(site, name);
        if (!node)
            return error_set(err, ENOENT, "there is no node \"%.80s\"", name);
        int found = draft->name ? describe_on(node, draft, &files, progress, err) : 1;
        if (found < 0)
            return found;
        if (!found && draft->nodes.value)
            return refuse_undeclared(node, draft, err);
        any |= found;
    }
    return any || !draft->name ? 0 : refuse_undeclared(NULL, draft, err);
}

static int check_described(const struct site_node *node, const struct site_gres *gres,
                           const struct described *described, struct error *err)
{
    uint64_t count = described->count == gres->count
                         ? g_strv_length(gres->files) ?: described->count
                         : described->count;
    if (count == gres->count)
        return 0;
    error_set(err, EINVAL,
              "node %s has %" PRIu64 " of %s%s%s by its Gres=, but the lines up to here describe "
              "%" PRIu64 "; make them agree",
              node->name, gres->count, gres->name, gres->type ? ":" : "", gres->type ?: "", count);
    return error_at(err, described->last->origin);
}

int gres_describe(struct site *site, const GArray *drafts, struct error *err)
{
    g_autoptr(GHashTable) progress = g_hash_table_new_full(NULL, NULL, NULL, free);
    for (unsigned i = 0; i < drafts->len; i++) {
        const struct gres_draft *draft = &g_array_index(drafts, struct gres_draft, i);
        if (apply_draft(site, draft, progress, err) < 0)
            return error_at(err, draft->origin);
    }
    for (const struct site_node *node = site->nodes; node < site->nodes + site->node_count; node++)
        for (unsigned i = 0; i < node->gres_count; i++) {
            const struct described *described = g_hash_table_lookup(progress, &node->gres[i]);
            if (described && check_described(node, &node->gres[i], described, err) < 0)
                return -err->code;
        }
    return 0;
}

void gres_free(struct site_node *node)
{
    for (unsigned i = 0; i < node->gres_count; i++) {
        g_free(node->gres[i].name);
        g_free(node->gres[i].type);
        g_strfreev(node->gres[i].files);
    }
    g_free(node->gres);
}
