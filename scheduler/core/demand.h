/* A request as one partition understands it: with its defaults applied and its limits at hand.
 *
 * Placement deals units out over nodes. They are the job's tasks, and a count of GPUs for the whole
 * job is spread in proportion. But if no count of tasks is given, or each GPU has its own, the
 * units are those GPUs and the tasks follow. */
#pragma once

#include "scheduler/core/gres.h"

/* Of a job's tasks, CPUs or GPUs. Far above real use, and low enough that no product overflows. */
enum {
    MAX_JOB_COUNT = 1 << 24
};

struct demand {
    const struct partition *partition;
    struct queue *queue; /* NULL if it is only being described. */
    const JobRequest *request;
    uint32_t min_nodes, max_nodes;
    uint32_t units;          /* In all. 0: units_per_node on as many nodes as it may have. */
    uint32_t units_per_node; /* With `units`, the most on a node. */
    struct wants wants;
    const GresRequest *spread; /* The entry whose count is divided among the nodes. May be NULL. */
    bool deals_gres;           /* The units are those of `spread`. */
    uint32_t cpus_per_task, cpus_per_gpu;
    bool exclusive;
    enum {
        MEMORY_IN_PROPORTION, /* To the part of the node's CPUs that it holds. */
        MEMORY_PER_CPU,
        MEMORY_PER_GPU,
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
                        struct queue *queue);
struct demand demand_in_partition(const struct submission *submission, const JobStatus *status,
                                  const struct partition *partition);

/* A job that takes a range of nodes neither displaces nor books for more than the least, and none
 * spreads over more nodes than its QOS could ever allow. */
struct demand demand_modest(const struct demand *demand);

static inline bool demand_requires(const struct demand *demand, const struct node *node)
{
    return demand->required && hwloc_bitmap_isset(demand->required, node->config->index);
}

/* What falls to one node. */
struct portion {
    uint32_t tasks;
    uint32_t spread;
};

/* The most that goes with this many units. */
struct portion demand_portion(const struct demand *demand, uint32_t units);

/* Lowers the portions of all the job's nodes until they add up to what was asked for. */
void demand_trim(const struct demand *demand, struct portion *portions, size_t count);

/* What a portion needs of one entry of demand->wants, as gres_view() counts it. */
int64_t demand_gres(const struct demand *demand, struct portion portion, unsigned entry);

/* Its GPUs of all types. */
int64_t demand_gpus(const struct demand *demand, struct portion portion);

/* The fewest nodes that it could run on, and the units that it then has in all. */
uint32_t demand_least_nodes(const struct demand *demand);
uint32_t demand_least_units(const struct demand *demand);

/* On this many nodes: the units on the fullest, and the tasks in all. */
uint32_t demand_even_units(const struct demand *demand, uint32_t nodes);
uint32_t demand_tasks(const struct demand *demand, uint32_t nodes);
