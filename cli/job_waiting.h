/* What a job waits for before it stands in line, and when it may start. Instants are 0 if there is
 * none. */
#pragma once

#include <stdbool.h>

#include "common/wire/job.pb-c.h"

/* Of one of the request's dependencies: UNMET, MET or NEVER. One whose delay has yet to pass is
 * unmet. */
DependencyMark job_dependency_progress(const JobInfo *job, size_t index, int64_t now);

/* Whether its dependencies keep it waiting, or did so until it ended. */
bool job_has_open_dependencies(const JobInfo *job, int64_t now);

/* Whether the scheduler cancelled it, because they could no longer be met. */
bool job_died_with_dependency(const JobInfo *job);

/* The end of its --begin or of a dependency's delay, if it waits and that is still to come. */
int64_t job_deferral_ms(const JobInfo *job, int64_t now);

/* When it first stood in line, or else its deferral. */
int64_t job_eligible_ms(const JobInfo *job, int64_t now);

/* The scheduler's estimate, or else its deferral. */
int64_t job_expected_start_ms(const JobInfo *job, int64_t now);
