/* How many nodes, tasks and CPUs a step has, where its command line does not say. */
#pragma once

#include "common/error.h"
#include "common/wire/step.pb-c.h"

/* What a step may inherit. 0 is nothing. */
struct step_defaults {
    uint32_t nodes;
    uint32_t tasks;
    uint32_t tasks_per_node;
    uint32_t cpus_per_task;
};

struct step_defaults step_defaults_of(const JobInfo *job);

/* Lays Slurm's input variables over them. */
int step_defaults_read_environment(struct step_defaults *defaults, struct error *err);

/* Completes the counts of a request, whose has_ flags need not be set yet. A default is dropped
 * where the counts and node lists that were given leave no room for it. */
void step_counts_settle(StepRequest *request, struct step_defaults defaults,
                        const JobStatus *status);
