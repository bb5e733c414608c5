/* A job whose other nodes have nothing of it is dumped on its first alone, and may resume anywhere.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "executor/keeper.pb-c.h"

/* Whether a frozen job has a process besides its agent, a private file or System V IPC on this
 * node. */
bool has_belongings(const Assignment *assignment, pid_t agent);
