/* A job's changes of state, with the actions that they call for. ending.h and saving.h have the
 * rest.
 *
 *   PENDING ──► RUNNING ──► DISPLACED ──► PENDING, with an image or from the top
 *                │ │ ▲ ▼       ▲ ▼
 *                │ │ FROZEN ◄──┴─┘ if it cannot be dumped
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

/* Freezes a running or frozen job until an admin says otherwise. Any job may have its CPUs. */
void job_suspend(struct core *core, int64_t now, struct job *job);

/* Its attempt runs, so the image that it resumed from, if any, is spent. */
void job_note_started(struct core *core, int64_t now, struct job *job);
