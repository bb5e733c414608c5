/* Starting a waiting job: on what is free, or else at the cost of jobs that it may displace. */
#pragma once

#include "scheduler/core/sight.h"

/* The sight is of the queue's reach. Returns whether it has started, or some of its tasks have. */
bool start_job(struct core *core, struct job *job, const struct sight *sight,
               const struct demand *demand);
