/* Where each of a step's tasks on one node runs. Planning does no I/O. */
#pragma once

#include "common/error.h"
#include "common/wire/step.pb-c.h"

struct binding_plan;

/* Borrows its arguments. Fails if the request names a CPU, memory node or GPU that is not the
 * step's. */
int binding_plan_new(const Lodging *lodging, const RunTasks *run, struct binding_plan **out,
                     struct error *err);
void binding_plan_free(struct binding_plan *plan); /* Accepts NULL. */

/* For the process of the task with this index on the node, before it runs its program: sets its
 * affinity, its memory policy and its variables for GPUs, and if asked shows them on stderr. */
int binding_enter(const struct binding_plan *plan, unsigned task, struct error *err);
