/* Which of a job's nodes a step's options allow, and how many of them they ask for. */
#pragma once

#include "common/error.h"
#include "executor/steps/placement.h"

/* `rooms` has space for all of the job's shares. Gives *count of them their share, job_tasks and
 * is_required. Fails if the options name nodes, or a number of them, that the job does not have. */
int demand_read(const StepRequest *request, const JobStatus *job, struct demand *demand,
                struct room *rooms, size_t *count, struct error *err);
