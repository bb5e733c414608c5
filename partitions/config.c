#include "partitions/config.h"

#include "common/memory.h"
#include "common/task_set.h"
#include "partitions/keys.h"

enum {
    WEEK_S = 7 * 24 * 60 * 60
};

static const struct site_draft site_defaults = {
    .cluster_name = "sublet",
    .mail_program = "/usr/sbin/sendmail",
    .priority = { .multifactor = true,
                  .max_age_s = WEEK_S,
                  .half_life_s = WEEK_S,
                  .period_s = 300 },
    .backfills = true,
    .kill_wait_s = 30,
    .reclaim_deadline_s = 60,
    .min_job_age_s = 300,
    .max_array_size = MAX_ARRAY_TASK + 1,
    .max_job_count = 2000000,
};

struct drafting {
    struct config *config;
    struct node_draft default_node;
    struct partition_draft default_partition;
    GPtrArray *files; /* The names of the first, and of those that have said something. */
    bool in_gres_file;
};

static bool sets_defaults(const struct setting *name)
{
    return g_ascii_strcasecmp(name->value, "DEFAULT") == 0;
}

static int draft_nodes(struct drafting *drafting, const GArray *settings, struct error *err)
{
    struct node_draft draft = drafting->default_node;
    if (keys_apply(SCOPE_NODE, settings, &draft, err) < 0)
        return -err->code;
    if (sets_defaults(&draft.names))
        drafting->default_node = draft;
    else
        g_array_append_val(drafting->config->nodes, draft);
    return 0;
}

static int draft_node_set(struct drafting *drafting, const GArray *settings, struct error *err)
{
    struct node_set_draft draft = { 0 };
    if (keys_apply(SCOPE_NODE_SET, settings, &draft, err) < 0)
        return -err->code;
    g_array_append_val(drafting->config->node_sets, draft);
    return 0;
}

static int draft_partition(struct drafting *drafting, const GArray *settings, struct error *err)
{
    struct partition_draft draft = drafting->default_partition;
    draft.rules.default_memory.inherited = draft.rules.max_memory.inherited = true;
    if (keys_apply(SCOPE_PARTITION, settings, &draft, err) < 0)
        return -err->code;
    if (sets_defaults(&draft.name)) {
        drafting->default_partition = draft;
        return 0;
    }
    if (draft.old_priority.given)
        draft.priority_tier = draft.priority_factor = draft.old_priority.count;
    /* A default that is meant for all partitions yields to the limit of a short one. */
    if (draft.default_time_s == drafting->default_partition.default_time_s && draft.max_time_s > 0)
        draft.default_time_s = MIN(draft.default_time_s, draft.max_time_s);
    g_array_append_val(drafting->config->partitions, draft);
    return 0;
}

static int draft_account(struct drafting *drafting, const GArray *settings, struct error *err)
{
    struct account_draft draft = { .position = drafting->config->accounts->len, .shares = 1 };
    if (keys_apply(SCOPE_ACCOUNT, settings, &draft, err) < 0)
        return -err->code;
    g_array_append_val(drafting->config->accounts, draft);
    return 0;
}

static int draft_qos(struct drafting *drafting, const GArray *settings, struct error *err)
{
    struct qos_draft draft = { .usage_factor = 1 };
    if (keys_apply(SCOPE_QOS, settings, &draft, err) < 0)
        return -err->code;
    g_array_append_val(drafting->config->qoses, draft);
    return 0;
}

static int draft_gres(struct drafting *drafting, const GArray *settings, struct error *err)
{
    struct gres_draft draft = { .origin = g_array_index(settings, struct setting, 0).origin };
    if (keys_apply(SCOPE_GRES, settings, &draft, err) < 0)
        return -err->code;
    g_array_append_val(drafting->config->gres, draft);
    return 0;
}

static int draft_line(void *context, const struct line *line, struct error *err)
{
    struct drafting *drafting = context;
    g_autoptr(GArray) settings = g_array_new(FALSE, FALSE, sizeof(struct setting));
    if (settings_split(line, drafting->config->strings, settings, err) < 0)
        return -err->code;
    if (settings->len == 0)
        return 0;
    if (drafting->in_gres_file)
        return draft_gres(drafting, settings, err);
    if (drafting->config->end.file != line->origin.file)
        g_ptr_array_add(drafting->files, (void *)line->origin.file);
    drafting->config->end = line->origin;
    switch (scope_of(settings)) {
    case SCOPE_GRES:
        return draft_gres(drafting, settings, err);
    case SCOPE_NODE:
        return draft_nodes(drafting, settings, err);
    case SCOPE_NODE_SET:
        return draft_node_set(drafting, settings, err);
    case SCOPE_PARTITION:
        return draft_partition(drafting, settings, err);
    case SCOPE_ACCOUNT:
        return draft_account(drafting, settings, err);
    case SCOPE_QOS:
        return draft_qos(drafting, settings, err);
    default:
        return keys_apply(SCOPE_SITE, settings, &drafting->config->site, err);
    }
}

/* Returns whether the file exists and was not in the set of real paths yet. */
static bool note_file(GHashTable *seen, const char *path)
{
    char *real_path = realpath(path, NULL);
    return real_path && g_hash_table_add(seen, real_path);
}

static int read_gres_files(const struct line_reader *reader, struct error *err)
{
    struct drafting *drafting = reader->context;
    drafting->in_gres_file = true;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (unsigned i = 0; i < drafting->files->len; i++)
        note_file(seen, drafting->files->pdata[i]);
    for (unsigned i = 0; i < drafting->files->len; i++) {
        g_autofree char *folder = g_path_get_dirname(drafting->files->pdata[i]);
        g_autofree char *path = g_build_filename(folder, "gres.conf", NULL);
        if (note_file(seen, path) && lines_read(reader, path, NULL, err) < 0)
            return -err->code;
    }
    return 0;
}

int config_read(const char *path, const char *text, struct config *config, struct error *err)
{
    *config = (struct config){
        .site = site_defaults,
        .nodes = g_array_new(FALSE, FALSE, sizeof(struct node_draft)),
        .node_sets = g_array_new(FALSE, FALSE, sizeof(struct node_set_draft)),
        .partitions = g_array_new(FALSE, FALSE, sizeof(struct partition_draft)),
        .accounts = g_array_new(FALSE, FALSE, sizeof(struct account_draft)),
        .qoses = g_array_new(FALSE, FALSE, sizeof(struct qos_draft)),
        .gres = g_array_new(FALSE, FALSE, sizeof(struct gres_draft)),
        .end = { .file = path, .line = 1 },
        .strings = g_string_chunk_new(4096),
    };
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, (void *)path);
    struct drafting drafting = {
        .config = config,
        .files = files,
        .default_node = { .weight = 1 },
        .default_partition = { .up = true, .priority_tier = 1, .priority_factor = 1 },
    };
    struct line_reader reader = {
        .strings = config->strings,
        .cluster_name = &config->site.cluster_name,
        .handle = draft_line,
        .context = &drafting,
    };
    return lines_read(&reader, path, text, err) < 0 ? -err->code : read_gres_files(&reader, err);
}

void config_clear(struct config *config)
{
    g_array_unref(config->nodes);
    g_array_unref(config->node_sets);
    g_array_unref(config->partitions);
    g_array_unref(config->accounts);
    g_array_unref(config->qoses);
    g_array_unref(config->gres);
    g_string_chunk_free(config->strings);
}
