#include "scheduler/core/lineup.h"

#include "common/memory.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/victim_cost.h"
#include "scheduler/core/victims.h"

static GArray *copy_offers(const struct offer *offers, unsigned count)
{
    return g_array_append_vals(g_array_sized_new(false, false, sizeof *offers, count), offers,
                               count);
}

/* `wide` has the suspects so far that have several nodes, by job. */
static struct suspect *suspect_for(struct lineup *lineup, GHashTable *wide, struct job *job,
                                   int64_t now)
{
    bool is_wide = job->status->n_shares > 1;
    struct suspect *suspect = is_wide ? g_hash_table_lookup(wide, job) : NULL;
    if (suspect)
        return suspect;
    suspect = &lineup->suspects[lineup->suspect_count++];
    *suspect = (struct suspect){ .job = job, .cost = victim_cost(job, now) };
    if (is_wide)
        g_hash_table_insert(wide, job, suspect);
    return suspect;
}

struct lineup lineup_new(const struct core *core, int64_t now, const struct demand *demand,
                         const struct offer *offers, unsigned offer_count)
{
    size_t tenants = 0, count = 0;
    for (unsigned i = 0; i < offer_count; i++)
        tenants += offers[i].node->tenants->len;
    struct lineup lineup = {
        .demand = demand,
        .offers = offers,
        .offer_count = offer_count,
        .cleared = copy_offers(offers, offer_count),
        .suspects = g_new(struct suspect, tenants + 1),
        .stakes = g_new(struct stake, tenants + 1),
        .first_stake = g_new0(size_t, offer_count + 1),
    };
    g_autoptr(GHashTable) wide = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < offer_count; i++) {
        struct offer *offer = &g_array_index(lineup.cleared, struct offer, i);
        for (unsigned t = 0; t < offer->node->tenants->len; t++) {
            struct tenant tenant = node_tenant(offer->node, t);
            if (!may_displace(core, demand->queue, tenant.job))
                continue;
            struct suspect *suspect = suspect_for(&lineup, wide, tenant.job, now);
            struct stake *stake = &lineup.stakes[count++];
            *stake = (struct stake){ suspect, suspect->stakes, i,
                                     job_yield_of(tenant.job, tenant.room) };
            suspect->stakes = stake;
            offer->room = room_add(offer->room, stake->room);
        }
        lineup.first_stake[i + 1] = count;
        lineup.most_stakes = MAX(lineup.most_stakes, count - lineup.first_stake[i]);
    }
    return lineup;
}

void lineup_clear(struct lineup *lineup)
{
    g_array_unref(lineup->cleared);
    g_free(lineup->suspects);
    g_free(lineup->stakes);
    g_free(lineup->first_stake);
}

GArray *lineup_offers(const struct lineup *lineup)
{
    GArray *offers = copy_offers(lineup->offers, lineup->offer_count);
    for (size_t i = 0; i < lineup->suspect_count; i++) {
        const struct suspect *suspect = &lineup->suspects[i];
        for (const struct stake *stake = suspect->stakes; suspect->taken && stake;
             stake = stake->next) {
            struct offer *offer = &g_array_index(offers, struct offer, stake->offer);
            offer->room = room_add(offer->room, stake->room);
        }
    }
    return offers;
}
