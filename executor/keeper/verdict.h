/* How an attempt's end is told, to its executor and to its user. */
#pragma once

#include "common/error.h"
#include "executor/keeper/custody.h"

/* Opens the file for the AttemptEnd, with room set aside: a job whose end cannot be recorded would
 * run again. */
int reserve_end(struct error *err);

/* Kills what is left of the job, records the end, and exits unless its image has sockets. */
_Noreturn void finish(struct custody *custody, AttemptEnd__Outcome outcome);

/* The same, for a start that failed through the job's fault, its image's, or the node's. */
_Noreturn void fail_launch(struct custody *custody, const struct error *err);
_Noreturn void fail_restore(struct custody *custody, const struct error *err);
_Noreturn void fail_node(struct custody *custody, const struct error *err);

/* Tells the user why the job loses its progress. */
void explain_loss(struct custody *custody, const char *note);

/* Slurm's lines on a job that is being stopped. The second gives the order's reason first. */
void announce(const struct custody *custody, const char *event, const char *cause);
void announce_order(struct custody *custody, const Order *order);

bool was_out_of_memory(const struct custody *custody);
