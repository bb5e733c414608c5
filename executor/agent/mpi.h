/* The agent's side of executor/wireup/wireup.h, for one step. */
#pragma once

#include "executor/agent/callers.h"

struct mpi;

/* Borrows the message for as long as the result lives. */
int mpi_offer(const struct caller *caller, const Lodging *lodging, const RunTasks *run,
              struct mpi **out, struct error *err);
void mpi_free(struct mpi *mpi); /* Accepts NULL. */

/* After the fork of a task: the first in the child, and the second in the agent. */
void mpi_enter(const struct mpi *mpi, unsigned task);
void mpi_note_start(struct mpi *mpi, unsigned task);

void mpi_note_exit(struct mpi *mpi, const TaskExit *task_exit);
void mpi_deliver(struct mpi *mpi, const Exchange *gathered);

/* After the last exit, from which a running server may yet conclude an Abort. Returns true if there
 * is one; `done` is then sent when it has ended. */
bool mpi_take_over_done(struct mpi *mpi);
