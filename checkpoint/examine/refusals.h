/* The files that a job must not hold when it is dumped. */
#pragma once

#include <stdbool.h>

#include "checkpoint/examine/held_file.h"

/* Fails if a restore could not give the file back as it is: with -EAGAIN if programs commonly hold
 * such a thing for only a moment. The caller has the rights of the job's user. */
int refuse_unrestorable(const struct held_file *file, bool travels, struct error *err);

/* These two fail for what a restore may get wrong, which a user can choose to risk. */
int refuse_risky(const struct held_file *file, bool travels, struct error *err);
int refuse_container(int pid, int root_pid, struct error *err);
