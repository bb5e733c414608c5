#include "executor/node/cgroup_tasks.h"

#include <glib.h>
#include <sys/resource.h>

#include "executor/cgroup_files.h"

enum {
    AMPLE_TASKS = 1024
};

uint64_t tasks_find_capacity(const char *cgroup)
{
    struct rlimit processes;
    uint64_t capacity = getrlimit(RLIMIT_NPROC, &processes) == 0 ? processes.rlim_max : UINT32_MAX;
    capacity = MIN(capacity, cgroup_tightest_limit("/proc/sys/kernel", "pid_max"));
    capacity = MIN(capacity, cgroup_tightest_limit("/proc/sys/kernel", "threads-max"));
    return MIN(capacity, cgroup_tightest_limit(cgroup, "pids.max"));
}

/* Jobs share half, and the rest is for the system and for logins. Where that would cramp a small
 * job it gets more, but never so much that it could use everything up. */
uint64_t tasks_limit_of_job(uint64_t capacity, const JobContext *context, unsigned cpus,
                            unsigned node_cpus)
{
    for (size_t i = 0; i < context->n_limits; i++)
        if (context->limits[i]->resource == RLIMIT_NPROC)
            capacity = MIN(capacity, context->limits[i]->soft);
    uint64_t part = capacity / 2 * cpus / MAX(node_cpus, MAX(cpus, 1));
    return MAX(part, MIN(AMPLE_TASKS, capacity / 4));
}
