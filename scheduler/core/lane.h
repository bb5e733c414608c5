/* The jobs of a queue that may use the same nodes and ask for the same kinds of resources. They
 * differ only in amounts, so one that needs more of everything fits only where another does too. */
#pragma once

#include "scheduler/core/demand.h"
#include "scheduler/core/node_set.h"

struct lane_kind {
    const struct node *sample;
    uint32_t count;
};

struct lane {
    struct queue *queue;
    char *key;
    struct node_set nodes;
    uint32_t node_count;
    GArray *kinds; /* struct lane_kind: the hardware of its nodes. */
    /* By a node's kind: which of its resources count for the first that the jobs ask for, a bit
     * each. NULL if they ask for none. */
    uint8_t *gres_places;
    bool wants_gpus; /* That first one is. */
    bool exclusive;
    struct box *line; /* NULL while it is empty. */
    GArray *entrants; /* That have yet to join it. NULL but during a restart. */
};

/* The result lasts while it has jobs, and at least until the next tick. */
struct lane *lane_for(struct core *core, const struct submission *submission,
                      const struct demand *demand);
void lane_free(void *argument);

void lanes_drop_empty(struct core *core);

/* filter may be NULL. */
static inline bool filter_admits(const struct filter *filter, const struct demand *demand,
                                 const struct node *node)
{
    return (!filter || !filter->eligible || hwloc_bitmap_isset(filter->eligible, node->index)) &&
           (!demand->among || hwloc_bitmap_isset(demand->among, node->index));
}

/* How much of the first resource that its jobs ask for a room of this node has. */
static inline int64_t lane_gres_in(const struct lane *lane, const struct node *node,
                                   const struct room *room)
{
    int64_t count = 0;
    for (unsigned places = lane->gres_places[node->kind]; places; places &= places - 1)
        count += room->gres[__builtin_ctz(places)];
    return count;
}
