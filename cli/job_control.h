/* Asks the scheduler to cancel, signal, hold, release, requeue or checkpoint jobs. */
#pragma once

#include "cli/job_ids.h"
#include "common/wire/client.pb-c.h"

/* `control` has all but the jobs. Each of the reply's failures has a valid index into ids.
 * CHECKPOINT is tried only once, since a repeat could bring a second checkpoint. */
int job_control(ControlJobs control, const struct job_ids *ids, Reply **out, struct error *err);
