/* The nodes as one waiting job sees them, or the first of a box of jobs. Changes nothing. */
#pragma once

#include "scheduler/core/line.h"
#include "scheduler/core/placement.h"
#include "scheduler/core/view.h"

struct booking;

enum {
    MAX_CLOSED_SETS = 8
};

struct sight {
    const struct core *core;
    const struct lane *lane;
    const struct view *view;
    struct outline outline;
    struct turn turn;
    int64_t until; /* It respects the bookings ahead of it that start before then. */

    unsigned cpu_class, memory_class;
    const uint64_t *closed[MAX_CLOSED_SETS]; /* Words of some nodes that are of no use to it. */
    unsigned closed_count;
};

/* It respects no booking yet. */
struct sight sight_of(const struct core *core, const struct lane *lane, const struct view *view,
                      const struct outline *outline, struct turn turn);

/* Makes it that of a job that would start now and end then. */
void sight_last_until(struct sight *sight, int64_t until);

/* Whether the booking is ahead of a job of this queue and turn, and is not free to displace it. */
bool booking_binds(const struct core *core, const struct booking *booking,
                   const struct queue *queue, struct turn turn);

/* Takes from a room of the node what frozen jobs are ahead in line for. Returns false if that is
 * the whole node. */
bool yield_to_frozen(const struct queue *queue, const struct node *node, struct room *room);

/* What it may have of a node, or of its quota. */
struct room sight_room(const struct sight *sight, const struct node *node);

/* The nodes of one word that may suit it. */
static inline uint64_t sight_word(const struct sight *sight, unsigned word)
{
    const struct block *block = &sight->view->blocks[word];
    uint64_t nodes = sight->lane->nodes.words[word] & block->cpus[sight->cpu_class];
    if (!nodes)
        return 0;
    nodes &= block->memory[sight->memory_class];
    if (sight->outline.at_least[NODE_GRES])
        nodes &= block->gres;
    for (unsigned i = 0; i < sight->closed_count; i++)
        nodes &= ~sight->closed[i][word];
    return nodes;
}

#define for_each_node_in_sight(node, sight)                                                        \
    for (unsigned word_ = (sight)->lane->nodes.first; word_ < (sight)->lane->nodes.end; word_++)   \
    for_each_node_in_word(node, word_, sight_word(sight, word_))

/* Whether the outline fits. With `fresh` nodes, only if one of those suits it. */
bool sight_may_fit(const struct sight *sight, const unsigned *fresh, size_t fresh_count);

/* Whether the job itself fits on the nodes. */
bool sight_fits(const struct sight *sight, const struct demand *demand);
