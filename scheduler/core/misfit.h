/* Whether a request would fit on its nodes if they were idle, and if not, why. */
#pragma once

#include "scheduler/core/lane.h"

/* The filter may be NULL. */
int check_fit(const struct core *core, const struct filter *filter, const struct lane *lane,
              const struct demand *demand, struct error *err);
