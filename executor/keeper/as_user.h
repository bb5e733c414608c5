/* What a keeper has done with the rights of the job's user, in children of its own. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "executor/keeper.pb-c.h"

/* Starts the job from the top, and returns the agent's pid. *start_fd, which does not block, is the
 * reading end of AGENT_START_FD. */
pid_t start_agent(const Assignment *assignment, int *start_fd, struct error *err);

/* Appends a line to the job's standard error, if that can be done within a few seconds. An
 * interactive job has none; its command hears from the scheduler. */
void tell_user(const Assignment *assignment, const char *format, ...) PRINTF_LIKE(2);
