/* One output stream of a task, passed on to its srun. It is not read while srun lags, so a slow
 * reader slows the task and loses nothing. Every function accepts NULL. */
#pragma once

#include "executor/agent/callers.h"

/* Takes the descriptor, which does not block. `ended` is called from the loop when the last
 * writer has closed the stream, and may free it. */
struct output *output_new(const struct caller *caller, uint32_t rank, uint32_t stream, int fd,
                          void (*ended)(struct step *step));
void output_free(struct output *output);

bool output_is_open(const struct output *output);

/* For when the caller's backlog has left. */
void output_resume(struct output *output);

/* Sends what has been written so far, whatever the backlog. */
void output_flush(struct output *output);
