/* How sacct writes what a job or a step has used. */
#pragma once

#include "cli/table.h"

const char *cell_cpu_time(struct cell *cell, int64_t ms);         /* "01:02.345" or "1-00:00:00" */
const char *cell_peak_memory(struct cell *cell, uint64_t bytes);  /* "1024K", or NULL for 0. */
const char *cell_disk_traffic(struct cell *cell, uint64_t bytes); /* "1.50M" or "0" */
