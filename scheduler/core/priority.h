/* A job's priority: its merit, which changes with time, and a bonus for its shape and queue.
 *
 * All merits hold for one moment, that of the last reckoning. A reckoning goes through the jobs a
 * slice at a time, so that no event waits for a long queue. */
#pragma once

#include "scheduler/core/outline.h"

int64_t priority_merit(const struct core *core, const struct submission *submission,
                       double fair_share, int64_t eligible_time);
int64_t priority_of_job(const struct core *core, const struct job *job); /* Its merit. */
int64_t priority_bonus(const struct core *core, const struct submission *submission,
                       const struct lane *lane, const struct outline *outline);

/* The part of the bonus that is known while a job stands in no line. */
int64_t priority_queue_bonus(const struct core *core, const struct submission *submission,
                             const struct queue *queue);

/* As users see it: at least 1, since 0 means that a job is held. */
uint32_t priority_shown(int64_t priority);

/* For a job that stands in line. */
PriorityFactors priority_factors(const struct core *core, const struct job *job,
                                 const struct shape *shape);

/* Before any job is restored. */
void priorities_begin(struct core *core, int64_t now);

/* When priorities_tick() has to be called next. It may do useful work sooner. */
int64_t priorities_due(const struct core *core);
void priorities_tick(struct core *core);
