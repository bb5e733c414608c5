/* The description of nodes, partitions and settings that sinfo and scontrol print. */
#include "common/message.h"
#include "common/units.h"
#include "scheduler/server/clients.h"
#include "scheduler/server/nodes.h"

/* Both lists have an entry for each resource of the node. `owned` gains what must be freed. */
static void describe_gres(const struct core *core, const struct site_node *node, NodeInfo *info,
                          GPtrArray *owned)
{
    size_t count = node->gres_count;
    GresShare *entries = xcalloc(2 * count, sizeof *entries);
    info->gres = xcalloc(2 * count, sizeof(GresShare *));
    g_ptr_array_add(owned, entries);
    g_ptr_array_add(owned, info->gres);
    info->allocated_gres = info->gres + count;
    info->n_gres = info->n_allocated_gres = count;
    for (unsigned i = 0; i < count; i++) {
        GresShare *all = info->gres[i] = &entries[i];
        GresShare *allocated = info->allocated_gres[i] = &entries[count + i];
        gres_share__init(all);
        all->name = node->gres[i].name;
        all->type = node->gres[i].type;
        all->count = node->gres[i].count;
        *allocated = *all;
        allocated->count = core_allocated_gres(core, node->index, i);
    }
}

static NodeInfo describe_node(const struct server *server, const struct site_node *node,
                              GPtrArray *owned)
{
    NodeInfo info = NODE_INFO__INIT;
    if (node->gres_count)
        describe_gres(server->core, node, &info, owned);
    info.name = node->name;
    info.cpus = node->cpus;
    info.sockets = node->sockets;
    info.cores_per_socket = node->cores_per_socket;
    info.threads_per_core = node->threads_per_core;
    info.memory_mib = node->memory_mib;
    info.weight = node->weight;
    MESSAGE_SET(&info, tmp_disk_mib, node->tmp_disk_mib);
    info.features = node->features;
    info.n_features = g_strv_length(node->features);
    core_describe_node(server->core, node->index, &info);
    const Hello *hello = nodes_hello(server->nodes, node->index);
    if (hello) {
        info.shortcomings = hello->shortcomings;
        info.n_shortcomings = hello->n_shortcomings;
    }
    return info;
}

static PartitionInfo describe_partition(const struct site *site, const struct partition *partition)
{
    PartitionInfo info = PARTITION_INFO__INIT;
    info.name = partition->name;
    info.nodes = partition->nodes;
    info.n_nodes = partition->node_count;
    info.is_default = partition == site->default_partition;
    info.up = partition->up;
    info.owners = partition->owners;
    info.n_owners = g_strv_length(partition->owners);
    info.allow_groups = partition->allow_groups;
    info.n_allow_groups = g_strv_length(partition->allow_groups);
    info.priority_tier = partition->priority_tier;
    info.preempt_mode = (char *)preempt_mode_name(partition->preempt_mode);
    info.max_time_s = partition->max_time_s;
    info.default_time_s = partition->default_time_s;
    info.max_nodes = partition->max_nodes;
    info.default_memory_per_cpu_mib = partition->default_memory_per_cpu_mib;
    info.max_memory_per_cpu_mib = partition->max_memory_per_cpu_mib;
    info.default_memory_per_node_mib = partition->default_memory_per_node_mib;
    info.max_memory_per_node_mib = partition->max_memory_per_node_mib;
    MESSAGE_SET(&info, default_cpus_per_gpu, partition->default_cpus_per_gpu);
    MESSAGE_SET(&info, default_memory_per_gpu_mib, partition->default_memory_per_gpu_mib);
    MESSAGE_SET(&info, grace_time_s, partition->grace_time_s);
    return info;
}

/* Takes the value. */
static void add_setting(GPtrArray *settings, const char *name, char *value)
{
    Setting setting = SETTING__INIT;
    setting.name = (char *)name;
    setting.value = value;
    g_ptr_array_add(settings, message_copy(&setting));
    free(value);
}

static const char *preempt_type_name(const struct site *site)
{
    if (site->preempt_by_qos)
        return "preempt/qos";
    return site->preempt_by_tier ? "preempt/partition_prio" : "preempt/none";
}

static void add_priority_settings(GPtrArray *settings, const struct priority_rules *rules)
{
    bool weighs = rules->age || rules->fair_share || rules->size || rules->partition || rules->qos;
    add_setting(settings, "PriorityCalcPeriod",
                xstrdup(format_duration_long(rules->period_s).text));
    add_setting(settings, "PriorityDecayHalfLife",
                xstrdup(format_duration_long(rules->half_life_s).text));
    add_setting(settings, "PriorityFavorSmall", xstrdup(rules->favors_small ? "Yes" : "No"));
    add_setting(settings, "PriorityMaxAge", xstrdup(format_duration_long(rules->max_age_s).text));
    add_setting(settings, "PriorityType",
                xstrdup(weighs ? "priority/multifactor" : "priority/basic"));
    add_setting(settings, "PriorityWeightAge", xasprintf("%u", rules->age));
    add_setting(settings, "PriorityWeightFairShare", xasprintf("%u", rules->fair_share));
    add_setting(settings, "PriorityWeightJobSize", xasprintf("%u", rules->size));
    add_setting(settings, "PriorityWeightPartition", xasprintf("%u", rules->partition));
    add_setting(settings, "PriorityWeightQOS", xasprintf("%u", rules->qos));
}

static void add_default_memory(GPtrArray *settings, const struct site *site)
{
    uint64_t mib = site->default_memory_per_cpu_mib ?: site->default_memory_per_node_mib;
    add_setting(settings, site->default_memory_per_cpu_mib ? "DefMemPerCPU" : "DefMemPerNode",
                mib ? xasprintf("%" G_GUINT64_FORMAT, mib) : xstrdup("UNLIMITED"));
}

static GPtrArray *describe_settings(const struct site *site)
{
    GPtrArray *settings = g_ptr_array_new_with_free_func(message_free);
    add_setting(settings, "ClusterName", xstrdup(site->cluster_name));
    add_default_memory(settings, site);
    add_setting(settings, "DependencyParameters",
                xstrdup(site->kills_invalid_dependents ? "kill_invalid_depend" : "(null)"));
    add_setting(settings, "KillWait", xasprintf("%u sec", site->kill_wait_s));
    add_setting(settings, "MailProg", xstrdup(site->mail_program));
    add_setting(settings, "MaxArraySize", xasprintf("%u", site->max_array_size));
    add_setting(settings, "MaxImageSpace",
                xstrdup(site->image_cap_mib ? format_size(site->image_cap_mib).text : "UNLIMITED"));
    add_setting(settings, "MaxJobCount", xasprintf("%u", site->max_job_count));
    add_setting(settings, "MinJobAge", xasprintf("%u sec", site->min_job_age_s));
    add_setting(settings, "PreemptExemptTime",
                xstrdup(format_duration_long(site->preempt_exempt_s).text));
    add_setting(settings, "PreemptType", xstrdup(preempt_type_name(site)));
    add_priority_settings(settings, &site->priority);
    add_setting(settings, "ReclaimDeadline", xasprintf("%u sec", site->reclaim_deadline_s));
    add_setting(settings, "SchedulerType",
                xstrdup(site->backfills ? "sched/backfill" : "sched/builtin"));
    return settings;
}

void serve_describe_cluster(struct client *client)
{
    const struct site *site = client->server->site;
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(free);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(free);
    for (unsigned i = 0; i < site->node_count; i++) {
        NodeInfo info = describe_node(client->server, &site->nodes[i], owned);
        g_ptr_array_add(nodes, g_memdup2(&info, sizeof info));
    }
    g_autoptr(GPtrArray) partitions = g_ptr_array_new_with_free_func(free);
    for (unsigned i = 0; i < site->partition_count; i++) {
        PartitionInfo info = describe_partition(site, &site->partitions[i]);
        g_ptr_array_add(partitions, g_memdup2(&info, sizeof info));
    }
    g_autoptr(GPtrArray) settings = describe_settings(site);

    ClusterInfo cluster = CLUSTER_INFO__INIT;
    cluster.name = site->cluster_name;
    cluster.nodes = (NodeInfo **)nodes->pdata;
    cluster.n_nodes = nodes->len;
    cluster.partitions = (PartitionInfo **)partitions->pdata;
    cluster.n_partitions = partitions->len;
    cluster.settings = (Setting **)settings->pdata;
    cluster.n_settings = settings->len;
    Reply reply = REPLY__INIT;
    reply.cluster = &cluster;
    client_reply(client, &reply);
}
