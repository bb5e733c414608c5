#include "executor/node/cgroup_tasks.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>

#include "common/memory.h"

enum {
    AMPLE_TASKS = 1024
};

/* Returns false if there is no such file. */
static bool lower_to(uint64_t *limit, const char *folder, const char *file)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    if (g_ascii_isdigit(text[0])) /* Or else it is "max". */
        *limit = MIN(*limit, strtoull(text, NULL, 10));
    return true;
}

uint64_t tasks_find_capacity(const char *cgroup)
{
    struct rlimit processes;
    uint64_t capacity = getrlimit(RLIMIT_NPROC, &processes) == 0 ? processes.rlim_max : UINT32_MAX;
    lower_to(&capacity, "/proc/sys/kernel", "pid_max");
    lower_to(&capacity, "/proc/sys/kernel", "threads-max");
    autofree char *folder = xstrdup(cgroup);
    for (char *slash; lower_to(&capacity, folder, "pids.max") && (slash = strrchr(folder, '/'));)
        *slash = '\0';
    return capacity;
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
