/* sbatch --explain: what a script asks for, and what in it counts for nothing. */
#pragma once

#include "cli/command.h"
#include "cli/directives.h"
#include "cli/job_options.h"

/* Prints on stdout. `refusal` is why no cluster would take the job, or NULL. */
void sbatch_explain(const char *script_name, const JobRequest *request,
                    const struct directives *directives, const struct invocation *invocation,
                    const char *refusal);
