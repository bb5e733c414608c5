/* What came of a replay. Work is in CPU-seconds. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/error.h"

/* Of some jobs that have ended. A job's wait is all of its time in the system but its run time. */
struct waits {
    GArray *ms; /* int64_t */
    double work;
    double slowdowns; /* Their sum. */
};

/* CPU time that went into something else than work that was kept. */
struct losses {
    double discarded; /* Had to be done again. */
    double dumping, restoring;
    double held_up; /* By jobs that waited for the memory of guests that were being dumped. */
    unsigned displacements;
    unsigned restarts; /* From the top. */
    int64_t away_ms;   /* That displaced guests then stood in the queue, in all. */
};

struct figures {
    struct waits owners, guests;
    struct losses losses;
    unsigned demoted; /* Owners' jobs that their own partitions refused, and that ran as guests. */
    double demoted_work;
    unsigned refused;
    double refused_work;
    struct error first_refusal;
    /* From the first arrival to the last: */
    double capacity, kept_work;
    int64_t makespan_ms; /* From the first arrival to the last end. */
};

struct figures figures_new(void);
void figures_clear(struct figures *figures);

void waits_add(struct waits *waits, int64_t wait_ms, int64_t run_ms, uint32_t cpus);

/* These give NAN where there is nothing to divide by. */
double waits_mean_s(const struct waits *waits);
double waits_quantile_s(const struct waits *waits, double quantile);
double waits_mean_slowdown(const struct waits *waits);
double losses_mean_return_s(const struct losses *losses);
double figures_utilisation(const struct figures *figures);

/* What guests lost. Time held up is not part of it. */
double losses_total(const struct losses *losses);

static inline double work_of(uint32_t cpus, int64_t ms)
{
    return (double)cpus * (double)ms / 1000;
}
