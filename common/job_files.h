/* The absolute paths of a job's standard streams. The caller frees each.
 *
 * Patterns are Slurm's: %j %J %A %a %b %x %u %N %n %t %s and %%, with a width for numbers (%4a). A
 * pattern with a backslash is taken literally, less the backslash. What is not known yet, such as
 * %N of a pending job, stays as it is. */
#pragma once

#include "common/wire/job.pb-c.h"

/* The pattern of stdout, borrowed: by default slurm-%j.out, or slurm-%A_%a.out. */
const char *job_stdout_pattern(const JobRequest *request);

char *job_stdin_path(const JobInfo *job); /* By default /dev/null. */
char *job_stdout_path(const JobInfo *job);
char *job_stderr_path(const JobInfo *job); /* By default that of stdout. */
