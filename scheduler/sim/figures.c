#include "scheduler/sim/figures.h"

#include <math.h>
#include <stdbool.h>

enum {
    SLOWDOWN_BOUND_MS = 10 * 1000
};

struct figures figures_new(void)
{
    return (struct figures){
        .owners.ms = g_array_new(false, false, sizeof(int64_t)),
        .guests.ms = g_array_new(false, false, sizeof(int64_t)),
    };
}

void figures_clear(struct figures *figures)
{
    g_array_unref(figures->owners.ms);
    g_array_unref(figures->guests.ms);
}

void waits_add(struct waits *waits, int64_t wait_ms, int64_t run_ms, uint32_t cpus)
{
    g_array_append_val(waits->ms, wait_ms);
    waits->work += work_of(cpus, run_ms);
    waits->slowdowns +=
        fmax(1, (double)(wait_ms + run_ms) / (double)MAX(run_ms, SLOWDOWN_BOUND_MS));
}

static double ratio(double dividend, double divisor)
{
    return divisor > 0 ? dividend / divisor : NAN;
}

double waits_mean_s(const struct waits *waits)
{
    double sum_ms = 0;
    for (unsigned i = 0; i < waits->ms->len; i++)
        sum_ms += (double)g_array_index(waits->ms, int64_t, i);
    return ratio(sum_ms / 1000, waits->ms->len);
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

double waits_quantile_s(const struct waits *waits, double quantile)
{
    if (waits->ms->len == 0)
        return NAN;
    g_autoptr(GArray) sorted = g_array_copy(waits->ms);
    g_array_sort(sorted, ascending);
    unsigned rank = (unsigned)ceil(quantile * sorted->len);
    return (double)g_array_index(sorted, int64_t, MAX(rank, 1) - 1) / 1000;
}

double waits_mean_slowdown(const struct waits *waits)
{
    return ratio(waits->slowdowns, waits->ms->len);
}

double losses_mean_return_s(const struct losses *losses)
{
    return ratio((double)losses->away_ms / 1000, losses->displacements);
}

double figures_utilisation(const struct figures *figures)
{
    return ratio(figures->kept_work, figures->capacity);
}

double losses_total(const struct losses *losses)
{
    return losses->discarded + losses->dumping + losses->restoring;
}
