#include "partitions/site.h"

#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"
#include "partitions/accounts.h"
#include "partitions/config.h"
#include "partitions/gres.h"
#include "partitions/nodes.h"
#include "partitions/qos.h"
#include "partitions/scheduling.h"
#include "partitions/values.h"

static bool has_owners(const struct config *config)
{
    for (unsigned i = 0; i < config->partitions->len; i++)
        if (g_array_index(config->partitions, struct partition_draft, i).owners)
            return true;
    return false;
}

/* The rules for a partition that has none of its own. */
static struct partition_rules site_rules(const struct config *config)
{
    struct partition_rules rules = config->site.rules;
    bool has_guests = has_owners(config) || config->site.preempt_type == PREEMPT_BY_QOS;
    if (!rules.preempt.given)
        rules.preempt.mode = has_guests ? PREEMPT_CHECKPOINT : PREEMPT_OFF;
    return rules;
}

static struct partition_rules overlay(struct partition_rules base, struct partition_rules own)
{
    return (struct partition_rules){
        .preempt = own.preempt.given ? own.preempt : base.preempt,
        .default_memory = own.default_memory.given ? own.default_memory : base.default_memory,
        .max_memory = own.max_memory.given ? own.max_memory : base.max_memory,
        .cpus_per_gpu = own.cpus_per_gpu.given ? own.cpus_per_gpu : base.cpus_per_gpu,
        .memory_per_gpu = own.memory_per_gpu.given ? own.memory_per_gpu : base.memory_per_gpu,
    };
}

/* `names` has those of the partitions so far, and gains this one. */
static int check_partition(const struct site *site, const struct partition_draft *draft,
                           GHashTable *names, struct error *err)
{
    const char *name = draft->name.value;
    if (name_check(name, err) < 0)
        return -err->code;
    const struct origin *earlier = g_hash_table_lookup(names, name);
    if (earlier)
        return error_set(err, EEXIST, "partition %s is already defined at %s:%u; keep one", name,
                         earlier->file, earlier->line);
    if (draft->is_default && site->default_partition)
        return error_set(err, EINVAL, "both %s and %s have Default=YES; keep one",
                         site->default_partition->name, name);
    if (draft->max_time_s > 0 && draft->default_time_s > draft->max_time_s)
        return error_set(err, EINVAL, "%s has DefaultTime=%s, above its MaxTime=%s; lower it", name,
                         format_duration_long(draft->default_time_s).text,
                         format_duration_long(draft->max_time_s).text);
    g_hash_table_insert(names, (void *)name, (void *)&draft->name.origin);
    return 0;
}

static void add_partition(struct site *site, const struct partition_draft *draft,
                          struct partition_rules base, const bool *members)
{
    GArray *nodes = g_array_sized_new(FALSE, FALSE, sizeof(unsigned), 1);
    for (unsigned i = 0; i < site->node_count; i++)
        if (members[i])
            g_array_append_val(nodes, i);

    struct partition_rules rules = overlay(base, draft->rules);
    struct partition *partition = &site->partitions[site->partition_count];
    *partition = (struct partition){
        .name = g_strdup(draft->name.value),
        .index = site->partition_count++,
        .node_count = nodes->len,
        .up = draft->up,
        .owners = list_split(draft->owners),
        .allow_groups = list_split(draft->allow_groups),
        .priority_tier = draft->priority_tier,
        .priority_factor = draft->priority_factor,
        .preempt_mode = draft->owners ? PREEMPT_OFF : rules.preempt.mode,
        .grace_time_s = draft->grace_time_s,
        .max_time_s = draft->max_time_s,
        .default_time_s = draft->default_time_s,
        .max_nodes = draft->max_nodes,
        .default_memory_per_cpu_mib = rules.default_memory.per_cpu_mib,
        .default_memory_per_node_mib = rules.default_memory.per_node_mib,
        .max_memory_per_cpu_mib = rules.max_memory.per_cpu_mib,
        .max_memory_per_node_mib = rules.max_memory.per_node_mib,
        .default_cpus_per_gpu = (uint32_t)rules.cpus_per_gpu.amount,
        .default_memory_per_gpu_mib = rules.memory_per_gpu.amount,
    };
    partition->nodes = (unsigned *)g_array_free(nodes, FALSE);
    g_hash_table_insert(site->partitions_by_name, partition->name, partition);
    if (draft->is_default)
        site->default_partition = partition;
}

static int build_partitions(struct site *site, const struct config *config, struct error *err)
{
    g_autoptr(GHashTable) sets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free);
    for (unsigned i = 0; i < config->node_sets->len; i++)
        if (node_set_define(site, sets, &g_array_index(config->node_sets, struct node_set_draft, i),
                            err) < 0)
            return -err->code;

    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    struct partition_rules base = site_rules(config);
    for (unsigned i = 0; i < config->partitions->len; i++) {
        const struct partition_draft *draft =
            &g_array_index(config->partitions, struct partition_draft, i);
        if (check_partition(site, draft, names, err) < 0)
            return error_in(err, &draft->name);
        autofree bool *members = xcalloc(site->node_count, sizeof *members);
        if (nodes_choose(site, sets, &draft->nodes, members, err) < 0)
            return -err->code;
        add_partition(site, draft, base, members);
    }
    return 0;
}

static int check_complete(const struct config *config, struct error *err)
{
    if (config->nodes->len == 0)
        return error_set(err, EINVAL,
                         "the configuration ends without a node; add a line such as "
                         "\"NodeName=n[1-4] CPUs=8 RealMemory=4000\"");
    if (config->partitions->len == 0)
        return error_set(err, EINVAL,
                         "the configuration ends without a partition (one named DEFAULT only sets "
                         "defaults); add a line such as \"PartitionName=all Nodes=ALL "
                         "Default=YES\"");
    return 0;
}

static int build_site(const struct config *config, struct site **out, struct error *err)
{
    if (check_complete(config, err) < 0)
        return error_at(err, config->end);
    struct site *site = g_new(struct site, 1);
    *site = (struct site){
        .cluster_name = g_strdup(config->site.cluster_name),
        .partitions = g_new0(struct partition, config->partitions->len),
        .preempt_by_tier = config->site.preempt_type == PREEMPT_BY_TIER,
        .preempt_by_qos = config->site.preempt_type == PREEMPT_BY_QOS,
        .priority = priority_rules_from(&config->site.priority),
        .backfills = config->site.backfills,
        .kills_invalid_dependents = config->site.kills_by_dependency_parameters ||
                                    config->site.kills_by_scheduler_parameters,
        .default_memory_per_cpu_mib = config->site.rules.default_memory.per_cpu_mib,
        .default_memory_per_node_mib = config->site.rules.default_memory.per_node_mib,
        .kill_wait_s = config->site.kill_wait_s,
        .preempt_exempt_s = config->site.preempt_exempt_s,
        .reclaim_deadline_s = config->site.reclaim_deadline_s,
        .image_cap_mib = config->site.image_cap_mib,
        .min_job_age_s = config->site.min_job_age_s,
        .max_array_size = config->site.max_array_size,
        .max_job_count = config->site.max_job_count,
        .mail_program = g_strdup(config->site.mail_program),
        .partitions_by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .nodes_by_name = g_hash_table_new(g_str_hash, g_str_equal),
    };
    if (nodes_build(site, config->nodes, config->site.gres_types, err) < 0 ||
        gres_describe(site, config->gres, err) < 0 || build_partitions(site, config, err) < 0 ||
        accounts_build(site, config->accounts, err) < 0 ||
        qoses_build(site, config->qoses, err) < 0) {
        site_free(site);
        return -err->code;
    }
    *out = site;
    return 0;
}

static int read_site(const char *path, const char *text, struct site **out, struct error *err)
{
    cleanup_with(config_clear) struct config config = { 0 };
    if (config_read(path, text, &config, err) == 0 && build_site(&config, out, err) == 0)
        return 0;
    /* The message quotes the file, and may have cut a character in two. */
    g_autofree char *whole = g_utf8_make_valid(err->message, -1);
    autofree char *message = text_printable(whole);
    return error_set(err, err->code, "%s", message);
}

int site_load(const char *path, struct site **out, struct error *err)
{
    return read_site(path, NULL, out, err);
}

int site_parse(const char *path, const char *text, struct site **out, struct error *err)
{
    return read_site(path, text, out, err);
}

void site_free(struct site *site)
{
    if (!site)
        return;
    for (unsigned i = 0; i < site->node_count; i++) {
        g_free(site->nodes[i].name);
        g_strfreev(site->nodes[i].features);
        gres_free(&site->nodes[i]);
    }
    for (unsigned i = 0; i < site->partition_count; i++) {
        g_free(site->partitions[i].name);
        g_free(site->partitions[i].nodes);
        g_strfreev(site->partitions[i].owners);
        g_strfreev(site->partitions[i].allow_groups);
    }
    accounts_free(site);
    qoses_free(site);
    g_hash_table_unref(site->partitions_by_name);
    g_hash_table_unref(site->nodes_by_name);
    g_free(site->nodes);
    g_free(site->partitions);
    g_free(site->cluster_name);
    g_free(site->mail_program);
    g_free(site);
}

const struct site_node *site_find_node(const struct site *site, const char *name)
{
    return g_hash_table_lookup(site->nodes_by_name, name);
}

const struct partition *site_find_partition(const struct site *site, const char *name)
{
    return g_hash_table_lookup(site->partitions_by_name, name);
}

const struct qos *site_find_qos(const struct site *site, const char *name)
{
    return g_hash_table_lookup(site->qoses_by_name, name);
}

const struct account *site_find_account(const struct site *site, const char *name)
{
    return g_hash_table_lookup(site->accounts_by_name, name);
}

const char *preempt_mode_name(enum preempt_mode mode)
{
    static const char *const names[] = {
        [PREEMPT_OFF] = "OFF",         [PREEMPT_CHECKPOINT] = "CHECKPOINT",
        [PREEMPT_REQUEUE] = "REQUEUE", [PREEMPT_CANCEL] = "CANCEL",
        [PREEMPT_SUSPEND] = "SUSPEND",
    };
    return names[mode];
}
