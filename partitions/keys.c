#include "partitions/keys.h"

#include <string.h>

#include "common/memory.h"
#include "common/task_set.h"
#include "partitions/foreign_keys.h"
#include "partitions/gres.h"
#include "partitions/qos.h"
#include "partitions/scheduling.h"
#include "partitions/values.h"

enum {
    MAX_PRIORITY = 65533,
    MAX_WAIT_S = 7 * 24 * 60 * 60,
};

struct key {
    const char *name;
    value_reader *read;
    size_t offset;     /* In the draft. */
    uint32_t min, max; /* For a count. */
};

#define SITE(field) .offset = offsetof(struct site_draft, field)
#define NODE(field) .offset = offsetof(struct node_draft, field)
#define NODE_SET(field) .offset = offsetof(struct node_set_draft, field)
#define PARTITION(field) .offset = offsetof(struct partition_draft, field)
#define ACCOUNT(field) .offset = offsetof(struct account_draft, field)
#define QOS(field) .offset = offsetof(struct qos_draft, field)
#define GRES(field) .offset = offsetof(struct gres_draft, field)

static const struct key site_keys[] = {
    { "ClusterName", read_name, SITE(cluster_name) },
    { "PreemptType", read_preempt_type, SITE(preempt_type) },
    { "PreemptMode", read_preempt_mode, SITE(rules.preempt) },
    { "PreemptExemptTime", read_duration, SITE(preempt_exempt_s) },
    { "ReclaimDeadline", read_seconds, SITE(reclaim_deadline_s), .min = 1, .max = MAX_WAIT_S },
    { "MaxImageSpace", read_size_limit, SITE(image_cap_mib) },
    { "PriorityType", read_priority_type, SITE(priority.multifactor) },
    { "PriorityWeightAge", read_optional_count, SITE(priority.age), .max = UINT32_MAX },
    { "PriorityWeightFairshare", read_optional_count, SITE(priority.fair_share),
      .max = UINT32_MAX },
    { "PriorityWeightJobSize", read_optional_count, SITE(priority.size), .max = UINT32_MAX },
    { "PriorityWeightPartition", read_optional_count, SITE(priority.partition), .max = UINT32_MAX },
    { "PriorityWeightQOS", read_optional_count, SITE(priority.qos), .max = UINT32_MAX },
    { "PriorityFavorSmall", read_yes_or_no, SITE(priority.favors_small) },
    { "PriorityMaxAge", read_period, SITE(priority.max_age_s) },
    { "PriorityDecayHalfLife", read_duration, SITE(priority.half_life_s) },
    { "PriorityCalcPeriod", read_period, SITE(priority.period_s) },
    { "SchedulerType", read_scheduler_type, SITE(backfills) },
    { "SchedulerParameters", read_scheduler_parameters, SITE(kills_by_scheduler_parameters) },
    { "DependencyParameters", read_dependency_parameters, SITE(kills_by_dependency_parameters) },
    { "DefMemPerCPU", read_memory_per_cpu, SITE(rules.default_memory) },
    { "DefMemPerNode", read_memory_per_node, SITE(rules.default_memory) },
    { "MaxMemPerCPU", read_memory_per_cpu, SITE(rules.max_memory) },
    { "MaxMemPerNode", read_memory_per_node, SITE(rules.max_memory) },
    { "DefCpuPerGPU", read_cpus_per_gpu, SITE(rules.cpus_per_gpu) },
    { "DefMemPerGPU", read_memory_per_gpu, SITE(rules.memory_per_gpu) },
    { "GresTypes", read_gres_names, SITE(gres_types) },
    { "KillWait", read_count, SITE(kill_wait_s), .max = UINT16_MAX },
    { "MinJobAge", read_count, SITE(min_job_age_s), .min = 1, .max = INT32_MAX },
    { "MaxArraySize", read_count, SITE(max_array_size), .max = MAX_ARRAY_TASK + 1 },
    { "MaxJobCount", read_count, SITE(max_job_count), .min = 1, .max = INT32_MAX },
    { "MailProg", read_program, SITE(mail_program) },
    { 0 },
};

static const struct key node_keys[] = {
    { "NodeName", read_for_later, NODE(names) },
    { "CPUs", read_count, NODE(cpus), .min = 1, .max = UINT16_MAX },
    { "Procs", read_count, NODE(cpus), .min = 1, .max = UINT16_MAX },
    { "Boards", read_count, NODE(boards), .min = 1, .max = UINT16_MAX },
    { "Sockets", read_count, NODE(sockets_per_board), .min = 1, .max = UINT16_MAX },
    { "SocketsPerBoard", read_count, NODE(sockets_per_board), .min = 1, .max = UINT16_MAX },
    { "CoresPerSocket", read_count, NODE(cores_per_socket), .min = 1, .max = UINT16_MAX },
    { "ThreadsPerCore", read_count, NODE(threads_per_core), .min = 1, .max = UINT16_MAX },
    { "RealMemory", read_node_memory, NODE(memory_mib) },
    { "TmpDisk", read_size_limit, NODE(tmp_disk_mib) },
    { "Weight", read_count, NODE(weight), .max = UINT32_MAX },
    { "Feature", read_features, NODE(features) },
    { "Features", read_features, NODE(features) },
    { "Gres", read_for_later, NODE(gres) },
    { 0 },
};

static const struct key node_set_keys[] = {
    { "NodeSet", read_for_later, NODE_SET(name) },
    { "Nodes", read_for_later, NODE_SET(nodes) },
    { "Feature", read_for_later, NODE_SET(feature) },
    { 0 },
};

static const struct key partition_keys[] = {
    { "PartitionName", read_for_later, PARTITION(name) },
    { "Nodes", read_for_later, PARTITION(nodes) },
    { "Default", read_yes_or_no, PARTITION(is_default) },
    { "State", read_up_or_down, PARTITION(up) },
    { "Owner", read_groups, PARTITION(owners) },
    { "AllowGroups", read_allowed_groups, PARTITION(allow_groups) },
    { "PriorityTier", read_count, PARTITION(priority_tier), .max = MAX_PRIORITY },
    { "PriorityJobFactor", read_count, PARTITION(priority_factor), .max = MAX_PRIORITY },
    { "Priority", read_optional_count, PARTITION(old_priority), .max = MAX_PRIORITY },
    { "PreemptMode", read_preempt_mode, PARTITION(rules.preempt) },
    { "GraceTime", read_seconds, PARTITION(grace_time_s), .max = MAX_WAIT_S },
    { "MaxTime", read_time_limit, PARTITION(max_time_s) },
    { "DefaultTime", read_time_limit, PARTITION(default_time_s) },
    { "MaxNodes", read_count_limit, PARTITION(max_nodes), .min = 1, .max = INT32_MAX },
    { "DefMemPerCPU", read_memory_per_cpu, PARTITION(rules.default_memory) },
    { "DefMemPerNode", read_memory_per_node, PARTITION(rules.default_memory) },
    { "MaxMemPerCPU", read_memory_per_cpu, PARTITION(rules.max_memory) },
    { "MaxMemPerNode", read_memory_per_node, PARTITION(rules.max_memory) },
    { "DefCpuPerGPU", read_cpus_per_gpu, PARTITION(rules.cpus_per_gpu) },
    { "DefMemPerGPU", read_memory_per_gpu, PARTITION(rules.memory_per_gpu) },
    { 0 },
};

static const struct key account_keys[] = {
    { "AccountName", read_for_later, ACCOUNT(name) },
    { "Parent", read_for_later, ACCOUNT(parent) },
    { "Fairshare", read_count, ACCOUNT(shares), .min = 1, .max = INT32_MAX },
    { "Users", read_users, ACCOUNT(users) },
    { "Groups", read_groups, ACCOUNT(groups) },
    { 0 },
};

static const struct key qos_keys[] = {
    { "QOSName", read_for_later, QOS(name) },
    { "Priority", read_count, QOS(priority), .max = UINT32_MAX },
    { "Preempt", read_for_later, QOS(preempt) },
    { "GrpTRES", read_group_tres, QOS(limits) },
    { "GrpJobs", read_count_limit, QOS(limits.jobs), .min = 1, .max = INT32_MAX },
    { "UsageFactor", read_usage_factor, QOS(usage_factor) },
    { "AllowGroups", read_allowed_groups, QOS(allow_groups) },
    { 0 },
};

static const struct key gres_keys[] = {
    { "Name", read_gres_name, GRES(name) },
    { "NodeName", read_for_later, GRES(nodes) },
    { "Type", read_name, GRES(type) },
    { "File", read_for_later, GRES(files) },
    { "Count", read_gres_count, GRES(count) },
    { .name = "AutoDetect", .read = read_auto_detect },
    { 0 },
};

/* Except for the site's, the first key of a table starts its kind of line. */
static const struct key *const keys_by_scope[] = {
    [SCOPE_SITE] = site_keys,         [SCOPE_NODE] = node_keys,
    [SCOPE_NODE_SET] = node_set_keys, [SCOPE_PARTITION] = partition_keys,
    [SCOPE_ACCOUNT] = account_keys,   [SCOPE_QOS] = qos_keys,
    [SCOPE_GRES] = gres_keys,
};

static bool has_key(const GArray *settings, const char *key)
{
    for (unsigned i = 0; i < settings->len; i++)
        if (g_ascii_strcasecmp(g_array_index(settings, struct setting, i).key, key) == 0)
            return true;
    return false;
}

enum scope scope_of(const GArray *settings)
{
    if (has_key(settings, "Name") || has_key(settings, "AutoDetect"))
        return SCOPE_GRES;
    const char *key = g_array_index(settings, struct setting, 0).key;
    for (enum scope scope = SCOPE_NODE; scope <= SCOPE_QOS; scope++)
        if (g_ascii_strcasecmp(key, keys_by_scope[scope]->name) == 0)
            return scope;
    return SCOPE_SITE;
}

static const struct key *find_key(enum scope scope, const char *name)
{
    for (const struct key *key = keys_by_scope[scope]; key->name; key++)
        if (g_ascii_strcasecmp(name, key->name) == 0)
            return key;
    return NULL;
}

static const char *nearest_key(enum scope scope, const char *typed)
{
    struct spelling spelling = { .typed = typed };
    for (const struct key *key = keys_by_scope[scope]; key->name; key++)
        spelling_offer(&spelling, key->name);
    if (scope == SCOPE_SITE) {
        spelling_offer(&spelling, "Include");
        for (enum scope other = SCOPE_NODE; other <= SCOPE_QOS; other++)
            spelling_offer(&spelling, keys_by_scope[other]->name);
    }
    foreign_keys_offer(scope, &spelling);
    return spelling.nearest;
}

/* For a kind of line with few keys, none of which is foreign. */
static int refuse_with_all_keys(enum scope scope, const char *name, struct error *err)
{
    const struct key *first = keys_by_scope[scope];
    g_autoptr(GString) names = g_string_new(first[1].name);
    for (const struct key *key = first + 2; key->name; key++)
        g_string_append_printf(names, "%s%s", key[1].name ? ", " : " and ", key->name);
    return error_set(err, EINVAL, "unknown setting \"%.40s\"; a line that starts with %s= takes %s",
                     name, first->name, names->str);
}

static int refuse_unknown_key(enum scope scope, const char *name, struct error *err)
{
    static const enum scope likeliest_first[] = { SCOPE_PARTITION, SCOPE_NODE,    SCOPE_NODE_SET,
                                                  SCOPE_GRES,      SCOPE_ACCOUNT, SCOPE_QOS };
    if (scope == SCOPE_ACCOUNT || scope == SCOPE_QOS)
        return refuse_with_all_keys(scope, name, err);
    if (scope == SCOPE_GRES)
        return error_set(err, EINVAL,
                         "unknown setting \"%.40s\"; a line that describes a resource takes "
                         "NodeName, Name, Type, File and Count",
                         name);
    if (find_key(SCOPE_SITE, name) && !find_key(SCOPE_PARTITION, name))
        return error_set(err, EINVAL, "%s belongs on a line of its own", name);
    for (size_t i = 0; i < ARRAY_LENGTH(likeliest_first); i++)
        if (find_key(likeliest_first[i], name))
            return error_set(err, EINVAL,
                             "%s belongs on a line that starts with %s= (a final \\ continues a "
                             "line)",
                             name, keys_by_scope[likeliest_first[i]]->name);
    const char *nearest = nearest_key(scope, name);
    if (nearest)
        return error_set(err, EINVAL, "unknown setting \"%.40s\"; did you mean %s?", name, nearest);
    return error_set(err, EINVAL,
                     "unknown setting \"%.40s\"; remove it, or see docs/configuration.md", name);
}

static int apply_foreign(enum scope scope, const struct setting *setting, struct error *err)
{
    int known = foreign_key_check(scope, setting, err);
    if (known == 0)
        known = refuse_unknown_key(scope, setting->key, err);
    return known < 0 ? error_at(err, setting->origin) : 0;
}

/* `applied` has the keys that came earlier in the line, so it stays as short as a table. */
static int check_not_repeated(const struct key *key, const GPtrArray *applied, struct error *err)
{
    for (unsigned i = 0; i < applied->len; i++) {
        const struct key *earlier = g_ptr_array_index(applied, i);
        if (earlier->read == key->read && earlier->offset == key->offset)
            return error_set(err, EINVAL, "this line has %s already; keep one", earlier->name);
    }
    return 0;
}

int keys_apply(enum scope scope, const GArray *settings, void *draft, struct error *err)
{
    g_autoptr(GPtrArray) applied = g_ptr_array_new();
    for (unsigned i = 0; i < settings->len; i++) {
        const struct setting *setting = &g_array_index(settings, struct setting, i);
        const struct key *key = find_key(scope, setting->key);
        if (!key) {
            if (apply_foreign(scope, setting, err) < 0)
                return -err->code;
            continue;
        }
        struct value value = { .setting = setting, .min = key->min, .max = key->max };
        if (check_not_repeated(key, applied, err) < 0 ||
            key->read(&value, (char *)draft + key->offset, err) < 0)
            return error_in(err, setting);
        g_ptr_array_add(applied, (void *)key);
    }
    return 0;
}
