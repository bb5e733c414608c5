#pragma once

#include "scheduler/core/model.h"

/* Starts every waiting job that can start now. Ends each event that may have made room or split an
 * array.
 *
 * Jobs are taken by the rank of their partition, and then by age. One that does not fit keeps the
 * nodes that it could use from later jobs, so that it never starves; but not from jobs that it may
 * displace, and not while it waits for a node that is down or for jobs of a higher rank.
 *
 * A frozen job thaws once its CPUs are free on all its nodes. Until then only jobs of a higher
 * rank may have them. */
void dispatch(struct core *core, int64_t now);
