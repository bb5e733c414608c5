#include "scheduler/core/plan.h"

#include "scheduler/core/booking.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/thrift.h"
#include "scheduler/core/tournament.h"
#include "scheduler/core/victims.h"

/* A node's room as time goes on. */
struct outlook {
    const struct node *node;
    struct room room;
    unsigned tenant, claim; /* The next of each to end. */
    int64_t time;           /* When it has this room. */
    bool all_leave;         /* It can count on the end of every tenant. */
    unsigned offer;         /* From 1, once it has been offered. */
    uint64_t plan;          /* Which one it belongs to. */
};

struct planner {
    struct outlook *outlooks; /* By node. */
    uint64_t plans;
};

struct onlooker {
    const struct core *core;
    const struct queue *queue;
    struct turn turn;
    bool is_hopeful;
};

struct planner *planner_new(unsigned node_count)
{
    struct planner *planner = xcalloc(1, sizeof *planner);
    planner->outlooks = xcalloc(node_count, sizeof *planner->outlooks);
    return planner;
}

void planner_free(struct planner *planner)
{
    free(planner->outlooks);
    free(planner);
}

static const struct claim *claim_at(const struct node *node, unsigned index)
{
    return &g_array_index(node->claims, struct claim, index);
}

static bool is_bound_by(const struct onlooker *onlooker, const struct claim *claim)
{
    return booking_binds(onlooker->core, claim->booking, onlooker->queue, onlooker->turn);
}

static struct outlook outlook_of(const struct onlooker *onlooker, const struct node *node)
{
    struct outlook outlook = {
        .node = node,
        .room = onlooker->queue->reach->rooms[node->index],
        .time = onlooker->core->now,
        .all_leave = room_holds(onlooker->queue->prospect->rooms[node->index], node->size),
    };
    if (!node_takes_jobs(node) || !yield_to_frozen(onlooker->queue, node, &outlook.room))
        return (struct outlook){ node, .tenant = node->tenants->len, .claim = node->claims->len };
    for (unsigned i = 0; i < node->claims->len; i++)
        if (is_bound_by(onlooker, claim_at(node, i)))
            outlook.room = room_subtract(outlook.room, claim_at(node, i)->room);
    return outlook;
}

static int64_t next_tenant_end(const struct outlook *outlook)
{
    const struct node *node = outlook->node;
    return outlook->tenant < node->tenants->len ? node_tenant(node, outlook->tenant).end : NEVER;
}

static int64_t next_change(const struct outlook *outlook)
{
    const struct node *node = outlook->node;
    int64_t claim_end =
        outlook->claim < node->claims->len ? claim_at(node, outlook->claim)->booking->end : NEVER;
    return MIN(next_tenant_end(outlook), claim_end);
}

/* What its end adds to the queue's reach. */
static struct room gain_from(const struct onlooker *onlooker, const struct outlook *outlook,
                             struct tenant tenant)
{
    const struct core *core = onlooker->core;
    const struct queue *queue = onlooker->queue;
    if (!outlook->node->config)
        return tenant.room;
    if (!outlook->all_leave &&
        tenant_stays_for(core, onlooker->is_hopeful ? NULL : queue, tenant.job))
        return (struct room){ 0 };
    if (queue->displaces_any && may_displace(core, queue, tenant.job))
        return room_subtract(tenant.room, job_yield_of(tenant.job, tenant.room));
    return tenant.room;
}

/* Goes on to the next change. Returns false if there is none. */
static bool advance(const struct onlooker *onlooker, struct outlook *outlook)
{
    const struct node *node = outlook->node;
    int64_t time = next_change(outlook);
    if (time == NEVER)
        return false;
    outlook->time = MAX(outlook->time, time);
    if (time == next_tenant_end(outlook)) {
        struct room gain = gain_from(onlooker, outlook, node_tenant(node, outlook->tenant++));
        outlook->room = room_add(outlook->room, gain);
    } else if (is_bound_by(onlooker, claim_at(node, outlook->claim++))) {
        outlook->room = room_add(outlook->room, claim_at(node, outlook->claim - 1)->room);
    }
    return true;
}

struct room plan_room_at(const struct core *core, const struct queue *queue, struct turn turn,
                         const struct node *node, int64_t time)
{
    struct onlooker onlooker = { core, queue, turn, false };
    struct outlook outlook = outlook_of(&onlooker, node);
    while (next_change(&outlook) <= time && advance(&onlooker, &outlook))
        continue;
    /* Bookings count from now on, so they can overdraw what this job has no need of. */
    return room_max(outlook.room, (struct room){ 0 });
}

/* Goes through the changes on all the lane's nodes in the order of time. */
struct sweep {
    struct onlooker onlooker;
    const struct sight *sight;
    const struct demand *demand;
    struct tournament changes; /* Of the nodes from `first_node` on. */
    unsigned first_node;
    GArray *offers;
    struct tally tally;
    unsigned untried; /* Changes to the offers since a job with an image was last tried on them. */
    struct plan plan;
};

static uint64_t key_for(const struct sweep *sweep, int64_t time)
{
    /* Coarse enough that even the end of an unlimited job fits. */
    return time == NEVER ? NO_KEY : (uint64_t)(MAX(time - sweep->onlooker.core->now, 0) + 15) / 16;
}

/* Nodes that do not suit the job now are not looked at until their first tenant ends. */
static void enter_nodes(struct sweep *sweep)
{
    const struct core *core = sweep->onlooker.core;
    const struct node_set *nodes = &sweep->sight->lane->nodes;
    struct sight eventual = *sweep->sight;
    eventual.view = sweep->onlooker.is_hopeful ? core->usable : sweep->onlooker.queue->prospect;
    sweep->first_node = nodes->first * NODES_PER_WORD;
    sweep->changes = tournament_new((nodes->end - nodes->first) * NODES_PER_WORD);
    for (unsigned word = nodes->first; word < nodes->end; word++) {
        uint64_t now = sight_word(sweep->sight, word);
        for_each_node_in_word(node, word, sight_word(&eventual, word)) tournament_enter(
            &sweep->changes, (unsigned)node - sweep->first_node,
            now & node_bit((unsigned)node) ? 0 : key_for(sweep, core->first_ends[node]));
    }
    tournament_start(&sweep->changes);
    sweep->plan.nodes_seen = sweep->changes.count / 16;
}

static bool suits(const struct sweep *sweep, const struct outlook *outlook)
{
    return outline_suits(sweep->sight->lane, &sweep->sight->outline, outlook->node, &outlook->room);
}

/* Returns whether more room there could still help. */
static bool offer_room(struct sweep *sweep, struct outlook *outlook)
{
    struct offer offer = { .node = outlook->node, .room = outlook->room };
    if (outlook->offer) {
        struct offer *earlier = &g_array_index(sweep->offers, struct offer, outlook->offer - 1);
        tally_count(&sweep->tally, earlier, -1);
        *earlier = offer;
    } else {
        outlook->offer = g_array_append_val(sweep->offers, offer)->len;
    }
    sweep->plan.start = MAX(sweep->plan.start, outlook->time);
    sweep->untried++;
    return tally_count(&sweep->tally, &offer, 1) < sweep->demand->units_per_node ||
           sweep->demand->parked;
}

/* Offers the node's room if its time has come, and returns when to look at it again. */
static int64_t visit(struct sweep *sweep, const struct node *node)
{
    struct planner *planner = sweep->onlooker.core->planner;
    struct outlook *outlook = &planner->outlooks[node->index];
    sweep->plan.nodes_seen++;
    if (outlook->plan != planner->plans) {
        *outlook = outlook_of(&sweep->onlooker, node);
        outlook->plan = planner->plans;
        for (; !suits(sweep, outlook); sweep->plan.steps++)
            if (!advance(&sweep->onlooker, outlook))
                return NEVER;
        if (outlook->time > sweep->plan.start)
            return outlook->time;
    }
    return offer_room(sweep, outlook) && advance(&sweep->onlooker, outlook) ? outlook->time : NEVER;
}

static bool has_enough(struct sweep *sweep)
{
    if (!sweep->demand->parked)
        return tally_nodes(&sweep->tally) > 0;
    /* A try costs as much as there are offers, so a wide job is not tried after every change. */
    if (sweep->offers->len < sweep->demand->parked->n_shares ||
        sweep->untried <= sweep->offers->len / 32)
        return false;
    sweep->untried = 0;
    return can_place(sweep->demand, sweep->offers);
}

static GArray *holdings_of(const struct sweep *sweep, const GArray *slots)
{
    GArray *holdings = g_array_sized_new(false, false, sizeof(struct holding), slots->len + 1);
    for (unsigned i = 0; i < slots->len; i++) {
        const struct slot *slot = &g_array_index(slots, struct slot, i);
        struct holding holding = {
            &sweep->onlooker.core->nodes[slot->node->index],
            demand_take(sweep->demand, slot->node, slot->offered, slot->room),
        };
        g_array_append_val(holdings, holding);
    }
    return holdings;
}

static void await_quota(struct sweep *sweep, struct node *quota)
{
    struct plan *plan = &sweep->plan;
    struct holding totals = { .node = quota };
    for (unsigned i = 0; i < plan->holdings->len; i++) {
        const struct holding *holding = &g_array_index(plan->holdings, struct holding, i);
        quota_count_share(&totals.room, holding->node, holding->room);
    }
    struct outlook outlook = outlook_of(&sweep->onlooker, quota);
    for (; !room_holds(outlook.room, totals.room); plan->steps++)
        if (!advance(&sweep->onlooker, &outlook)) {
            g_clear_pointer(&plan->holdings, g_array_unref);
            return;
        }
    plan->start = MAX(plan->start, outlook.time);
    g_array_append_val(plan->holdings, totals);
}

static struct plan plan_in_lane(const struct sight *sight, const struct demand *demand,
                                bool is_hopeful)
{
    const struct core *core = sight->core;
    if (sight->lane->node_count == 0)
        return (struct plan){ 0 };
    struct demand modest = demand_modest(demand);
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(struct offer));
    struct sweep sweep = {
        .onlooker = { core, sight->lane->queue, sight->turn, is_hopeful },
        .sight = sight,
        .demand = &modest,
        .offers = offers,
        .tally = tally_new(&modest),
        .plan.start = core->now,
    };
    core->planner->plans++;
    enter_nodes(&sweep);
    for (unsigned index; !has_enough(&sweep) && tournament_winner(&sweep.changes, &index);) {
        int64_t again = visit(&sweep, &core->nodes[sweep.first_node + index]);
        tournament_change(&sweep.changes, index, key_for(&sweep, again));
    }
    tournament_clear(&sweep.changes);
    tally_clear(&sweep.tally);

    g_autoptr(GArray) slots = place(&modest, offers);
    sweep.plan.holdings = slots ? holdings_of(&sweep, slots) : NULL;
    if (slots && sight->lane->queue->quota)
        await_quota(&sweep, sight->lane->queue->quota);
    sweep.plan.steps += sweep.plan.nodes_seen;
    return sweep.plan;
}

struct plan plan_make(const struct sight *sight, const struct demand *demand, bool is_hopeful)
{
    struct plan plan = plan_in_lane(sight, demand, is_hopeful);
    cleanup_with(thrift_clear) struct thrift thrift = { .core = sight->core, .whole = sight->lane };
    struct sight narrow = *sight;
    narrow.lane = &thrift.lane;
    while (!plan.holdings && thrift_next(&thrift)) {
        struct plan earlier = plan;
        plan = plan_in_lane(&narrow, demand, is_hopeful);
        plan.nodes_seen += earlier.nodes_seen;
        plan.steps += earlier.steps;
    }
    return plan;
}
