/* The environment of a step's tasks. */
#pragma once

#include "cli/step/plan.h"

/* Adds the variables of the job and the step to the plan's context. Removes any by which an outer
 * step would mislead the tasks, or this one an srun that they start. */
void variables_describe_step(const struct step_plan *plan, const Allocation *allocation,
                             const StepLayout *layout);
