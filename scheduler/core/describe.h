/* What commands are told about a job. */
#pragma once

#include "scheduler/core/line.h"

/* Its record and status, and the totals of its request. */
JobInfo describe_request(const struct core *core, const struct job *job);

/* For a job that stands in line: the shape that it is described by, which is one where it is the
 * head if there is such. Otherwise NULL. */
struct shape *described_shape(const struct job *job);
