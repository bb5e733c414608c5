/* The rows of sinfo: nodes that look alike in the chosen columns share one. */
#pragma once

#include "cli/cluster_info.h"
#include "cli/table.h"
#include "cli/words.h"
#include "common/hostlist.h"

struct node_group {
    const ClusterInfo *cluster;
    size_t partition;      /* The first, if the columns do not tell partitions apart. */
    const uint32_t *nodes; /* Indexes, in order. None if the filter left the partition empty. */
    size_t count;
};

struct usage {
    uint64_t allocated, idle, other;
};

struct usage node_group_nodes(const struct node_group *group);
struct usage node_group_cpus(const struct node_group *group);

/* The traits of sinfo_fields. */
enum {
    SUMS_UP = 1,      /* It describes the group, so it tells no nodes apart. */
    SHOWS_LEAST = 2,  /* "8+": it tells nodes apart only if the listing is exact. */
    OF_PARTITION = 4, /* It has a value even without nodes. */
};

struct node_filter {
    struct words partitions;
    struct hostlist nodes; /* As option_nodes() leaves it. */
    uint32_t states;       /* A bit for each node_state; 0 for all. */
    bool only_dead, only_responding;
    bool exact;
    bool by_node; /* A row for each node in each partition. */
};

struct node_groups {
    struct node_group *rows;
    size_t count;
    uint32_t *nodes;
};

/* The result borrows the cluster. */
struct node_groups node_groups_make(const ClusterInfo *cluster, const struct node_filter *filter,
                                    const struct table *table);
void node_groups_clear(struct node_groups *groups);

/* By partition, then state, then node. Takes two groups. */
int node_group_compare(const void *a, const void *b);
