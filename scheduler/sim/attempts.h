/* Stands in for the executors: carries out the core's actions, lets the time pass that a job takes
 * to run, to be dumped and to be restored, and reports to the core as its nodes would. The parts of
 * a job move together, and a job on several nodes has tasks on all of them. */
#pragma once

#include "scheduler/core/core.h"
#include "scheduler/sim/figures.h"
#include "scheduler/sim/machines.h"

struct workload {
    int64_t submit_time, run_ms;
    uint32_t cpus;
    uint32_t used_kib; /* For each CPU. 0: unknown. */
    bool is_owner;
};

struct attempts;

/* Borrows all, and adds to the figures. Work after `last_arrival` is not in their kept_work. */
struct attempts *attempts_new(struct core *core, const struct site *site, const struct costs *costs,
                              int64_t last_arrival, struct figures *figures);
void attempts_free(struct attempts *attempts);

/* Makes known a job that the core has accepted. */
void attempts_expect(struct attempts *attempts, uint32_t id, struct workload workload);
unsigned attempts_unfinished(const struct attempts *attempts);

/* Hands the core no event, so that its answers to questions still go with the later actions. */
void attempts_perform(struct attempts *attempts, int64_t now, const struct action *action);

/* When there is next something to report, or INT64_MAX. It may be at once. */
int64_t attempts_next_report(const struct attempts *attempts);
void attempts_report(struct attempts *attempts, int64_t now);
