#include "scheduler/core/start.h"

#include "scheduler/core/booking.h"
#include "scheduler/core/job.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/shortlist.h"
#include "scheduler/core/submission.h"
#include "scheduler/core/thrift.h"
#include "scheduler/core/victims.h"

struct bid {
    struct core *core;
    struct job *job;
    struct sight sight;
    struct demand demand;
};

/* What the job would give up of the node now. */
static struct room room_on(const struct job *job, const struct node *node)
{
    if (!g_hash_table_contains(node->attempts, job))
        return (struct room){ 0 };
    return job_yield_of(job, job_room_of(job, job->status->shares[job_share_on(job, node)], node));
}

/* Whether the slots fit if this victim gives up only its CPUs, and the later ones leave. */
static bool may_stay(const struct demand *demand, const GPtrArray *victims, unsigned index,
                     const GArray *slots)
{
    for (unsigned i = 0; i < slots->len; i++) {
        const struct slot *slot = &g_array_index(slots, struct slot, i);
        struct room room = slot->node->free;
        room.cpus += room_on(victims->pdata[index], slot->node).cpus;
        for (unsigned later = index + 1; later < victims->len; later++)
            room = room_add(room, room_on(victims->pdata[later], slot->node));
        if (!room_holds(demand_view(demand, slot->node, room), slot->room))
            return false;
    }
    return true;
}

static void make_way(const struct bid *bid, const GPtrArray *victims, const GArray *slots)
{
    for (unsigned i = 0; victims && i < victims->len; i++) {
        struct job *victim = victims->pdata[i];
        if (job_gets_suspended(victim) ||
            (job_gets_frozen(victim) && may_stay(&bid->demand, victims, i, slots)))
            job_freeze(bid->core, bid->core->now, victim);
        else
            job_displace(bid->core, bid->core->now, victim);
    }
}

/* Lowers *end to the start of the first booking that would miss this much of the node. */
static void end_before_bookings(const struct sight *sight, const struct node *node,
                                struct room taken, int64_t *end)
{
    for (unsigned i = 0; i < node->claims->len; i++) {
        const struct claim *claim = &g_array_index(node->claims, struct claim, i);
        if (!booking_binds(sight->core, claim->booking, sight->lane->queue, sight->turn) ||
            room_holds(claim->spare, taken))
            continue;
        *end = MIN(*end, claim->booking->start);
        /* One that waits for a job without a limit may be due at any moment. */
        if (!start_is_known(sight->core, claim->booking->start))
            *end = MIN(*end, sight->until);
    }
}

/* How long the job may stay in these slots, or 0 if its quota has no room for them. */
static int64_t latest_end(const struct bid *bid, const GArray *slots)
{
    const struct node *quota = bid->demand.queue->quota;
    int64_t end = NEVER;
    struct room totals = { 0 };
    for (unsigned i = 0; i < slots->len && (quota || bid->demand.request->time_min_s); i++) {
        const struct slot *slot = &g_array_index(slots, struct slot, i);
        struct room taken = demand_take(&bid->demand, slot->node, slot->offered, slot->room);
        quota_count_share(&totals, slot->node, taken);
        end_before_bookings(&bid->sight, slot->node, taken, &end);
    }
    if (quota)
        end_before_bookings(&bid->sight, quota, totals, &end);
    return !quota || room_holds(quota->free, totals) ? end : 0;
}

static uint32_t limit_ending_by(uint32_t limit_s, int64_t now, int64_t end)
{
    int64_t seconds = MAX((end - now) / 1000, 1);
    return seconds < (limit_s ?: NO_TIME_LIMIT) ? (uint32_t)seconds : limit_s;
}

/* Takes the slots, which may be NULL. So may the victims. */
static bool launch(const struct bid *bid, GArray *slots_or_null, const GPtrArray *victims)
{
    struct core *core = bid->core;
    g_autoptr(GArray) slots = slots_or_null;
    int64_t end = slots ? latest_end(bid, slots) : 0;
    if (end < bid->sight.until)
        return false;
    struct demand demand = bid->demand;
    if (demand.request->time_min_s)
        demand.time_limit_s = limit_ending_by(demand.time_limit_s, core->now, end);
    make_way(bid, victims, slots);
    job_launch(core, core->now, bid->job, &demand, slots);
    views_refresh(core);
    return true;
}

/* A job that takes a range of nodes may be over its quota with the most. */
static bool start_on_free(const struct bid *bid)
{
    if (launch(bid, shortlist_place(&bid->sight, &bid->demand), NULL))
        return true;
    struct bid modest = *bid;
    modest.demand = demand_modest(&bid->demand);
    return bid->demand.queue->quota && modest.demand.max_nodes < bid->demand.max_nodes &&
           launch(&modest, shortlist_place(&modest.sight, &modest.demand), NULL);
}

enum start {
    NOT_STARTED,
    STARTED,
    STARTED_AND_FREED_OTHER_NODES,
};

static enum start start_among(const struct bid *bid, const GArray *offers, bool displaces)
{
    GArray *slots = place(&bid->demand, offers);
    g_autoptr(GPtrArray) victims =
        !slots && displaces
            ? choose_victims(bid->core, bid->core->now, &bid->demand, offers, &slots)
            : NULL;
    if (!launch(bid, slots, victims))
        return NOT_STARTED;
    for (unsigned i = 0; victims && i < victims->len; i++)
        if (((struct job *)victims->pdata[i])->status->n_shares > 1)
            return STARTED_AND_FREED_OTHER_NODES;
    return STARTED;
}

static size_t tasks_to_start(const struct job *array)
{
    uint32_t throttle = array->submission->record->request->array_throttle;
    size_t count = array->tasks.count > 1 ? SIZE_MAX >> 32 : task_set_size(&array->tasks);
    return throttle ? MIN(count, throttle - array->submission->launched) : count;
}

/* Starts tasks of an array on one node each, where they would go if placed one by one, but without
 * a look at every node for each. Returns whether any started. */
static bool start_tasks(const struct bid *bid, bool displaces)
{
    const struct demand *demand = &bid->demand;
    struct core *core = bid->core;
    struct job *array = bid->job;
    uint32_t units = demand_even_units(demand, 1);
    g_autoptr(GArray) offers = (displaces ? shortlist_for_claimant : shortlist_for_tasks)(
        &bid->sight, demand, tasks_to_start(array));
    g_autoptr(GTree) best_first = g_tree_new(offer_compare);
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer *offer = &g_array_index(offers, struct offer, i);
        if (displaces)
            price_offer(core, core->now, demand, units, offer);
        /* A task that may spread over nodes that nobody owns would rather do that. */
        if (displaces ? offer->reluctance < UINT64_MAX
                      : !offer->last_resort || demand->max_nodes == 1)
            g_tree_insert(best_first, offer, offer);
    }

    bool any = false;
    unsigned filled = 0;
    g_autoptr(GArray) one = g_array_new(false, false, sizeof(struct offer));
    while (g_tree_nnodes(best_first) && array->tasks.count &&
           !submission_is_throttled(array->submission)) {
        struct offer *offer = g_tree_node_value(g_tree_node_first(best_first));
        g_tree_remove(best_first, offer);
        g_array_append_val(g_array_set_size(one, 0), *offer);
        enum start start = start_among(bid, one, displaces);
        /* Each node that fills up makes its owner's others a little less safe. */
        if (start == NOT_STARTED && any && offer->last_resort && ++filled > offers->len / 16)
            break;
        if (start == NOT_STARTED)
            continue;
        any = true;
        if (start == STARTED_AND_FREED_OTHER_NODES)
            break;
        shortlist_renew(&bid->sight, offer);
        if (displaces)
            price_offer(core, core->now, demand, units, offer);
        g_tree_insert(best_first, offer, offer);
    }
    return any;
}

static bool start_within_limit(const struct bid *bid)
{
    const struct demand *demand = &bid->demand;
    bool is_array = bid->job->tasks.count, is_narrow = demand->max_nodes == 1;
    struct bid peaceful = *bid;
    peaceful.sight.view = bid->core->free;
    if (is_array && (is_narrow || (demand->units && demand->min_nodes == 1)) &&
        start_tasks(&peaceful, false))
        return true;
    if (!(is_array && is_narrow) && sight_may_fit(&peaceful.sight, NULL, 0) &&
        start_on_free(&peaceful))
        return true;
    if (bid->sight.view == bid->core->free)
        return false;
    if (is_array && is_narrow)
        return start_tasks(bid, true);
    g_autoptr(GArray) offers = shortlist_for_claimant(&bid->sight, demand, 1);
    return start_among(bid, offers, true) != NOT_STARTED;
}

/* Placement may overlook what a plan has found, and a head must not wait beside its own nodes. */
static bool start_as_booked(struct bid bid)
{
    const struct queue *queue = bid.demand.queue;
    if (queue->head != bid.job || !queue->booking || queue->booking->start > bid.core->now)
        return false;
    struct lane booked = *bid.sight.lane;
    booked.nodes = node_set_new(bid.core->node_count);
    autofree uint64_t *words = booked.nodes.words;
    const GArray *holdings = queue->booking->holdings;
    booked.node_count = holdings->len - (queue->quota != NULL);
    for (unsigned i = 0; i < booked.node_count; i++)
        node_set_add(&booked.nodes, g_array_index(holdings, struct holding, i).node->index);
    bid.sight.lane = &booked;
    return sight_may_fit(&bid.sight, NULL, 0) && start_within_limit(&bid);
}

bool start_job(struct core *core, struct job *job, const struct sight *sight,
               const struct demand *demand)
{
    struct bid bid = { core, job, *sight, *demand };
    const JobRequest *request = demand->request;
    if (demand->queue->quota)
        bid.demand.max_nodes = quota_most_nodes(demand, sight_room(sight, demand->queue->quota));
    if (request->has_deadline)
        bid.demand.time_limit_s =
            limit_ending_by(demand->time_limit_s, core->now, request->deadline);
    if (request->time_min_s && !demand->parked) {
        struct bid whole = bid;
        int64_t limit_ms = (int64_t)bid.demand.time_limit_s * 1000;
        sight_last_until(&whole.sight, limit_ms ? core->now + limit_ms : NEVER);
        if (start_within_limit(&whole))
            return true;
    }
    if (start_within_limit(&bid) || start_as_booked(bid))
        return true;
    cleanup_with(thrift_clear) struct thrift thrift = { .core = core, .whole = sight->lane };
    bid.sight.lane = &thrift.lane;
    while (thrift_next(&thrift))
        if (sight_may_fit(&bid.sight, NULL, 0) && start_within_limit(&bid))
            return true;
    return false;
}
