/* Which pending jobs stand in line, and in which shapes. */
#pragma once

#include "scheduler/core/line.h"

/* For a pending job whose edit is ending: notes it if nothing holds it back for the first time. */
void job_note_eligible(const struct core *core, struct job *job);

/* The earliest that its --begin and the delays of its dependencies allow. */
int64_t job_earliest_start(const struct job *job);

/* When it is too late for a pending job's --deadline, or NEVER. */
int64_t job_last_chance(const JobRequest *request, const JobStatus *status);

/* When a pending job next needs a look although nothing has happened, or 0. */
int64_t job_next_alarm(const struct job *job);

/* Enters a pending job in the lines of its queues, if it is ready to run, or takes it out. */
void job_index_waiting(struct core *core, struct job *job, bool present);

/* While the core is being restored, jobs join their lines only by this. */
void lines_catch_up(struct core *core);

/* One of the array's jobs has begun or ended an attempt. */
void throttle_note_change(struct core *core, struct submission *submission);
void throttles_settle(struct core *core);

/* For a job that stands in line. The first returns NULL if it does not in that queue. */
struct shape *shape_in(const struct job *job, const struct queue *queue);
void job_set_merit(struct core *core, struct job *job, int64_t merit);
