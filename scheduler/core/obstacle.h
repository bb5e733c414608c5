#pragma once

#include "scheduler/core/sight.h"

/* The sight is of the queue's reach, and respects no booking. The caller frees the result. */
Obstacle *obstacle_for(const struct sight *sight, const struct demand *demand);

/* Whether the job could start now, and end then, without delaying a booking ahead of it. */
bool fits_until(const struct sight *sight, const struct demand *demand, int64_t until);
