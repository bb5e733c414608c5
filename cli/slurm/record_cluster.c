#include <inttypes.h>

#include "cli/slurm/gres_text.h"
#include "cli/slurm/node_text.h"
#include "cli/slurm/record.h"
#include "cli/words.h"

static const char *list_or_null(struct cell *cell, char *const *items, size_t count)
{
    return count ? cell_take(cell, join_with_commas(items, count)) : NULL;
}

static const char *partitions_of(struct cell *cell, const ClusterInfo *cluster, uint32_t node)
{
    autowords struct words names = node_partitions(cluster, node);
    return list_or_null(cell, names.items, names.count);
}

static const char *reason_of(struct cell *cell, const NodeInfo *node)
{
    if (!node->drain)
        return node_reason(node);
    autofree char *user = drain_user(node->drain);
    return cell_format(cell, "%s [%s@%s]", node_reason(node), user,
                       format_instant(node->drain->time).text);
}

void record_node(struct record *record, const ClusterInfo *cluster, uint32_t index)
{
    const NodeInfo *node = cluster->nodes[index];
    struct cell *cell = &record->cell;
    record_put(record, "NodeName", node->name);
    record_number(record, "CoresPerSocket", node->cores_per_socket);
    record_put_line(record, "CPUAlloc", cell_number(cell, node->allocated_cpus));
    record_number(record, "CPUEfctv", node->cpus);
    record_number(record, "CPUTot", node->cpus);
    record_put_line(record, "AvailableFeatures",
                    list_or_null(cell, node->features, node->n_features));
    record_put_line(record, "ActiveFeatures", list_or_null(cell, node->features, node->n_features));
    record_put_line(record, "Gres", cell_take(cell, gres_list_text(node->gres, node->n_gres)));
    if (record->details)
        record_put_line(
            record, "GresUsed",
            cell_take(cell, gres_list_text(node->allocated_gres, node->n_allocated_gres)));
    record_put_line(record, "NodeHostName", node->host ?: node->name);
    record_put_line(record, "RealMemory", cell_number(cell, node->memory_mib));
    record_number(record, "AllocMem", node->allocated_memory_mib);
    record_number(record, "Sockets", node->sockets);
    record_put_line(record, "State", node_text_state(node));
    record_number(record, "ThreadsPerCore", node->threads_per_core);
    record_number(record, "Weight", node->weight);
    record_put_line(record, "Partitions", partitions_of(cell, cluster, index));
    record_put_line(record, "CfgTRES", node_text_configured(cell, node));
    record_put_line(record, "AllocTRES", node_text_allocated(cell, node));
    if (node->images)
        record_put_line(record, "Images", cell_number(cell, node->images));
    if (node_reason(node))
        record_put_line(record, "Reason", reason_of(cell, node));
    for (size_t i = 0; i < node->n_shortcomings; i++)
        record_put_line(record, "Note", node->shortcomings[i]);
    record_end(record);
}

static const char *limit(struct cell *cell, uint64_t value)
{
    return value ? cell_number(cell, value) : "UNLIMITED";
}

static const char *duration(struct cell *cell, uint32_t seconds, const char *otherwise)
{
    return seconds ? cell_units(cell, format_duration_long(seconds)) : otherwise;
}

static void put_memory_limits(struct record *record, const PartitionInfo *partition)
{
    uint64_t usual = partition->default_memory_per_cpu_mib;
    uint64_t most = partition->max_memory_per_cpu_mib;
    record_put_line(record, usual ? "DefMemPerCPU" : "DefMemPerNode",
                    limit(&record->cell, usual ?: partition->default_memory_per_node_mib));
    record_put(record, most ? "MaxMemPerCPU" : "MaxMemPerNode",
               limit(&record->cell, most ?: partition->max_memory_per_node_mib));
}

static void put_job_defaults(struct record *record, const PartitionInfo *partition)
{
    autowords struct words items = { 0 };
    if (partition->default_cpus_per_gpu)
        words_take(&items, xasprintf("DefCpuPerGPU=%u", partition->default_cpus_per_gpu));
    if (partition->default_memory_per_gpu_mib)
        words_take(&items,
                   xasprintf("DefMemPerGPU=%" PRIu64, partition->default_memory_per_gpu_mib));
    if (items.count)
        record_put_line(record, "JobDefaults",
                        list_or_null(&record->cell, items.items, items.count));
}

/* No value is empty or has a space, since portals split the one-line form into words. */
void record_partition(struct record *record, const ClusterInfo *cluster,
                      const PartitionInfo *partition)
{
    struct cell *cell = &record->cell;
    autofree char *nodes = cluster_node_list(cluster, partition->nodes, partition->n_nodes);

    record_put(record, "PartitionName", partition->name);
    record_put_line(record, "AllowGroups", cell_take(cell, partition_groups(partition)) ?: "ALL");
    record_put(record, "AllowAccounts", "ALL");
    record_put(record, "AllowQos", "ALL");
    if (partition->n_owners)
        record_put(record, "Owner", list_or_null(cell, partition->owners, partition->n_owners));
    record_put_line(record, "Default", partition->is_default ? "YES" : "NO");
    record_put_line(record, "DefaultTime", duration(cell, partition->default_time_s, "NONE"));
    record_number(record, "GraceTime", partition->grace_time_s);
    record_put_line(record, "MaxNodes", limit(cell, partition->max_nodes));
    record_put(record, "MaxTime", duration(cell, partition->max_time_s, "UNLIMITED"));
    record_put_line(record, "Nodes", *nodes ? nodes : NULL);
    record_put_line(record, "PriorityTier", cell_number(cell, partition->priority_tier));
    record_put(record, "OverSubscribe", "NO");
    record_put_line(record, "PreemptMode", partition->preempt_mode);
    record_put_line(record, "State", partition->up ? "UP" : "DOWN");
    record_number(record, "TotalCPUs", partition_cpus(cluster, partition));
    record_number(record, "TotalNodes", partition->n_nodes);
    put_job_defaults(record, partition);
    put_memory_limits(record, partition);
    record_put_line(record, "TRES", partition_text_resources(cell, cluster, partition));
    record_end(record);
}
