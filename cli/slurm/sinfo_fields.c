#include <ctype.h>
#include <inttypes.h>

#include "cli/slurm/fields.h"
#include "cli/slurm/gres_text.h"
#include "cli/slurm/node_groups.h"
#include "cli/slurm/node_text.h"
#include "cli/slurm/time_text.h"

static size_t size_of(const void *row)
{
    return ((const struct node_group *)row)->count;
}

static const NodeInfo *node_of(const void *row, size_t index)
{
    const struct node_group *group = row;
    return group->cluster->nodes[group->nodes[index]];
}

static const PartitionInfo *partition_of(const void *row)
{
    const struct node_group *group = row;
    return group->cluster->partitions[group->partition];
}

static const char *partition_name(const void *row, struct cell *cell)
{
    return partition_of(row)->name;
}

static int64_t rank_as_configured(const void *row)
{
    return (int64_t)((const struct node_group *)row)->partition;
}

static const char *cluster_name(const void *row, struct cell *cell)
{
    return ((const struct node_group *)row)->cluster->name;
}

static const char *starred_name(const void *row, struct cell *cell)
{
    return cell_format(cell, partition_of(row)->is_default ? "%s*" : "%s", partition_of(row)->name);
}

static const char *available(const void *row, struct cell *cell)
{
    return partition_of(row)->up ? "up" : "down";
}

static const char *time_limit(const void *row, struct cell *cell)
{
    uint32_t seconds = partition_of(row)->max_time_s;
    return seconds ? cell_units(cell, format_duration_short(seconds)) : "infinite";
}

static int64_t rank_time_limit(const void *row)
{
    return partition_of(row)->max_time_s ?: INT64_MAX;
}

static const char *default_time(const void *row, struct cell *cell)
{
    uint32_t seconds = partition_of(row)->default_time_s;
    return seconds ? cell_units(cell, format_duration_short(seconds)) : "n/a";
}

static const char *job_size(const void *row, struct cell *cell)
{
    uint32_t most = partition_of(row)->max_nodes;
    return most ? cell_format(cell, most > 1 ? "1-%u" : "%u", most) : "1-infinite";
}

static const char *groups(const void *row, struct cell *cell)
{
    return cell_take(cell, partition_groups(partition_of(row))) ?: "all";
}

static const char *preempt_mode(const void *row, struct cell *cell)
{
    return partition_of(row)->preempt_mode;
}

static const char *priority_tier(const void *row, struct cell *cell)
{
    return cell_number(cell, partition_of(row)->priority_tier);
}

static const char *node_count(const void *row, struct cell *cell)
{
    return cell_number(cell, size_of(row));
}

static const char *node_list(const void *row, struct cell *cell)
{
    const struct node_group *group = row;
    return cell_take(cell, cluster_node_list(group->cluster, group->nodes, group->count));
}

static const char *host_name(const void *row, struct cell *cell)
{
    return size_of(row) ? node_of(row, 0)->name : "";
}

static const char *address(const void *row, struct cell *cell)
{
    return size_of(row) ? node_of(row, 0)->host ?: node_of(row, 0)->name : "";
}

static const char *short_state(const void *row, struct cell *cell)
{
    static const char *const names[] = {
        [NODE_DOWN] = "down*", [NODE_DRAINING] = "drng",   [NODE_DRAINED] = "drain",
        [NODE_MIXED] = "mix",  [NODE_ALLOCATED] = "alloc", [NODE_IDLE] = "idle"
    };
    return size_of(row) ? names[node_state(node_of(row, 0))] : "n/a";
}

static const char *long_state(const void *row, struct cell *cell)
{
    static const char *const names[] = {
        [NODE_DOWN] = "down*",  [NODE_DRAINING] = "draining",   [NODE_DRAINED] = "drained",
        [NODE_MIXED] = "mixed", [NODE_ALLOCATED] = "allocated", [NODE_IDLE] = "idle"
    };
    return size_of(row) ? names[node_state(node_of(row, 0))] : "n/a";
}

static const char *complete_state(const void *row, struct cell *cell)
{
    char *text = xstrdup(size_of(row) ? node_text_state(node_of(row, 0)) : "n/a");
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return cell_take(cell, text);
}

static const char *reason(const void *row, struct cell *cell)
{
    return (size_of(row) ? node_reason(node_of(row, 0)) : NULL) ?: "none";
}

static const Drain *drain_of(const void *row)
{
    return size_of(row) ? node_of(row, 0)->drain : NULL;
}

static const char *drained_by(const void *row, struct cell *cell)
{
    return drain_of(row) ? cell_take(cell, drain_user(drain_of(row))) : "Unknown";
}

static const char *drained_by_with_uid(const void *row, struct cell *cell)
{
    if (!drain_of(row))
        return "Unknown";
    autofree char *user = drain_user(drain_of(row));
    return cell_format(cell, "%s(%u)", user, drain_of(row)->uid);
}

static const char *drained_at(const void *row, struct cell *cell)
{
    return cell_instant(cell, drain_of(row) ? drain_of(row)->time : 0, "Unknown");
}

static const char *gres(const void *row, struct cell *cell)
{
    const NodeInfo *node = size_of(row) ? node_of(row, 0) : NULL;
    return node ? cell_take(cell, gres_list_text(node->gres, node->n_gres)) : NULL;
}

static const char *gres_used(const void *row, struct cell *cell)
{
    const NodeInfo *node = size_of(row) ? node_of(row, 0) : NULL;
    return node ? cell_take(cell, gres_list_text(node->allocated_gres, node->n_allocated_gres))
                : NULL;
}

static const char *features(const void *row, struct cell *cell)
{
    const NodeInfo *node = size_of(row) ? node_of(row, 0) : NULL;
    if (!node || node->n_features == 0)
        return NULL;
    return cell_take(cell, join_with_commas(node->features, node->n_features));
}

static const char *allocated_memory(const void *row, struct cell *cell)
{
    return cell_number(cell, size_of(row) ? node_of(row, 0)->allocated_memory_mib : 0);
}

static const char *usage_text(struct cell *cell, struct usage usage)
{
    return cell_format(cell, "%" PRIu64 "/%" PRIu64 "/%" PRIu64 "/%" PRIu64, usage.allocated,
                       usage.idle, usage.other, usage.allocated + usage.idle + usage.other);
}

static const char *nodes_by_state(const void *row, struct cell *cell)
{
    return usage_text(cell, node_group_nodes(row));
}

static const char *working_nodes(const void *row, struct cell *cell)
{
    struct usage usage = node_group_nodes(row);
    return cell_format(cell, "%" PRIu64 "/%" PRIu64, usage.allocated, usage.idle);
}

static const char *cpus_by_state(const void *row, struct cell *cell)
{
    return usage_text(cell, node_group_cpus(row));
}

enum measure {
    CPUS,
    SOCKETS,
    CORES,
    THREADS,
    MEMORY,
    WEIGHT,
    DISK,
};

static uint64_t measure_of(const NodeInfo *node, enum measure measure)
{
    const uint64_t values[] = {
        [CPUS] = node->cpus,
        [SOCKETS] = node->sockets,
        [CORES] = node->cores_per_socket,
        [THREADS] = node->threads_per_core,
        [MEMORY] = node->memory_mib,
        [WEIGHT] = node->weight,
        [DISK] = node->tmp_disk_mib,
    };
    return values[measure];
}

/* The least, with a "+" if some nodes have more. */
static struct unit_text least(const void *row, enum measure measure)
{
    uint64_t lowest = size_of(row) ? measure_of(node_of(row, 0), measure) : 0;
    bool varies = false;
    for (size_t i = 1; i < size_of(row); i++) {
        uint64_t value = measure_of(node_of(row, i), measure);
        varies |= value != lowest;
        lowest = value < lowest ? value : lowest;
    }
    struct unit_text text;
    snprintf(text.text, sizeof text.text, "%" PRIu64 "%s", lowest, varies ? "+" : "");
    return text;
}

static const char *geometry(const void *row, struct cell *cell)
{
    return cell_format(cell, "%s:%s:%s", least(row, SOCKETS).text, least(row, CORES).text,
                       least(row, THREADS).text);
}

static const char *cpus(const void *row, struct cell *cell)
{
    return cell_units(cell, least(row, CPUS));
}

static const char *sockets(const void *row, struct cell *cell)
{
    return cell_units(cell, least(row, SOCKETS));
}

static const char *cores(const void *row, struct cell *cell)
{
    return cell_units(cell, least(row, CORES));
}

static const char *threads(const void *row, struct cell *cell)
{
    return cell_units(cell, least(row, THREADS));
}

static const char *memory(const void *row, struct cell *cell)
{
    return cell_units(cell, least(row, MEMORY));
}

static const char *disk(const void *row, struct cell *cell)
{
    return cell_units(cell, least(row, DISK));
}

static const char *weight(const void *row, struct cell *cell)
{
    return cell_units(cell, least(row, WEIGHT));
}

const struct field sinfo_fields[] = {
    { "AllocMem", 0, "ALLOCMEM", .text = allocated_memory },
    { "Available", 'a', "AVAIL", .text = available, .traits = OF_PARTITION },
    { "Cluster", 'V', "CLUSTER", .text = cluster_name },
    { "Cores", 'Y', "CORES", .text = cores, .traits = SHOWS_LEAST },
    { "CPUs", 'c', "CPUS", .text = cpus, .traits = SHOWS_LEAST },
    { "CPUsState", 'C', "CPUS(A/I/O/T)", .text = cpus_by_state, .traits = SUMS_UP },
    { "DefaultTime", 'L', "DEFAULTTIME", .text = default_time, .traits = OF_PARTITION },
    { "Disk", 'd', "TMP_DISK", .text = disk, .traits = SHOWS_LEAST },
    { "Features", 'f', "AVAIL_FEATURES", .text = features },
    { "Features_Act", 'b', "ACTIVE_FEATURES", .text = features },
    { "Gres", 'G', "GRES", .text = gres },
    { "GresUsed", 0, "GRES_USED", .text = gres_used },
    { "Groups", 'g', "GROUPS", .text = groups, .traits = OF_PARTITION },
    { "Memory", 'm', "MEMORY", .text = memory, .traits = SHOWS_LEAST },
    { "NodeAddr", 'o', "NODE_ADDR", .text = address },
    { "NodeAI", 'A', "NODES(A/I)", .text = working_nodes, .traits = SUMS_UP },
    { "NodeAIOT", 'F', "NODES(A/I/O/T)", .text = nodes_by_state, .traits = SUMS_UP },
    { "NodeHost", 'n', "HOSTNAMES", .text = host_name },
    { "NodeList", 'N', "NODELIST", .text = node_list, .traits = SUMS_UP },
    { "Nodes", 'D', "NODES", .text = node_count, .traits = SUMS_UP },
    { "Partition", 'P', "PARTITION", .text = starred_name, .traits = OF_PARTITION },
    { "PartitionName", 'R', "PARTITION", .text = partition_name, .traits = OF_PARTITION },
    { "#P", 0, "PARTITION", .text = starred_name, .rank = rank_as_configured,
      .traits = OF_PARTITION },
    { "PreemptMode", 'M', "PREEMPT_MODE", .text = preempt_mode, .traits = OF_PARTITION },
    { "PriorityTier", 'p', "PRIO_TIER", .text = priority_tier, .traits = OF_PARTITION },
    { "Reason", 'E', "REASON", .text = reason },
    { "Size", 's', "JOB_SIZE", .text = job_size, .traits = OF_PARTITION },
    { "SocketCoreThread", 'z', "S:C:T", .text = geometry, .traits = SHOWS_LEAST },
    { "Sockets", 'X', "SOCKETS", .text = sockets, .traits = SHOWS_LEAST },
    { "StateCompact", 't', "STATE", .text = short_state },
    { "StateComplete", 0, "STATECOMPLETE", .text = complete_state },
    { "StateLong", 'T', "STATE", .text = long_state },
    { "Threads", 'Z', "THREADS", .text = threads, .traits = SHOWS_LEAST },
    { "Time", 'l', "TIMELIMIT", .text = time_limit, .rank = rank_time_limit,
      .traits = OF_PARTITION },
    { "TimeStamp", 'H', "TIMESTAMP", .text = drained_at },
    { "User", 'u', "USER", .text = drained_by },
    { "UserLong", 'U', "USER", .text = drained_by_with_uid },
    { "Weight", 'w', "WEIGHT", .text = weight, .traits = SHOWS_LEAST },
    /* No site can set these, so each shows what Slurm's does for a site that did not. */
    { "AllocNodes", 'S', "ALLOCNODES", .fixed = "all" },
    { "Comment", 0, "COMMENT", .fixed = "(null)" },
    { "Extra", 0, "EXTRA", .fixed = "(null)" },
    { "MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE", .fixed = "UNLIMITED" },
    { "OverSubscribe", 'h', "OVERSUBSCRIBE", .fixed = "NO" },
    { "Reservation", 'i', "RESERVATION", .fixed = "" },
    { "Root", 'r', "ROOT", .fixed = "no" },
    /* Nodes do not report these. */
    { "CPUsLoad", 'O', "CPU_LOAD", .fixed = "N/A" },
    { "FreeMem", 'e', "FREE_MEM", .fixed = "N/A" },
    { "Version", 'v', "VERSION", .fixed = "N/A" },
    { 0 },
};
