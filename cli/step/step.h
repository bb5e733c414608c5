/* Runs a step from its request to its record: decides when it ends, and with what status. */
#pragma once

#include "cli/step/lease.h"
#include "cli/step/plan.h"

/* Returns the exit code for the command, once the output is written and the user has been told of
 * any failure. A job that is the lease's own is released with the step's status. */
int step_run(struct event_base *loop, struct writer *writer, struct lease *lease,
             const struct step_plan *plan);
