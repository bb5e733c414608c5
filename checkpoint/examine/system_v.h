/* System V IPC in a job's own namespace. The caller is outside it, and has CAP_SYS_ADMIN. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* `kind` is "shm", "sem" or "msg". True also if that cannot be told. */
bool system_v_is_in_use(int pid, const char *kind);

/* CRIU does not save what SEM_UNDO owes a semaphore, and the kernel does not show it. This fails
 * for a process that might owe something, as any with threads might, if the job has semaphores. */
int refuse_semaphore_undo(int pid, int root_pid, struct error *err);
