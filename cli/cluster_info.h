/* The cluster's nodes and partitions, and the facts about them that all commands agree on. */
#pragma once

#include "common/error.h"
#include "common/wire/client.pb-c.h"

/* Free *out with message_free(). */
int cluster_info_load(ClusterInfo **out, struct error *err);

/* In the order in which listings show them. */
enum node_state {
    NODE_DOWN,
    NODE_DRAINING, /* In trouble, so that it gets no new job, with jobs still on it. */
    NODE_DRAINED,
    NODE_MIXED,
    NODE_ALLOCATED,
    NODE_IDLE,
};

enum node_state node_state(const NodeInfo *node);

/* The nodes with these indexes, as a host list. The caller frees it. */
char *cluster_node_list(const ClusterInfo *cluster, const uint32_t *nodes, size_t count);

/* The groups that may use it, with commas, or NULL for everybody. The caller frees it. */
char *partition_groups(const PartitionInfo *partition);
