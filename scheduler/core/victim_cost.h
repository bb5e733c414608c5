/* What it costs to displace a job. */
#pragma once

#include "scheduler/core/model.h"

/* In milliseconds of CPU time, for a tenant on all its nodes. The cost of several is the sum. It is
 * never 0, so a cheapest set has no needless member, and a million can be added without overflow.
 */
uint64_t victim_cost(const struct job *job, int64_t now);
