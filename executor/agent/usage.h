/* What the processes of a job use now, by /proc. */
#pragma once

#include <sys/types.h>

#include "common/wire/step.pb-c.h"

struct census;

struct census *census_take(void);
void census_free(struct census *census);

/* Appends a TaskUsage, which is returned, for a process and all beneath it. */
TaskUsage *census_report(const struct census *census, pid_t root, Survey *survey);
