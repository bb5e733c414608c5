/* The orders that start a step's tasks. */
#pragma once

#include "cli/step/plan.h"
#include "cli/words.h"
#include "common/link.h"

struct launch {
    const struct step_plan *plan;
    StepLayout *layout;
    struct streams streams;
    struct words *commands; /* By rank, with --multi-prog; else NULL. */
};

/* Checks the layout, which it borrows, opens the step's files and completes its environment. Call
 * launch_clear() even after a failure. */
int launch_prepare(const struct step_plan *plan, const Allocation *allocation, StepLayout *layout,
                   struct launch *out, struct error *err);
void launch_clear(struct launch *launch);

/* `node` is an index into the layout's. */
void launch_send(const struct launch *launch, uint32_t node, struct link *agent);
bool launch_shares_input(const struct launch *launch); /* Several tasks get stdin from srun. */
bool launch_takes_input(const struct launch *launch, uint32_t node);
