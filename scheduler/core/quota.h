/* The limits of a QOS. Each is kept as one more node, of which every job of that QOS is a tenant
 * with its totals. So waiting for it, booking it and backfilling around that need no code of their
 * own. */
#pragma once

#include "scheduler/core/demand.h"

/* What a quota's rooms count in `gres`. */
enum {
    QUOTA_GPUS,
    QUOTA_NODES,
    QUOTA_JOBS,
};

struct room quota_size(const struct qos *qos);

/* Returns NULL if the QOS has no limits. */
struct node *quota_of(const struct core *core, const struct qos *qos);

/* Adds a job's share of a node, in the node's order, to its totals. Those begin as all zeros. */
void quota_count_share(struct room *totals, const struct node *node, struct room share);

/* Its max_nodes, lowered to what this much of its quota allows but not below its min_nodes. */
uint32_t quota_most_nodes(const struct demand *demand, struct room room);

/* If `room` of the quota does not hold the totals: fills in the first limit that is in the way, and
 * returns Slurm's word for it. Otherwise returns NULL. */
const char *quota_shortage(const struct node *quota, struct room room, struct room totals,
                           QosLimit *out);
