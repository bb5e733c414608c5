/* Handing a job to the scheduler, and waiting for its end. */
#pragma once

#include "cli/job_options.h"
#include "cli/script.h"

/* The options have been through job_options_finish(). Returns once the job is stored. */
int submit_job(struct job_options *job, const struct script *script, const struct words *arguments,
               uint32_t *id, struct error *err);

/* Queues nothing. Unless it is quiet, says on stderr when and where the job would start. The
 * script is NULL for an interactive job. */
int submit_test(const JobRequest *request, const struct script *script, bool quiet,
                struct error *err);

/* Waits without limit. Returns the exit code that AwaitJob defines, or a negative errno. */
int await_job(uint32_t id, struct error *err);
