/* Most of a long queue is single jobs that have never run, and that nothing looks at for hours.
 * Such a job falls dormant: its record and status are then kept only packed, in a fifth of the
 * memory. The indexes need neither. */
#pragma once

#include "scheduler/core/model.h"

/* A JobInfo with what stays the same while the job waits. */
struct packed_job {
    uint32_t size;
    bool has_totals; /* Not if it is as the store had it. */
    uint8_t data[];
};

/* Gives it its status and its submission's record back, at least until the next event. */
void job_rouse(const struct core *core, struct job *job);

/* It has changed, and may fall dormant later. */
void job_note_drowsy(const struct core *core, struct job *job);

/* For a job that has just been restored from these bytes, which spares packing it. */
void job_lull_as_stored(const struct core *core, struct job *job, const StoredJob *stored);
