/* Which of a job's nodes a step gets, and which ranks run on each. It knows only counts. */
#pragma once

#include <stdbool.h>

#include "common/wire/step.pb-c.h"

/* What one node can give the step. */
struct room {
    uint32_t share;
    bool is_required;
    uint32_t tasks;     /* The most that fit; 0 if the node is of no use. */
    uint32_t job_tasks; /* As many as the job was given there. */
    uint32_t gpus;
};

struct demand {
    uint32_t least_nodes; /* At least 1, and as many as are required. */
    uint32_t usual_nodes; /* Fewer only if no more have room; more only if it needs them. */
    uint32_t most_nodes;
    uint32_t tasks; /* If 0, then tasks_per_node on each node. */
    uint32_t tasks_per_node;
    uint64_t gpus; /* Over all nodes. */
};

/* Moves the chosen rooms to the front, in the job's order, and returns their number. Returns 0 if
 * the step does not fit. */
size_t placement_choose(const struct demand *demand, struct room *rooms, size_t count);

/* Fills layout->tasks and layout->nodes with their shares and ranks, from the chosen rooms. */
void placement_deal(const struct demand *demand, const StepRequest *request,
                    const struct room *rooms, size_t count, StepLayout *layout);
