/* Lower bounds on what a job takes on the nodes of its lane. Where the outline does not fit, the
 * job does not; and the least of several outlines stands for them all. */
#pragma once

#include "scheduler/core/lane.h"

#define NO_TIME_LIMIT UINT32_MAX

enum bound {
    ALL_CPUS,
    SECONDS,
    NODE_CPUS, /* On each of its nodes, as are the next two. */
    NODE_MEMORY,
    NODE_GRES, /* Of the first that it asks for. */
    NODES,
    MEMORY_FOR_CPU, /* With each of ALL_CPUS. May be 0. */
    PEAK_CPUS,      /* On one of its nodes. */
    BOUND_COUNT,
};

struct outline {
    uint32_t at_least[BOUND_COUNT];
};

struct outline outline_of(const struct lane *lane, const struct demand *demand);

static inline struct outline outline_min(struct outline a, struct outline b)
{
    for (unsigned i = 0; i < BOUND_COUNT; i++)
        a.at_least[i] = MIN(a.at_least[i], b.at_least[i]);
    return a;
}

/* Outlines that are alike in all bounds mostly have keys that begin alike. */
uint64_t outline_key(const struct outline *outline);

/* What it takes of a quota. */
struct room outline_totals(const struct lane *lane, const struct outline *outline);

/* When it would end. */
static inline int64_t outline_end(const struct outline *outline, int64_t start)
{
    uint32_t seconds = outline->at_least[SECONDS];
    return seconds == NO_TIME_LIMIT ? NEVER : start + (int64_t)seconds * 1000;
}

/* Whether this room of the node could be one of the job's. */
static inline bool outline_suits(const struct lane *lane, const struct outline *outline,
                                 const struct node *node, const struct room *room)
{
    return room->cpus >= outline->at_least[NODE_CPUS] &&
           room->memory_mib >= outline->at_least[NODE_MEMORY] &&
           (!lane->exclusive || room->cpus == node->size.cpus) &&
           (!lane->gres_places || lane_gres_in(lane, node, room) >= outline->at_least[NODE_GRES]);
}
