/* Why a request for GPUs or other countable resources could never be met. */
#pragma once

#include "scheduler/core/placement.h"

/* Passes a request that demand_of() can take, if its counts of tasks are within bounds. */
int gres_check_request(const JobRequest *request, struct error *err);

/* The offers are whole nodes. Returns 0 unless these resources alone rule the demand out. */
int gres_explain_misfit(const struct demand *demand, const GArray *offers, struct error *err);
