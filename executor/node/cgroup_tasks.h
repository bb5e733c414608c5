/* How many processes and threads a job may have. */
#pragma once

#include "common/wire/job.pb-c.h"

/* The most that can run beneath a cgroup of the pids controller: the least of the kernel's limits,
 * those of the cgroup and its ancestors, and this process's hard RLIMIT_NPROC. */
uint64_t tasks_find_capacity(const char *cgroup);

/* For a job with `cpus` of the node's CPUs. RLIMIT_NPROC counts all processes of a user, so the one
 * that the job inherits is shared out too. */
uint64_t tasks_limit_of_job(uint64_t capacity, const JobContext *context, unsigned cpus,
                            unsigned node_cpus);
