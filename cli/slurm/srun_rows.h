/* What the option tables of srun and salloc share: the options of a job, which are sbatch's. */
#pragma once

#include "cli/job_options.h"

/* The rows of job_option_rows and lacking_job_option_rows, less those that `own` names and those
 * that only a batch job has, which are refused. Their variables begin with `prefix` in place of
 * "SBATCH_". The table lasts as long as the process. */
struct option_row *interactive_job_rows(const struct option_row *own, const char *prefix);

/* -I[SECONDS], into a uint32_t. */
option_parser interactive_parse_immediate;
