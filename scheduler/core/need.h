/* What a demand takes of a node. */
#pragma once

#include "scheduler/core/demand.h"

/* What a portion needs of a node, in whole cores. */
struct room demand_need(const struct demand *demand, const struct node *node,
                        struct portion portion);

/* The same for the most that goes with this many units. */
struct room demand_room(const struct demand *demand, const struct node *node, uint32_t units);

/* A room on a node, in terms that can be held against a need or a slot's room. */
struct room demand_view(const struct demand *demand, const struct node *node, struct room room);

/* The other way: what a need that fits takes of a room of the node. */
struct room demand_take(const struct demand *demand, const struct node *node, struct room room,
                        struct room need);

/* How many of its units fit in this much of a node. */
uint32_t demand_capacity(const struct demand *demand, const struct node *node, struct room room);
