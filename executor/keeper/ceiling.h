/* A bound below a job's memory limit, while guests that it displaced still hold the rest. A job
 * that reaches it is to be paused, so no allocation fails and no process is killed. Cgroup v2 also
 * slows it there, and keeps its page cache beneath. */
#pragma once

#include <stdbool.h>

#include "executor/keeper.pb-c.h"

/* Starts as { .fd = -1 }. */
struct ceiling {
    uint64_t mib; /* 0: none. */
    int fd;       /* Readable when it may have been reached, or -1. */
};

void ceiling_set(struct ceiling *ceiling, const CgroupPaths *cgroup, uint64_t mib);

/* Also reads the descriptor. */
bool ceiling_is_reached(const struct ceiling *ceiling, const CgroupPaths *cgroup);
