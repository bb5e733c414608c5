/* Libraries that read the numbers of their CPUs once, and bind by them later. After a move the
 * kernel refuses those numbers, and the OpenMP runtimes then end the program: GCC's if it was told
 * to bind its threads, and LLVM's even if it was not. */
#pragma once

#include "checkpoint/placement.pb-c.h"
#include "common/error.h"

/* NULL if the process has no such library. The caller frees it with message_free(). */
CpuMemory *stale_cpus_find(int pid);

/* For good, makes the requests to bind of a process that has yet to resume succeed and do nothing.
 * Those of the programs that it starts still work. */
int stale_cpus_disarm(int pid, const CpuMemory *memory, struct error *err);
