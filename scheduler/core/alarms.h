/* What happens to jobs by the clock alone. */
#pragma once

#include "scheduler/core/model.h"

int alarms_compare(const void *left, const void *right);

/* A time of 0 clears it. */
void job_set_alarm(struct core *core, struct job *job, int64_t time);

/* Rings those that are due, though not so many as to hold up an event. */
void alarms_ring(struct core *core);
