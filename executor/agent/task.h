/* Starting one task of a step. */
#pragma once

#include <sys/types.h>

#include "executor/steps/binding.h"

struct task_launch {
    const Lodging *lodging;
    const RunTasks *run;
    const struct binding_plan *plan;
    struct mpi *mpi; /* May be NULL. */
    unsigned index;  /* Among the step's tasks on this node. */
};

/* The agent's ends of its standard streams, which do not block. -1 for a stream that is a file. */
struct task_ends {
    int fds[3];
    int terminal_fd; /* Or -1. */
};

/* The task leads a process group. If it cannot run its program, it says why on its standard error
 * and exits with 2. */
pid_t task_start(const struct task_launch *launch, struct task_ends *out, struct error *err);
