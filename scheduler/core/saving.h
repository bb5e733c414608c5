/* A checkpoint, from its first order until the parts are dumped or it has failed.
 *
 * A job on one node is simply dumped. On several, each part is first frozen and examined. If the
 * first alone has something, it alone is dumped, and the job may resume anywhere. Otherwise all
 * are, their connections are kept open, and they resume on the same nodes once all have been
 * restored. */
#pragma once

#include "scheduler/core/model.h"

/* For a job that is being edited. Does nothing if a checkpoint is under way. */
void saving_begin(struct job *job);

/* Begins one for a job that is not displaced, or says why it cannot have one. */
int saving_ask(struct core *core, struct job *job, Departure departure, struct error *err);

void saving_take_finding(struct core *core, int64_t now, struct job *job, uint32_t share,
                         const Finding *finding);

/* In place of job_end_part(), for any job: a part that has been dumped may wait for the others. */
void saving_take_end(struct core *core, int64_t now, struct job *job, uint32_t share,
                     const AttemptEnd *end);

/* For a job that is being edited, whose attempt has ended or runs on. */
void saving_forget(struct job *job);
