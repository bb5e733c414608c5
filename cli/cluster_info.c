#include "cli/cluster_info.h"

#include <pwd.h>
#include <string.h>

#include "cli/words.h"
#include "common/hostlist.h"

const char *cluster_setting(const ClusterInfo *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->n_settings; i++)
        if (strcasecmp(cluster->settings[i]->name, name) == 0)
            return cluster->settings[i]->value;
    return NULL;
}

const NodeInfo *cluster_find_node(const ClusterInfo *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->n_nodes; i++)
        if (strcmp(cluster->nodes[i]->name, name) == 0)
            return cluster->nodes[i];
    return NULL;
}

enum node_state node_state(const NodeInfo *node)
{
    if (!node->up)
        return NODE_DOWN;
    if (node->drain || node->trouble)
        return node->allocated_cpus ? NODE_DRAINING : NODE_DRAINED;
    if (node->allocated_cpus == 0)
        return NODE_IDLE;
    return node->allocated_cpus < node->cpus ? NODE_MIXED : NODE_ALLOCATED;
}

uint32_t node_busy_cpus(const NodeInfo *node)
{
    return node->allocated_cpus < node->cpus ? node->allocated_cpus : node->cpus;
}

const char *node_reason(const NodeInfo *node)
{
    if (node->drain)
        return node->drain->reason;
    return node->up ? node->trouble : "Not responding";
}

char *drain_user(const Drain *drain)
{
    const struct passwd *user = getpwuid(drain->uid);
    return user ? xstrdup(user->pw_name) : xasprintf("%u", drain->uid);
}

char *cluster_node_list(const ClusterInfo *cluster, const uint32_t *nodes, size_t count)
{
    autofree const char **names = xcalloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = cluster->nodes[nodes[i]]->name;
    return hostlist_compress(names, count);
}

char *partition_groups(const PartitionInfo *partition)
{
    autowords struct words groups = { 0 };
    for (size_t i = 0; i < partition->n_owners; i++)
        words_add(&groups, partition->owners[i]);
    for (size_t i = 0; i < partition->n_allow_groups; i++)
        if (!words_contain(&groups, partition->allow_groups[i]))
            words_add(&groups, partition->allow_groups[i]);
    return groups.count ? join_with_commas(groups.items, groups.count) : NULL;
}
