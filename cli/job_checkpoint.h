/* Checkpoints on demand. */
#pragma once

#include "cli/job_ids.h"

/* Has the running jobs among these checkpointed, and waits for that. Complains of each that is not.
 * Returns an exit status or a negative errno. */
int jobs_checkpoint(const struct job_ids *ids, struct error *err);

struct followed_job;

/* Returns 0 if the job has been checkpointed, and otherwise says what became of it. */
int checkpoint_outcome(const struct followed_job *job, struct error *err);
