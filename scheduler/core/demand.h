/* A request as one partition understands it: with its defaults applied and its limits at hand. */
#pragma once

#include "scheduler/core/model.h"

struct demand {
    const struct partition *partition;
    uint32_t min_nodes, max_nodes;
    uint32_t tasks;          /* In all. 0: tasks_per_node on as many nodes as it may have. */
    uint32_t tasks_per_node; /* With `tasks`, the most on a node. */
    uint32_t cpus_per_task;
    bool exclusive;
    enum {
        MEMORY_IN_PROPORTION, /* To the part of the node's CPUs that it holds. */
        MEMORY_PER_CPU,
        MEMORY_PER_NODE,
        MEMORY_WHOLE_NODE,
    } memory_rule;
    int64_t memory_mib;
    uint32_t time_limit_s;
    hwloc_const_bitmap_t required; /* Nodes that it must have. May be NULL. */
    hwloc_const_bitmap_t among;    /* Nodes that it is confined to. May be NULL. */
    const JobStatus *parked;       /* If it resumes: the shape that it must have again. */
};

/* Borrows from its arguments. status may be NULL. */
struct demand demand_of(const struct submission *submission, const JobStatus *status,
                        const struct partition *partition);

static inline bool demand_requires(const struct demand *demand, const struct node *node)
{
    return demand->required && hwloc_bitmap_isset(demand->required, node->config->index);
}

/* What this many tasks take of a node. */
struct room demand_room(const struct demand *demand, const struct node *node, uint32_t tasks);

/* How many of its tasks fit in this much of a node. */
uint32_t demand_capacity(const struct demand *demand, const struct node *node, struct room room);

/* The fewest nodes that it could run on, and the tasks that it then has in all and on the fullest.
 */
uint32_t demand_least_nodes(const struct demand *demand);
uint32_t demand_least_tasks(const struct demand *demand);
uint32_t demand_even_tasks(const struct demand *demand, uint32_t nodes);
