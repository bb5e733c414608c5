/* Every change of a job's state, with the actions that it calls for.
 *
 *   PENDING ──► RUNNING ──► DISPLACED ──► PENDING, with an image or from the top
 *                │ │ ▲ ▼       ▲
 *                │ │ FROZEN ───┘
 *                │ └──────► COMPLETING ─► PENDING from the top
 *                └────────────────────────► a final state, which any of the others may reach too
 *
 * A job leaves an attempt only on the word of all its nodes, so it never runs twice at once. */
#pragma once

#include "scheduler/core/demand.h"

/* Starts a pending job, or the first of its tasks, in these struct slots. */
void job_launch(struct core *core, int64_t now, struct job *job, const struct demand *demand,
                const GArray *slots);

/* Frees a tenant's resources at once, and tells its node. */
void job_displace(struct core *core, int64_t now, struct job *job);

/* Frees only its CPUs; and takes them again, once they are free on all its nodes. */
void job_freeze(struct core *core, int64_t now, struct job *job);
void job_thaw(struct core *core, int64_t now, struct job *job);

/* For a job that has not ended. cause is CANCEL or RESTART. */
void job_stop(struct core *core, int64_t now, struct job *job, StopCause cause, uint32_t by_uid);

/* Its attempt runs, so the image that it resumed from, if any, is spent. */
void job_note_started(struct core *core, struct job *job);

/* The part on one node has ended. The first to do so brings the others down. */
void job_end_part(struct core *core, int64_t now, struct job *job, uint32_t share,
                  const AttemptEnd *end);

/* The image of a parked job is gone. */
void job_lose_image(struct core *core, int64_t now, struct job *job, const char *note);
