/* The steps of running jobs, which only their agents know, and tell only their user and root. */
#pragma once

#include "cli/job_list.h"
#include "cli/slurm/sacct_steps.h"

/* The script counts as a step, BATCH_STEP. */
struct live_step {
    struct step_row row;
    const Allocation *allocation;
};

/* All zeros is empty. */
struct live_steps {
    struct live_step *items; /* By job, and in each the script last. They borrow from the rest. */
    size_t count;
    void **messages;
    size_t message_count;
};

/* Finds those that are selected among the jobs that pass the filter, to which it adds the selected
 * ids. It complains of a named job that cannot be asked, and then returns EXIT_FAILURE. */
int live_steps_load(struct job_filter *filter, const struct selection *selection,
                    struct live_steps *out, struct error *err);
void live_steps_clear(struct live_steps *steps);

/* Puts the query to the agent on each of the step's nodes. `hear` may be NULL. */
int live_step_ask(const struct live_step *step, const Query *query,
                  void (*hear)(void *context, const char *node, const Survey *survey),
                  void *context, struct error *err);
