/* Every change of a job's state, with the actions that it calls for.
 *
 *   PENDING ──► RUNNING ──► DISPLACED ──► PENDING, with an image or from the top
 *                  │  └───► COMPLETING ─► PENDING from the top
 *                  └──────────────────────► a final state, which any of the others may reach too
 *
 * A job leaves an attempt only on its node's word, so it never runs twice at once. */
#pragma once

#include "scheduler/core/demand.h"

/* Starts a pending job, or the first of its tasks, in these struct slots. */
void job_launch(struct core *core, int64_t now, struct job *job, const struct demand *demand,
                const GArray *slots);

/* Frees a tenant's resources at once, and tells its node. */
void job_displace(struct core *core, int64_t now, struct job *job);

/* For a job that has not ended. cause is CANCEL or RESTART. */
void job_stop(struct core *core, int64_t now, struct job *job, StopCause cause, uint32_t by_uid);

void job_signal(struct core *core, const struct job *job, uint32_t signal, SignalTarget target);

/* Its attempt runs, so the image that it resumed from, if any, is spent. */
void job_note_started(struct core *core, struct job *job);

void job_end_attempt(struct core *core, int64_t now, struct job *job, const AttemptEnd *end);

/* The image of a parked job is gone. */
void job_lose_image(struct core *core, int64_t now, struct job *job, const char *note);

/* Tells the node of an attempt again what it should be doing. */
void job_repeat_launch(struct core *core, const struct job *job);
void job_repeat_order(struct core *core, const struct job *job);

/* Whether displacing it now would mean a checkpoint. */
bool job_gets_checkpoint(const struct job *job);
