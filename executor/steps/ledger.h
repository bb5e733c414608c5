/* The head agent's account of what a job's steps hold. It does no I/O. */
#pragma once

#include "common/error.h"
#include "common/wire/step.pb-c.h"

struct ledger;

/* A job keeps the sizes of its shares when it moves, so one ledger serves it for life. */
struct ledger *ledger_new(const JobStatus *status);
void ledger_free(struct ledger *ledger);

/* Lays out a step, numbers it from 0, and books what it takes. `lodging` is the head's, as it is
 * now. Fails with -EAGAIN if the step must wait for others, and with another code if the job could
 * never hold it; the sentence says which resource is short. */
int ledger_open_step(struct ledger *ledger, const Lodging *lodging, const StepRequest *request,
                     StepLayout **out, struct error *err);

/* Frees what the step held, and its layout. */
void ledger_close_step(struct ledger *ledger, StepLayout *layout);
