/* Holds a job for as long as a command runs on this host. */
#pragma once

#include "cli/step/lease.h"

/* Runs `arguments`, which end with NULL, with this process's environment and terminal. Releases the
 * lease's own job when the command ends, and hangs the command up if the job ends first. Returns
 * the command's exit code, which is never 0 in that case. */
int local_command_run(struct event_base *loop, struct writer *writer, struct lease *lease,
                      char *const *arguments, bool is_quiet);
