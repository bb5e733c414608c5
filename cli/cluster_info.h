/* The cluster's nodes and partitions, and the facts about them that all commands agree on. */
#pragma once

#include "common/error.h"
#include "common/wire/client.pb-c.h"

/* Free *out with message_free(). */
int cluster_info_load(ClusterInfo **out, struct error *err);

const NodeInfo *cluster_find_node(const ClusterInfo *cluster, const char *name); /* Or NULL. */

const char *cluster_setting(const ClusterInfo *cluster, const char *name); /* Or NULL. */

/* In the order in which listings show them. */
enum node_state {
    NODE_DOWN,
    NODE_DRAINING, /* Drained or in trouble, so that it gets no new job, but it still has some. */
    NODE_DRAINED,
    NODE_MIXED,
    NODE_ALLOCATED,
    NODE_IDLE,
};

enum node_state node_state(const NodeInfo *node);

uint32_t node_busy_cpus(const NodeInfo *node); /* At most as many as it has. */

/* Why it gets no new job, or NULL. */
const char *node_reason(const NodeInfo *node);

char *drain_user(const Drain *drain); /* The name of who ordered it. The caller frees it. */

/* The nodes with these indexes, as a host list. The caller frees it. */
char *cluster_node_list(const ClusterInfo *cluster, const uint32_t *nodes, size_t count);

/* The groups that may use it, with commas, or NULL for everybody. The caller frees it. */
char *partition_groups(const PartitionInfo *partition);
