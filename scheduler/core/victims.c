#include "scheduler/core/victims.h"

#include "common/job_state.h"
#include "common/memory.h"
#include "partitions/policy.h"
#include "scheduler/core/cover.h"
#include "scheduler/core/job.h"
#include "scheduler/core/orders.h"

/* Costs are in milliseconds of CPU time. */
enum {
    DUMP_COST_PER_MIB = 2,
    JUST_RESUMED_MS = 60 * 1000,
    JUST_RESUMED_COST = 1000 * 1000,
    COST_BITS = 44, /* In an offer's reluctance, beneath the count of victims. */
};

/* A person is waiting at its terminal. */
#define INTERACTIVE_COST (UINT64_C(1) << 36)

struct hunt {
    const struct core *core;
    int64_t now;
    const struct demand *demand;
};

/* As in Slurm, only where displacing it would cost it its work. */
static bool is_exempt(const struct core *core, const struct job *tenant)
{
    enum preempt_mode mode = tenant->queue->partition->preempt_mode;
    return (mode == PREEMPT_REQUEUE || mode == PREEMPT_CANCEL) &&
           tenant->status->state == JOB_STATE__RUNNING &&
           job_elapsed_ms(tenant->status, core->now) < (int64_t)core->site->preempt_exempt_s * 1000;
}

bool may_displace(const struct core *core, const struct partition *claimant,
                  const struct job *tenant)
{
    /* A job that cannot be told to leave would go on using its other nodes. */
    return tenant->queue && !job_is_out_of_reach(core, tenant) &&
           partition_displaces(core->site, claimant, tenant->queue->partition) &&
           !is_exempt(core, tenant) &&
           !(tenant->status->state == JOB_STATE__FROZEN && job_gets_suspended(tenant));
}

static struct room yield_of(struct tenant tenant)
{
    return job_yield_of(tenant.job, tenant.room);
}

static uint64_t displacement_cost(const struct job *job, int64_t now)
{
    const JobStatus *status = job->status;
    if (status->state == JOB_STATE__COMPLETING)
        return 0;
    if (job->submission->record->request->interactive)
        return INTERACTIVE_COST;
    struct room held = job->held;
    if (job_gets_suspended(job))
        return (uint64_t)held.cpus;
    /* One that is frozen has failed to be dumped. */
    if (!job_gets_checkpoint(job) || status->state == JOB_STATE__FROZEN)
        return 1 + (uint64_t)(held.cpus * job_elapsed_ms(status, now));
    bool just_resumed =
        status->attempt_start > status->start_time && now - status->attempt_start < JUST_RESUMED_MS;
    return (uint64_t)(held.cpus + held.memory_mib * DUMP_COST_PER_MIB) +
           (just_resumed ? JUST_RESUMED_COST : 0);
}

/* Finds the best set of a node's tenants that makes `need` fit there. Returns its price, or
 * UINT64_MAX if there is none. `victims`, unless NULL, leave anyway, and the set joins them. */
static uint64_t clear_node(const struct hunt *hunt, const struct node *node, struct room need,
                           GHashTable *victims)
{
    struct room shortfall = room_subtract(need, demand_view(hunt->demand, node, node->free));
    autofree struct cover_item *items = xcalloc(node->tenants->len, sizeof *items);
    size_t count = 0;
    for (unsigned i = 0; i < node->tenants->len; i++) {
        struct job *tenant = node_tenant(node, i).job;
        if (!may_displace(hunt->core, hunt->demand->partition, tenant))
            continue;
        struct room size = demand_view(hunt->demand, node, yield_of(node_tenant(node, i)));
        /* A tenant that is already on its way out is the first to be hurried. */
        if ((victims && g_hash_table_contains(victims, tenant)) ||
            tenant->status->state == JOB_STATE__COMPLETING) {
            shortfall = room_subtract(shortfall, size);
            if (victims)
                g_hash_table_add(victims, tenant);
        } else {
            items[count++] =
                (struct cover_item){ size, displacement_cost(tenant, hunt->now), tenant, false };
        }
    }
    if (!cover_shortfall(items, count, shortfall))
        return UINT64_MAX;

    uint64_t chosen = 0, cost = 0;
    for (size_t i = 0; i < count; i++) {
        if (!items[i].chosen)
            continue;
        chosen++;
        cost += items[i].cost;
        if (victims)
            g_hash_table_add(victims, items[i].owner);
    }
    return chosen << COST_BITS | MIN(cost, (UINT64_C(1) << COST_BITS) - 1);
}

/* The offers with the room of some tenants added: the victims', or if NULL, all that may be. */
static GArray *offers_without(const struct hunt *hunt, const GArray *offers, GHashTable *victims)
{
    GArray *enlarged = g_array_copy((GArray *)offers);
    for (unsigned i = 0; i < enlarged->len; i++) {
        struct offer *offer = &g_array_index(enlarged, struct offer, i);
        for (unsigned t = 0; t < offer->node->tenants->len; t++) {
            const struct job *tenant = node_tenant(offer->node, t).job;
            if (victims ? g_hash_table_contains(victims, tenant)
                        : may_displace(hunt->core, hunt->demand->partition, tenant))
                offer->room = room_add(offer->room, yield_of(node_tenant(offer->node, t)));
        }
    }
    return enlarged;
}

void price_offer(const struct core *core, int64_t now, const struct demand *demand, uint32_t units,
                 struct offer *offer)
{
    struct room need = demand->parked ? share_size(demand->parked->shares[0], offer->node)
                                      : demand_room(demand, offer->node, units);
    offer->last_resort = false;
    offer->reluctance = clear_node(&(struct hunt){ core, now, demand }, offer->node, need, NULL);
}

/* Where the job goes if all may be displaced, preferring the nodes that are cheapest to clear. */
static GArray *place_on_cheapest(const struct hunt *hunt, const GArray *offers)
{
    const struct demand *demand = hunt->demand;
    g_autoptr(GArray) cleared = offers_without(hunt, offers, NULL);
    for (unsigned i = 0; i < cleared->len; i++)
        g_array_index(cleared, struct offer, i).last_resort = false;
    g_autoptr(GArray) proof = place(demand, cleared);
    if (!proof)
        return NULL;
    uint32_t units = demand_even_units(demand, proof->len);
    for (unsigned i = 0; i < cleared->len; i++)
        price_offer(hunt->core, hunt->now, demand, units, &g_array_index(cleared, struct offer, i));
    return place(demand, cleared) ?: g_steal_pointer(&proof);
}

static int dearest_first(const void *left, const void *right, void *now)
{
    const struct job *a = *(struct job *const *)left, *b = *(struct job *const *)right;
    uint64_t a_cost = displacement_cost(a, *(int64_t *)now);
    uint64_t b_cost = displacement_cost(b, *(int64_t *)now);
    return a_cost != b_cost ? (a_cost < b_cost) - (a_cost > b_cost) : job_compare(a, b);
}

/* Adds the shares of a tenant to the offers of their nodes, or takes them back. */
static void move_shares(const struct job *tenant, bool vacated, GHashTable *offers_by_name,
                        struct tally *tally)
{
    for (size_t i = 0; i < tenant->status->n_shares; i++) {
        const Share *share = tenant->status->shares[i];
        struct offer *offer = g_hash_table_lookup(offers_by_name, share->node);
        if (!offer)
            continue;
        tally_count(tally, offer, -1);
        offer->room = (vacated ? room_add : room_subtract)(
            offer->room, job_yield_of(tenant, job_room_of(tenant, share, offer->node)));
        tally_count(tally, offer, 1);
    }
}

/* Spares each suspect without which the job still fits, perhaps spread in another way, and returns
 * the others. The offers have the room of all suspects, and are left with that of the others. */
static GPtrArray *spare_needless(const struct demand *demand, const GPtrArray *suspects,
                                 GArray *offers)
{
    cleanup_with(tally_clear) struct tally tally = tally_new(demand);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer *offer = &g_array_index(offers, struct offer, i);
        g_hash_table_insert(by_name, offer->node->config->name, offer);
        tally_count(&tally, offer, 1);
    }
    GPtrArray *needed = g_ptr_array_new();
    for (unsigned i = 0; i < suspects->len; i++) {
        move_shares(suspects->pdata[i], false, by_name, &tally);
        if (demand->parked ? can_place(demand, offers) : tally_nodes(&tally) > 0)
            continue;
        move_shares(suspects->pdata[i], true, by_name, &tally);
        g_ptr_array_add(needed, suspects->pdata[i]);
    }
    return needed;
}

GPtrArray *choose_victims(const struct core *core, int64_t now, const struct demand *demand,
                          const GArray *offers, GArray **slots)
{
    /* A job that takes a range of nodes displaces nobody for more than the least. */
    struct demand modest = *demand;
    if (!demand->units)
        modest.max_nodes = modest.min_nodes;
    struct hunt hunt = { .core = core, .now = now, .demand = &modest };

    g_autoptr(GHashTable) victims = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) best = place_on_cheapest(&hunt, offers);
    if (!best)
        return NULL;
    for (unsigned i = 0; i < best->len; i++) {
        const struct slot *slot = &g_array_index(best, struct slot, i);
        clear_node(&hunt, slot->node, slot->room, victims);
    }

    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, victims);
    for (void *job; g_hash_table_iter_next(&iterator, &job, NULL);)
        g_ptr_array_add(suspects, job);
    g_ptr_array_sort_with_data(suspects, dearest_first, &now);

    g_autoptr(GArray) remaining = offers_without(&hunt, offers, victims);
    GPtrArray *needed = spare_needless(&modest, suspects, remaining);
    *slots = needed->len < suspects->len ? place(&modest, remaining) : g_steal_pointer(&best);
    return needed;
}
