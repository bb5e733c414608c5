/* The figures of one or more replays of a trace, as JSON or as a table with a column for each. */
#pragma once

#include <stdbool.h>

#include "scheduler/sim/figures.h"
#include "scheduler/sim/trace.h"

struct column {
    const char *name; /* Of the policy. */
    struct figures figures;
};

struct report {
    const struct trace *trace;
    uint32_t pool_cpus; /* 0 for a site. A pool has one column. */
    struct column *columns;
    unsigned column_count;
};

void report_print_json(const struct report *report);
void report_print_table(const struct report *report);
