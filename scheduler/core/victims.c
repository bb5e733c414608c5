#include "scheduler/core/victims.h"

#include "common/job_state.h"
#include "common/memory.h"
#include "scheduler/core/cover.h"
#include "scheduler/core/job.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/sparing.h"

enum {
    /* Steps of the search on one crowded node: to compare it with others, and once it is chosen. */
    PRICING_BUDGET = 30,
    CLEARING_BUDGET = 500,
    /* A job that takes more nodes has the price of every node worked out in full. */
    MOST_RIVALS = 32,
};

int64_t exempt_until(const struct core *core, const struct job *tenant)
{
    const JobStatus *status = tenant->status;
    if (!partition_exempts(core->site, tenant->queue->partition) ||
        status->state != JOB_STATE__RUNNING)
        return 0;
    return status->attempt_start - status->run_ms + (int64_t)core->site->preempt_exempt_s * 1000;
}

bool may_displace(const struct core *core, const struct queue *claimant, const struct job *tenant)
{
    /* A job that cannot be told to leave would go on using its other nodes. */
    return tenant->queue && queue_displaces(core, claimant, tenant->queue) &&
           !job_is_out_of_reach(core, tenant) && exempt_until(core, tenant) <= core->now &&
           !(tenant->status->state == JOB_STATE__FROZEN && job_gets_suspended(tenant));
}

/* Sets out the suspects on an offer that are not taken, and lowers `need` to what they must make up
 * for. Returns how many they are. */
static size_t list_items(const struct lineup *lineup, unsigned index, struct room *need,
                         struct cover_item *items)
{
    const struct offer *offer = &lineup->offers[index];
    const struct demand *demand = lineup->demand;
    struct room room = offer->room;
    size_t count = 0;
    for (size_t i = lineup->first_stake[index]; i < lineup->first_stake[index + 1]; i++) {
        const struct stake *stake = &lineup->stakes[i];
        if (stake->suspect->taken) {
            room = room_add(room, stake->room);
            continue;
        }
        struct cover_item *item = &items[count++];
        /* Without a wish for GPUs and the like, the view differs only in what is not needed. */
        item->size =
            demand->wants.count ? demand_view(demand, offer->node, stake->room) : stake->room;
        item->cost = stake->suspect->cost;
        item->owner = stake->suspect;
    }
    *need = room_subtract(*need, demand_view(demand, offer->node, room));
    return count;
}

static bool holds_when_cleared(const struct lineup *lineup, unsigned index, uint32_t units,
                               struct tally *scratch)
{
    const struct demand *demand = lineup->demand;
    const struct offer *cleared = &g_array_index(lineup->cleared, struct offer, index);
    if (demand->parked)
        return demand->parked->n_shares > 1 || offer_is_of_use(demand, cleared);
    return tally_count(scratch, cleared, 1) >= units;
}

/* Keeps `prices` the lowest, in rising order. The new one must be lower than the last. */
static void insert_price(uint64_t *prices, unsigned count, uint64_t price)
{
    unsigned i = count - 1;
    for (; i > 0 && prices[i - 1] > price; i--)
        prices[i] = prices[i - 1];
    prices[i] = price;
}

/* Makes each cleared offer's reluctance the price of the victims that the units would take there.
 * It is NO_COVER where they do not fit, and may be where `wanted` earlier offers are as cheap. */
static void price_cleared(struct lineup *lineup, uint32_t units, uint32_t wanted, unsigned budget)
{
    const struct demand *demand = lineup->demand;
    autofree struct cover_item *items = xcalloc(lineup->most_stakes, sizeof *items);
    cleanup_with(tally_clear) struct tally scratch = tally_new(demand);
    uint64_t lowest[MOST_RIVALS];
    for (unsigned i = 0; i < MOST_RIVALS; i++)
        lowest[i] = NO_COVER;
    bool prunes = wanted <= MOST_RIVALS;
    for (unsigned i = 0; i < lineup->offer_count; i++) {
        struct offer *offer = &g_array_index(lineup->cleared, struct offer, i);
        offer->reluctance = NO_COVER;
        if (!holds_when_cleared(lineup, i, units, &scratch))
            continue;
        struct room lack = demand->parked ? share_size(demand->parked->shares[0], offer->node)
                                          : demand_room(demand, offer->node, units);
        size_t count = list_items(lineup, i, &lack, items);
        offer->reluctance =
            cover_shortfall(items, count, lack, prunes ? lowest[wanted - 1] : NO_COVER, budget);
        if (prunes && offer->reluctance != NO_COVER)
            insert_price(lowest, wanted, offer->reluctance);
    }
}

void price_offer(const struct core *core, int64_t now, const struct demand *demand, uint32_t units,
                 struct offer *offer)
{
    cleanup_with(lineup_clear) struct lineup lineup = lineup_new(core, now, demand, offer, 1);
    price_cleared(&lineup, units, 1, PRICING_BUDGET);
    offer->last_resort = false;
    offer->reluctance = g_array_index(lineup.cleared, struct offer, 0).reluctance;
}

/* Where the job goes if all may be displaced, preferring the nodes that are cheapest to clear. */
static GArray *place_on_cheapest(struct lineup *lineup)
{
    const struct demand *demand = lineup->demand;
    for (unsigned i = 0; i < lineup->offer_count; i++)
        g_array_index(lineup->cleared, struct offer, i).last_resort = false;
    g_autoptr(GArray) proof = place(demand, lineup->cleared);
    if (!proof || proof->len == lineup->offer_count)
        return g_steal_pointer(&proof);
    price_cleared(lineup, demand_even_units(demand, proof->len), proof->len, PRICING_BUDGET);
    return place(demand, lineup->cleared) ?: g_steal_pointer(&proof);
}

/* Takes, node by node, the cheapest suspects that make room for the slots. */
static void clear_slots(struct lineup *lineup, const GArray *slots)
{
    g_autoptr(GHashTable) by_node = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < slots->len; i++) {
        struct slot *slot = &g_array_index(slots, struct slot, i);
        g_hash_table_insert(by_node, (void *)slot->node, slot);
    }
    autofree struct cover_item *items = xcalloc(lineup->most_stakes, sizeof *items);
    unsigned budget = MAX(CLEARING_BUDGET / MAX(slots->len, 1), PRICING_BUDGET);
    for (unsigned i = 0; i < lineup->offer_count; i++) {
        const struct slot *slot = g_hash_table_lookup(by_node, lineup->offers[i].node);
        if (!slot)
            continue;
        struct room lack = slot->room;
        size_t count = list_items(lineup, i, &lack, items);
        if (cover_shortfall(items, count, lack, NO_COVER, budget) == NO_COVER)
            continue;
        for (size_t k = 0; k < count; k++)
            ((struct suspect *)items[k].owner)->taken = items[k].chosen;
    }
}

/* Returns false if the job does not fit even without all suspects. */
static bool take_cheapest(struct lineup *lineup)
{
    g_autoptr(GArray) slots = place_on_cheapest(lineup);
    if (!slots)
        return false;
    clear_slots(lineup, slots);
    /* Placement may ask for more than the slots show, as for GPU memory to pass through. */
    bool slots_suffice = spare_needless(lineup);
    if (!slots_suffice) {
        for (size_t i = 0; i < lineup->suspect_count; i++)
            lineup->suspects[i].taken = true;
        if (!spare_needless(lineup))
            return false;
    }
    /* For a new job on one node, the cheapest cover of any node is all there is to find. */
    if (!slots_suffice || lineup->demand->parked || lineup->demand->max_nodes > 1)
        seek_cheaper(lineup);
    return true;
}

GPtrArray *choose_victims(const struct core *core, int64_t now, const struct demand *demand,
                          const GArray *offers, GArray **slots)
{
    struct demand modest = demand_modest(demand);
    cleanup_with(lineup_clear) struct lineup lineup =
        lineup_new(core, now, &modest, (const struct offer *)offers->data, offers->len);
    if (!lineup.suspect_count || !take_cheapest(&lineup))
        return NULL;

    g_autoptr(GArray) vacated = lineup_offers(&lineup);
    *slots = place(&modest, vacated);
    GPtrArray *victims = taken_suspects(&lineup);
    for (unsigned i = 0; i < victims->len; i++)
        victims->pdata[i] = ((struct suspect *)victims->pdata[i])->job;
    return victims;
}
