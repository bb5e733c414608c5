/* Why a job waits, where it runs or how it ended, in sentences. Does no I/O and reads no clock. */
#pragma once

#include "cli/job_ids.h"
#include "cli/job_row.h"

/* Jobs that an explanation may speak of. Of one that is not here it gives only the id. */
struct other_jobs {
    const JobInfo **items;
    size_t count;
};

/* The rows are of one submission: a job, a task, or several tasks of an array. Their jobs come with
 * obstacles and expected starts. The text has a sentence on each line, and cannot drive a terminal.
 * The caller frees it. */
char *explain_jobs(const struct job_row *rows, size_t count, const struct other_jobs *others);

/* Adds the ids of the other jobs that explain_jobs() would speak of. Returns whether it would also
 * look among the user's active jobs for some of the same name. */
bool explain_list_others(const struct job_row *rows, size_t count, struct job_ids *ids);
