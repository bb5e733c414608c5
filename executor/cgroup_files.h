/* The files of a cgroup that both executor and keeper use. A cgroup is named by its v2 folder. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "executor/keeper.pb-c.h"

enum {
    FREEZE_PATIENCE_MS = 10 * 1000 /* For a dump. */
};

/* Returns at once. Threads that are running stop within microseconds; none runs again in user
 * space. */
int freezer_set(const char *cgroup, bool frozen, struct error *err);

/* Freezes, and waits until every thread has stopped where it can be dumped. That may take letting
 * them run for a moment more. */
int freezer_stop_all(const char *cgroup, int patience_ms, struct error *err);

/* Bytes that the kernel could not simply drop, or 0 if that cannot be told. */
uint64_t cgroup_memory_held(const CgroupPaths *cgroup);

/* About the bytes that its image would have, which holds shared pages once for each fork. */
uint64_t cgroup_image_size(const CgroupPaths *cgroup);

/* The number after a key in a file such as memory.events or cpu.stat, or 0. */
unsigned long long cgroup_counter(const char *path, const char *key);

/* The least number in this file of the folder and of those above it that have one, or UINT64_MAX.
 */
uint64_t cgroup_tightest_limit(const char *folder, const char *file);
