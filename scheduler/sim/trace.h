/* A workload in the Standard Workload Format of the Parallel Workloads Archive. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/error.h"

struct trace_job {
    int64_t id;
    int64_t submit_ms;
    int64_t run_ms; /* Cut to the limit. */
    uint32_t limit_s;
    uint32_t cpus;
    uint32_t asked_kib, used_kib; /* Memory for each CPU. 0: unknown. */
    int32_t user, group;          /* -1: unknown. */
};

/* Why a job cannot be replayed. It counts under the first that applies. */
enum flaw {
    FLAW_NO_SUBMIT_TIME,
    FLAW_NO_RUN_TIME,
    FLAW_NO_TIME_LIMIT,
    FLAW_NO_SIZE,
    FLAW_COUNT,
};

struct trace {
    GArray *jobs; /* The usable struct trace_jobs, by submit time and then by id. */
    unsigned flawed[FLAW_COUNT];
    uint64_t cpus; /* The header's MaxProcs, or 0. */
};

/* Reads a plain or compressed file, or stdin for "-". Fails if a line is malformed or no job is
 * usable. The caller clears the trace, after a failure too. */
int trace_read(const char *path, struct trace *trace, struct error *err);
void trace_clear(struct trace *trace);

const char *flaw_name(enum flaw flaw); /* "no run time" */
