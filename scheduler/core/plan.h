/* When and where a waiting job will fit, if every job runs to its time limit. Changes nothing. */
#pragma once

#include "scheduler/core/sight.h"

struct holding {
    struct node *node; /* Or the job's quota, which then comes last. */
    struct room room;
};

/* What they hold of the job's quota, which there must be. */
static inline struct room holdings_totals(const GArray *holdings)
{
    return g_array_index(holdings, struct holding, holdings->len - 1).room;
}

struct plan {
    int64_t start;
    GArray *holdings;          /* NULL if it never fits. The caller unrefs it. */
    int64_t nodes_seen, steps; /* What it cost. */
};

/* The sight is of the queue's reach. The job comes after the bookings that bind it, which hold
 * their room until they end. Only a hopeful plan counts on the end of jobs that could displace it.
 */
struct plan plan_make(const struct sight *sight, const struct demand *demand, bool is_hopeful);

/* What a plan for a job of this queue and turn would find on the node at that time. */
struct room plan_room_at(const struct core *core, const struct queue *queue, struct turn turn,
                         const struct node *node, int64_t time);

/* Whether a planned start does not depend on the end of a job without a time limit. */
static inline bool start_is_known(const struct core *core, int64_t start)
{
    return start - core->now < UNLIMITED_MS / 2;
}

/* Memory that plans reuse. */
struct planner *planner_new(unsigned node_count);
void planner_free(struct planner *planner);
