/* Only a job's first node is dumped, so what it has on another would be lost. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "executor/keeper.pb-c.h"

/* Fails if a frozen job has a process besides its agent, a private file or System V IPC on this
 * node. Leaves the caller in the job's IPC namespace. */
int find_belongings(const Assignment *assignment, pid_t agent, struct error *err);
