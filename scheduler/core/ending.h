/* How attempts and jobs end: the changes of state in lifecycle.h that lead to PENDING or beyond. */
#pragma once

#include "scheduler/core/model.h"

/* For a job that has not ended. cause is CANCEL or RESTART. */
void job_stop(struct core *core, int64_t now, struct job *job, StopCause cause, uint32_t by_uid);

/* Ends a pending job in this state. */
void job_give_up(struct core *core, struct job *job, JobState state, const char *note);

/* The part on one node has ended. The first to do so brings the others down. */
void job_end_part(struct core *core, int64_t now, struct job *job, uint32_t share,
                  const AttemptEnd *end);

/* All its parts have been dumped. Their AttemptEnds are its answers. */
void job_end_dumped_parts(struct core *core, int64_t now, struct job *job);

/* The job's image is gone. An attempt that is resuming from it goes on, and may have a copy. */
void job_lose_image(struct core *core, int64_t now, struct job *job, const char *note);
