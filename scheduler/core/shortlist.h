/* Which nodes a job is offered, and how much it likes each. Guests are steered away from nodes that
 * they could be displaced from, and among those towards the owners least likely to come. Then all
 * jobs prefer light nodes, and then full ones. */
#pragma once

#include "scheduler/core/sight.h"

/* Where the job goes without displacing anybody: struct slots, or NULL. The sight is of what is
 * free. */
GArray *shortlist_place(const struct sight *sight, const struct demand *demand);

/* These return struct offers, and the caller unrefs them. */

/* The free nodes that are best for so many copies of a job, each on one node. */
GArray *shortlist_for_tasks(const struct sight *sight, const struct demand *demand, size_t copies);

/* Nodes in reach, with their free room: all, or else a sample that is ample for so many copies. */
GArray *shortlist_for_claimant(const struct sight *sight, const struct demand *demand,
                               size_t copies);

/* Brings the rooms of such an offer up to date. */
void shortlist_renew(const struct sight *sight, struct offer *offer);
