/* Feeds a trace to the scheduler's core, on a clock that jumps from one event to the next. */
#pragma once

#include "scheduler/sim/figures.h"
#include "scheduler/sim/machines.h"
#include "scheduler/sim/trace.h"

struct scenario {
    const struct site *site;
    bool is_pool;       /* Jobs ask for CPUs of its one node, and for no memory. */
    GHashTable *owners; /* As owners_read() makes it, or NULL. */
    struct costs costs;
};

/* Runs until every job has ended, and adds to the figures. Fails if the site accepts a job that it
 * never starts. */
int replay_trace(const struct trace *trace, const struct scenario *scenario,
                 struct figures *figures, struct error *err);
