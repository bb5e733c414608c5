/* sacct --truncate. */
#pragma once

#include "cli/job_row.h"

/* Changes the row's job, so that its times and those of its attempts and steps lie between two
 * instants, and its elapsed time counts only what it ran then. An `until` of 0 is no bound. */
void job_cut_to_window(const struct job_row *row, int64_t since, int64_t until);
