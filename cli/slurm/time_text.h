/* Instants in listings, as SLURM_TIME_FORMAT asks: "standard", "relative", or for strftime(). */
#pragma once

#include "cli/table.h"

/* The instant, or `otherwise` for 0. */
const char *cell_instant(struct cell *cell, int64_t unix_ms, const char *otherwise);
