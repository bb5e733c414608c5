#pragma once

#include "executor/keeper/custody.h"

/* For a job that is RUNNING. Returns when it must next be called, or 0. The limit counts the time
 * spent running, in all attempts. */
int64_t time_limit_enforce(struct custody *custody, int64_t now);
