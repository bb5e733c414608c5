/* "scontrol update JobId=...", which changes the options of jobs in the queue. */
#pragma once

#include "cli/words.h"
#include "common/error.h"

/* Whether words such as "JobId=7" and "TimeLimit=10" are about jobs, and not about nodes. */
bool update_is_of_jobs(const struct words *words);

/* Returns an exit status or a negative errno. */
int jobs_update(const struct words *words, struct error *err);
