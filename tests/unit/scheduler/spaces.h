/* What fits where, worked out from the stored records by brute force. For clusters of a few nodes,
 * whose partitions set no limits, and whose QOS limit only CPUs and jobs. Sets of nodes are masks.
 */
#pragma once

#include "cluster.h"

enum {
    MOST_NODES = 5,
    MOST_CPUS = 8, /* On one. */
};

struct space {
    int64_t cpus, memory, gpus;
};

struct factor {
    int cpus, memory;
};

struct spaces {
    struct space on[MOST_NODES];
};

struct quota_use {
    uint32_t cpus, jobs;
};

struct space size_of(const struct site_node *node);
struct spaces idle_spaces(const struct cluster *c);
unsigned node_bit(const struct cluster *c, const char *name); /* Accepts NULL. */
unsigned nodes_of(const struct cluster *c, const struct partition *partition, bool only_up);

bool is_tenant(const JobStatus *status);
bool is_cut_off(const struct cluster *c, const JobStatus *status); /* Its script's node is down. */

/* Adds its shares that have not ended, each resource times its factor. GPUs go with memory. */
void add_shares(const struct cluster *c, const JobStatus *status, struct factor factor,
                struct spaces *spaces);

/* Takes away what a claimant, which may be NULL, cannot have of a tenant's. */
void withhold(const struct cluster *c, uint32_t job, const struct standing *claimant,
              struct spaces *spaces);

/* What is free, and what a claimant, unless it is NULL, could take from others. */
struct spaces free_spaces(const struct cluster *c, const struct standing *claimant);

/* Adds a tenant if it is of that QOS, with its shares that have ended. */
void count_in_quota(const struct cluster *c, uint32_t job, const struct qos *qos,
                    struct quota_use *use);

/* Whether there is room for the job wherever it goes. */
bool quota_admits(const struct qos *qos, struct quota_use use, struct wish wish);

/* Returns false for a job that fits() cannot judge. */
bool recall_wish(const struct cluster *c, uint32_t job, struct wish *out);
bool fits(const struct cluster *c, struct wish wish, struct spaces spaces, unsigned allowed);

/* Whether the request could run in the partition if that were idle. It must name its memory, and
 * at most one node each in its --nodelist and --exclude. */
bool could_ever_run(const struct cluster *c, struct wish wish, const char *partition);
