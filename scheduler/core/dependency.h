/* Jobs that wait for others. What has become of those is marked in the status of each job that
 * waits, so it holds when they have left memory, and across a restart. */
#pragma once

#include "scheduler/core/model.h"

/* For a submission that is not in the core yet. Refuses a job or task that never existed. */
int dependencies_check(const struct core *core, const JobRequest *request,
                       const struct submitter *submitter, struct error *err);

/* For a submission that has joined the core, anew or after a restart, and has not ended. */
void dependencies_watch(struct core *core, struct submission *submission);

/* For a submission whose record is about to change: the first undoes dependencies_watch() but for
 * its place among its namesakes, which the second gives up. */
void dependencies_unwatch(struct core *core, struct submission *submission);
void dependencies_leave_name(struct core *core, struct submission *submission);

/* Meets its singleton dependency, if it has no older namesake. Accepts NULL. */
void release_if_first_of_name(struct core *core, struct submission *submission);

/* Refuses a request with which the submission of this id would wait for itself. */
int dependencies_check_cycle(const struct core *core, uint32_t id, const JobRequest *request,
                             struct error *err);

/* For a new one: marks what has happened before it came. */
void dependencies_catch_up(struct core *core, struct submission *submission,
                           const struct submitter *submitter);

/* The job has started for the first time, or has ended. */
void dependencies_hear_of(struct core *core, const struct job *job);

/* For all its dependencies together: UNMET, MET or NEVER. */
DependencyMark dependencies_verdict(const struct job *job);

/* Cancels the jobs that are to die with their dependencies, and then those that wait for these. */
void dependencies_end_doomed(struct core *core);
