/* When waiting jobs will start, and what is in their way. Nothing here decides anything.
 *
 * Jobs are planned one after another in the order of service, each behind those before it. So a job
 * starts sooner than forecast if others end early or if it is backfilled, and later if one of a
 * higher priority comes. */
#pragma once

#include "scheduler/core/model.h"

/* For a job that is not in the core, and has only its submission, status, place and merit. */
JobInfo *forecast_newcomer(struct core *core, struct job *job);
