#include "cli/slurm/node_text.h"

#include <inttypes.h>

#include "cli/slurm/gres_text.h"
#include "cli/slurm/size_text.h"

static char *tres_of(GresShare *const *entries, size_t count)
{
    cleanup_with(gres_sums_clear) struct gres_sums sums = { 0 };
    gres_sums_add(&sums, entries, count);
    return gres_sums_text(&sums, TRES_AS_QUEUED);
}

const char *node_text_configured(struct cell *cell, const NodeInfo *node)
{
    autofree char *gres = tres_of(node->gres, node->n_gres);
    return cell_format(cell, "cpu=%u,mem=%s,billing=%u%s", node->cpus,
                       size_text_exact(node->memory_mib).text, node->cpus, gres);
}

const char *node_text_allocated(struct cell *cell, const NodeInfo *node)
{
    if (node->allocated_cpus == 0 && node->allocated_memory_mib == 0)
        return "";
    autofree char *gres = tres_of(node->allocated_gres, node->n_allocated_gres);
    return cell_format(cell, "cpu=%u,mem=%s%s", node->allocated_cpus,
                       size_text_exact(node->allocated_memory_mib).text, gres);
}

const char *node_text_state(const NodeInfo *node)
{
    static const char *const states[] = {
        [NODE_DOWN] = "DOWN+NOT_RESPONDING", [NODE_DRAINING] = "MIXED+DRAIN",
        [NODE_DRAINED] = "IDLE+DRAIN",       [NODE_MIXED] = "MIXED",
        [NODE_ALLOCATED] = "ALLOCATED",      [NODE_IDLE] = "IDLE",
    };
    enum node_state state = node_state(node);
    if (state == NODE_DOWN && node->drain)
        return "DOWN+DRAIN+NOT_RESPONDING";
    return state == NODE_DRAINING && node->allocated_cpus >= node->cpus ? "ALLOCATED+DRAIN"
                                                                        : states[state];
}

struct words node_partitions(const ClusterInfo *cluster, uint32_t node)
{
    struct words names = { 0 };
    for (size_t i = 0; i < cluster->n_partitions; i++)
        for (size_t j = 0; j < cluster->partitions[i]->n_nodes; j++)
            if (cluster->partitions[i]->nodes[j] == node)
                words_add(&names, cluster->partitions[i]->name);
    return names;
}

uint64_t partition_cpus(const ClusterInfo *cluster, const PartitionInfo *partition)
{
    uint64_t cpus = 0;
    for (size_t i = 0; i < partition->n_nodes; i++)
        cpus += cluster->nodes[partition->nodes[i]]->cpus;
    return cpus;
}

const char *partition_text_resources(struct cell *cell, const ClusterInfo *cluster,
                                     const PartitionInfo *partition)
{
    uint64_t cpus = partition_cpus(cluster, partition), memory_mib = 0;
    cleanup_with(gres_sums_clear) struct gres_sums sums = { 0 };
    for (size_t i = 0; i < partition->n_nodes; i++) {
        const NodeInfo *node = cluster->nodes[partition->nodes[i]];
        memory_mib += node->memory_mib;
        gres_sums_add(&sums, node->gres, node->n_gres);
    }
    autofree char *gres = gres_sums_text(&sums, TRES_AS_QUEUED);
    return cell_format(cell, "cpu=%" PRIu64 ",mem=%s,node=%zu,billing=%" PRIu64 "%s", cpus,
                       size_text_exact(memory_mib).text, partition->n_nodes, cpus, gres);
}
