/* How the ranks of an MPI program find each other: PMI-1 for MPICH, and PMIx for Open MPI.
 *
 * Every step offers both, but most never use either, and a PMIx server is slow to start. So the
 * agent only makes the sockets that a rank would use. When one of them first becomes readable, it
 * starts Lodging.wireup_program for that step and node, as the job's user, and hands them all over.
 * The two then exchange frames: ToWireup one way, and FromAgent's `contribution`, `abort` and
 * `error` the other, which the agent passes on to srun. The program exits when that connection
 * closes, or by itself once it has been told of every task's exit and has said all that follows
 * from them. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "common/wire/step.pb-c.h"

/* The descriptors that the program starts with. Its standard streams are /dev/null. */
enum {
    WIREUP_AGENT_FD = 3,
    WIREUP_LISTENER_FD = 4,
    WIREUP_FIRST_TASK_FD = 5, /* Then one for each task on the node: the other end of its PMI_FD. */
};

/* The agent's side, which needs only libc. */

/* Returns a TCP socket that listens on loopback for a step's PMIx clients, closed on exec. */
int wireup_listen(struct error *err);

/* For the process of the task with this index on the node, before it runs its program: sets the
 * variables by which both kinds of MPI find their server. pmi_fd stays open across the exec. */
void wireup_enter(const WireupStart *step, unsigned task, int listener_fd, int pmi_fd);
