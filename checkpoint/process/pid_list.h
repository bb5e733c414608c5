/* Lists of processes and threads. Each ends with 0, and the caller frees it. */
#pragma once

#include "common/error.h"

/* These return NULL on failure. */
int *pids_in_cgroup(const char *cgroup, struct error *err);
int *pids_of_threads(int pid, struct error *err);
