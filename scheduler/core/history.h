/* JobStatus.attempts. These change nothing that is indexed. */
#pragma once

#include "common/wire/node.pb-c.h"

void history_note_launch(JobStatus *status);
void history_note_start(JobStatus *status, int64_t now); /* Of an attempt that resumes. */
void history_note_part(JobStatus *status, uint32_t share, const AttemptEnd *end);
void history_note_end(JobStatus *status, int64_t now, AttemptEnd__Outcome outcome);

/* What becomes of the job after the end of an attempt, or while it waits. */
void history_note_restart(JobStatus *status);
void history_note_finish(JobStatus *status);
