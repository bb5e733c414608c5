#include "scheduler/core/sparing.h"

#include "common/memory.h"
#include "scheduler/core/job.h"

/* Budgets count the offers that are looked at, each in some tens of nanoseconds. */
enum {
    FEW_SUSPECTS = 12,
    BUDGET_FOR_FEW = 64 << FEW_SUSPECTS, /* All their subsets, if each has 32 nodes. */
    MOST_SUSPECTS = 64,
    BUDGET_FOR_MANY = 500,
};

/* Whether the job fits, kept up to date as suspects are taken and spared. */
struct trial {
    const struct demand *demand;
    GArray *offers;
    struct tally tally;
    uint64_t effort;
};

struct search {
    struct trial trial;
    struct suspect **suspects;
    unsigned count;
    uint64_t budget;
    uint64_t best_cost;
    bool best[MOST_SUSPECTS]; /* Which are taken. */
};

static struct trial trial_new(const struct lineup *lineup)
{
    struct trial trial = { lineup->demand, lineup_offers(lineup), tally_new(lineup->demand), 0 };
    for (unsigned i = 0; i < trial.offers->len; i++)
        tally_count(&trial.tally, &g_array_index(trial.offers, struct offer, i), 1);
    return trial;
}

static void trial_clear(struct trial *trial)
{
    g_array_unref(trial->offers);
    tally_clear(&trial->tally);
}

static bool trial_fits(struct trial *trial)
{
    if (!trial->demand->parked)
        return tally_nodes(&trial->tally) > 0;
    trial->effort += trial->offers->len;
    return can_place(trial->demand, trial->offers);
}

static void trial_flip(struct trial *trial, struct suspect *suspect)
{
    suspect->taken = !suspect->taken;
    for (const struct stake *stake = suspect->stakes; stake; stake = stake->next) {
        struct offer *offer = &g_array_index(trial->offers, struct offer, stake->offer);
        tally_count(&trial->tally, offer, -1);
        offer->room = suspect->taken ? room_add(offer->room, stake->room)
                                     : room_subtract(offer->room, stake->room);
        tally_count(&trial->tally, offer, 1);
        trial->effort++;
    }
}

static int dearest_first(const void *left, const void *right)
{
    const struct suspect *a = *(struct suspect *const *)left, *b = *(struct suspect *const *)right;
    return (a->cost < b->cost) - (a->cost > b->cost) ?: job_compare(a->job, b->job);
}

GPtrArray *taken_suspects(const struct lineup *lineup)
{
    GPtrArray *taken = g_ptr_array_new();
    for (size_t i = 0; i < lineup->suspect_count; i++)
        if (lineup->suspects[i].taken)
            g_ptr_array_add(taken, &lineup->suspects[i]);
    g_ptr_array_sort(taken, dearest_first);
    return taken;
}

bool spare_needless(struct lineup *lineup)
{
    cleanup_with(trial_clear) struct trial trial = trial_new(lineup);
    if (!trial_fits(&trial))
        return false;
    g_autoptr(GPtrArray) taken = taken_suspects(lineup);
    for (unsigned i = 0; i < taken->len; i++) {
        trial_flip(&trial, taken->pdata[i]);
        if (!trial_fits(&trial))
            trial_flip(&trial, taken->pdata[i]);
    }
    return true;
}

/* Decides on the suspects from `next` on, which are all taken so far, and with which the job fits.
 * Sparing is tried first, so a set comes after all its subsets: wherever the budget ends, the best
 * one has no needless member. */
// NOLINTNEXTLINE(misc-no-recursion)
static void decide(struct search *search, unsigned next, uint64_t cost)
{
    for (; next < search->count && cost < search->best_cost; next++) {
        if (search->trial.effort > search->budget)
            return;
        struct suspect *suspect = search->suspects[next];
        trial_flip(&search->trial, suspect);
        if (trial_fits(&search->trial))
            decide(search, next + 1, cost);
        trial_flip(&search->trial, suspect);
        cost += suspect->cost;
    }
    if (cost >= search->best_cost)
        return;
    search->best_cost = cost;
    for (unsigned i = 0; i < search->count; i++)
        search->best[i] = search->suspects[i]->taken;
}

static bool is_in_the_way(const struct lineup *lineup, const struct suspect *suspect)
{
    for (const struct stake *stake = suspect->stakes; stake; stake = stake->next)
        if (lineup->demand->parked ||
            offer_is_of_use(lineup->demand,
                            &g_array_index(lineup->cleared, struct offer, stake->offer)))
            return true;
    return false;
}

void seek_cheaper(struct lineup *lineup)
{
    struct suspect *suspects[MOST_SUSPECTS];
    struct search search = { .suspects = suspects };
    for (size_t i = 0; i < lineup->suspect_count; i++)
        search.best_cost += lineup->suspects[i].taken ? lineup->suspects[i].cost : 0;
    for (size_t i = 0; i < lineup->suspect_count; i++) {
        struct suspect *suspect = &lineup->suspects[i];
        if (!suspect->taken &&
            (suspect->cost >= search.best_cost || !is_in_the_way(lineup, suspect)))
            continue;
        if (search.count == MOST_SUSPECTS)
            return;
        suspects[search.count++] = suspect;
    }
    qsort(suspects, search.count, sizeof(struct suspect *), dearest_first);
    for (unsigned i = 0; i < search.count; i++) {
        search.best[i] = suspects[i]->taken;
        suspects[i]->taken = true;
    }
    search.budget = search.count <= FEW_SUSPECTS ? BUDGET_FOR_FEW : BUDGET_FOR_MANY;
    search.trial = trial_new(lineup);
    if (trial_fits(&search.trial))
        decide(&search, 0, 0);
    trial_clear(&search.trial);
    for (unsigned i = 0; i < search.count; i++)
        suspects[i]->taken = search.best[i];
}
