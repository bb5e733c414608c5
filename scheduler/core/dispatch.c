#include "scheduler/core/dispatch.h"

#include <string.h>

#include "common/memory.h"
#include "partitions/policy.h"
#include "scheduler/core/job.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/submission.h"
#include "scheduler/core/victims.h"

/* How many jobs that cannot start one pass looks at in a partition. */
enum {
    MAX_PASSED_OVER = 1000
};

/* How far a pass has got in one queue. */
struct cursor {
    struct queue *queue;
    const struct job *passed; /* The last job that stays. */
    unsigned passed_count;
    hwloc_bitmap_t open; /* Nodes that no earlier job keeps. */
    bool done;
};

struct pass {
    struct core *core;
    int64_t now;
    struct cursor *cursors;
    unsigned cursor_count;
    bool is_stale; /* Nodes may have been kept for a job that no longer waits for them. */
};

static struct job *cursor_peek(const struct cursor *cursor)
{
    GTree *jobs = cursor->queue->jobs;
    GTreeNode *next =
        cursor->passed ? g_tree_upper_bound(jobs, cursor->passed) : g_tree_node_first(jobs);
    return next && !cursor->done ? g_tree_node_value(next) : NULL;
}

static struct cursor *next_cursor(const struct pass *pass, struct job **job)
{
    struct cursor *best = NULL;
    uint64_t best_rank = 0;
    for (unsigned i = 0; i < pass->cursor_count; i++) {
        struct cursor *cursor = &pass->cursors[i];
        struct job *head = cursor_peek(cursor);
        uint64_t rank = partition_rank(cursor->queue->partition);
        if (head &&
            (!best || rank > best_rank || (rank == best_rank && job_compare(head, *job) < 0))) {
            best = cursor;
            best_rank = rank;
            *job = head;
        }
    }
    return best;
}

static bool is_ahead_of(const struct job *frozen, const struct partition *partition)
{
    return !frozen->queue || partition_rank(frozen->queue->partition) >= partition_rank(partition);
}

/* What is free on the node, less the CPUs that frozen jobs are ahead in line for. */
static struct room room_for(const struct core *core, const struct node *node,
                            const struct partition *partition)
{
    struct room room = node->free;
    for (unsigned i = 0; g_tree_nnodes(core->frozen) && i < node->tenants->len; i++) {
        const struct job *tenant = node_tenant(node, i).job;
        if (tenant->status->state == JOB_STATE__FROZEN && is_ahead_of(tenant, partition))
            room.cpus -= tenant->status->shares[job_share_on(tenant, node)]->cpus;
    }
    return room;
}

static GArray *live_offers(const struct core *core, const struct job *job,
                           const struct demand *demand, hwloc_const_bitmap_t nodes)
{
    GArray *offers = offers_for(core, job->submission, demand, nodes);
    unsigned kept = 0;
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer offer = g_array_index(offers, struct offer, i);
        offer.room = room_for(core, offer.node, demand->partition);
        if (offer.node->up && !offer.node->trouble && !offer.node->drain)
            g_array_index(offers, struct offer, kept++) = offer;
    }
    return g_array_set_size(offers, kept);
}

enum start {
    NOT_STARTED,
    STARTED,
    STARTED_AND_FREED_OTHER_NODES,
};

/* Victims are chosen by what is really free, so jobs that may displace others stay off the nodes of
 * a frozen job that is ahead of them. */
static void keep_nodes_for_frozen(const struct pass *pass, const struct job *job)
{
    for (unsigned c = 0; c < pass->cursor_count; c++) {
        const struct cursor *cursor = &pass->cursors[c];
        if (!cursor->queue->displaces_any || !is_ahead_of(job, cursor->queue->partition))
            continue;
        for (size_t i = 0; i < job->status->n_shares; i++)
            hwloc_bitmap_clr(cursor->open,
                             node_named(pass->core, job->status->shares[i]->node)->config->index);
    }
}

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

static void make_way(struct pass *pass, const struct demand *demand, const GPtrArray *victims,
                     const GArray *slots)
{
    for (unsigned i = 0; i < victims->len; i++) {
        struct job *victim = victims->pdata[i];
        if (job_gets_suspended(victim) ||
            (job_gets_frozen(victim) && may_stay(demand, victims, i, slots))) {
            job_freeze(pass->core, pass->now, victim);
            keep_nodes_for_frozen(pass, victim);
        } else {
            pass->is_stale |= victim->status->state == JOB_STATE__FROZEN;
            job_displace(pass->core, pass->now, victim);
        }
    }
}

static enum start start_among(struct pass *pass, struct job *job, const struct demand *demand,
                              const GArray *offers, bool displaces)
{
    enum start result = STARTED;
    g_autoptr(GArray) slots = place(demand, offers);
    g_autoptr(GPtrArray) victims =
        !slots && displaces ? choose_victims(pass->core, pass->now, demand, offers, &slots) : NULL;
    if (!slots)
        return NOT_STARTED;
    for (unsigned i = 0; victims && i < victims->len; i++)
        if (((struct job *)victims->pdata[i])->status->n_shares > 1)
            result = STARTED_AND_FREED_OTHER_NODES;
    if (victims)
        make_way(pass, demand, victims, slots);
    job_launch(pass->core, pass->now, job, demand, slots);
    return result;
}

/* Starts tasks of an array on one node each, where they would go if placed one by one, but without
 * a look at every node for each. Returns whether any started. */
static bool start_tasks(struct pass *pass, struct job *array, const struct demand *demand,
                        const GArray *offers, bool displaces)
{
    uint32_t units = demand_even_units(demand, 1);
    g_autoptr(GArray) copies = g_array_copy((GArray *)offers);
    g_autoptr(GTree) best_first = g_tree_new(offer_compare);
    for (unsigned i = 0; i < copies->len; i++) {
        struct offer *offer = &g_array_index(copies, struct offer, i);
        if (displaces)
            price_offer(pass->core, pass->now, demand, units, offer);
        /* A task that may spread over nodes that nobody owns would rather do that. */
        if (displaces
                ? offer->reluctance < UINT64_MAX
                : offer_is_of_use(demand, offer) && (!offer->last_resort || demand->max_nodes == 1))
            g_tree_insert(best_first, offer, offer);
    }

    bool any = false;
    g_autoptr(GArray) one = g_array_new(false, false, sizeof(struct offer));
    while (g_tree_nnodes(best_first) && array->tasks.count &&
           !submission_is_throttled(array->submission)) {
        struct offer *offer = g_tree_node_value(g_tree_node_first(best_first));
        g_tree_remove(best_first, offer);
        g_array_append_val(g_array_set_size(one, 0), *offer);
        enum start start = start_among(pass, array, demand, one, displaces);
        if (start == NOT_STARTED)
            continue;
        if (start == STARTED_AND_FREED_OTHER_NODES)
            return true;
        any = true;
        offer->room = room_for(pass->core, offer->node, demand->partition);
        if (displaces)
            price_offer(pass->core, pass->now, demand, units, offer);
        g_tree_insert(best_first, offer, offer);
    }
    return any;
}

/* An image keeps the time limit and the nodes that it got in one partition. */
static bool exceeds_limits(const JobStatus *parked, const struct partition *partition)
{
    return strcmp(parked->partition, partition->name) != 0 &&
           ((partition->max_nodes && parked->n_shares > partition->max_nodes) ||
            (partition->max_time_s &&
             (!parked->time_limit_s || parked->time_limit_s > partition->max_time_s)));
}

static bool can_be_served(const struct core *core, const struct job *job, const struct queue *queue)
{
    if (submission_is_throttled(job->submission))
        return false;
    if (!job->status->image)
        return true;
    return job_image_is_in_reach(core, job) && !exceeds_limits(job->status, queue->partition);
}

static bool try_start(struct pass *pass, const struct cursor *cursor, struct job *job)
{
    if (!can_be_served(pass->core, job, cursor->queue))
        return false;
    struct demand demand = demand_of(job->submission, job->status, cursor->queue->partition);
    g_autoptr(GArray) offers = live_offers(pass->core, job, &demand, cursor->open);
    bool displaces = cursor->queue->displaces_any;
    if (job->tasks.count && demand.max_nodes == 1)
        return start_tasks(pass, job, &demand, offers, false) ||
               (displaces && start_tasks(pass, job, &demand, offers, true));
    if (job->tasks.count && demand.units && demand.min_nodes == 1 &&
        start_tasks(pass, job, &demand, offers, false))
        return true;
    return start_among(pass, job, &demand, offers, displaces) != NOT_STARTED;
}

/* Sets each offer to what its node has once all tenants up to this rank have left. One whose script
 * is on a node that is down stays until that is back. */
static void vacate_offers(const struct core *core, GArray *offers, uint64_t rank)
{
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer *offer = &g_array_index(offers, struct offer, i);
        offer->room = node_size(offer->node);
        for (unsigned t = 0; t < offer->node->tenants->len; t++) {
            struct tenant tenant = node_tenant(offer->node, t);
            const struct queue *queue = tenant.job->queue;
            if ((queue && partition_rank(queue->partition) > rank) ||
                job_is_out_of_reach(core, tenant.job))
                offer->room = room_subtract(offer->room, tenant.room);
        }
    }
}

static void keep_nodes(const struct pass *pass, const struct demand *demand, const GArray *offers)
{
    cleanup_with(cleanup_bitmap) hwloc_bitmap_t kept = hwloc_bitmap_alloc();
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        if (offer_is_of_use(demand, offer))
            hwloc_bitmap_set(kept, offer->node->config->index);
    }
    for (unsigned i = 0; i < pass->cursor_count; i++) {
        struct cursor *other = &pass->cursors[i];
        if (!partition_displaces(pass->core->site, demand->partition, other->queue->partition))
            hwloc_bitmap_andnot(other->open, other->open, kept);
    }
}

/* Works out why a job did not start, and has it keep its nodes if they are what it waits for. */
static enum obstacle make_wait(const struct pass *pass, const struct cursor *cursor,
                               const struct job *job, const struct demand *demand)
{
    g_autoptr(GArray) offers = live_offers(pass->core, job, demand, cursor->queue->nodes);
    bool fits_now = can_place(demand, offers);
    vacate_offers(pass->core, offers, partition_rank(demand->partition));
    if (can_place(demand, offers)) {
        keep_nodes(pass, demand, offers);
        return fits_now ? OBSTACLE_EARLIER_JOBS : OBSTACLE_RESOURCES;
    }
    vacate_offers(pass->core, offers, UINT64_MAX);
    return can_place(demand, offers) ? OBSTACLE_RESOURCES : OBSTACLE_NODES_DOWN;
}

static bool has_any_room(const struct core *core, const struct cursor *cursor)
{
    for (int i = hwloc_bitmap_first(cursor->open); i >= 0; i = hwloc_bitmap_next(cursor->open, i)) {
        const struct node *node = &core->nodes[i];
        if (!node->up || node->drain)
            continue;
        if (node->free.cpus > 0)
            return true;
        for (unsigned t = 0; cursor->queue->displaces_any && t < node->tenants->len; t++)
            if (may_displace(core, cursor->queue->partition, node_tenant(node, t).job))
                return true;
    }
    return false;
}

static void pass_over(const struct pass *pass, struct cursor *cursor, struct job *job)
{
    cursor->passed = job;
    if (!can_be_served(pass->core, job, cursor->queue))
        return;
    struct demand demand = demand_of(job->submission, job->status, cursor->queue->partition);
    job->obstacle = make_wait(pass, cursor, job, &demand);
    cursor->done = ++cursor->passed_count == MAX_PASSED_OVER || !has_any_room(pass->core, cursor);
}

static bool is_turn_of(const struct cursor *cursor, const struct job *job, uint64_t rank)
{
    return partition_rank(cursor->queue->partition) == rank && cursor_peek(cursor) == job;
}

/* A job tries all its partitions of one rank before it keeps nodes in any, or it would stand in its
 * own way. `first` is the first of them. */
static void consider(struct pass *pass, struct cursor *first, struct job *job)
{
    uint64_t rank = partition_rank(first->queue->partition);
    bool has_choice = job->submission->queue_count > 1;
    const struct cursor *end = has_choice ? pass->cursors + pass->cursor_count : first + 1;
    for (const struct cursor *cursor = first; cursor < end; cursor++)
        if (is_turn_of(cursor, job, rank) && try_start(pass, cursor, job)) {
            pass->is_stale |= has_choice || submission_is_throttled(job->submission);
            return;
        }
    for (struct cursor *cursor = first; cursor < end; cursor++)
        if (is_turn_of(cursor, job, rank))
            pass_over(pass, cursor, job);
}

static bool has_room_to_thaw(const struct core *core, const struct job *job)
{
    for (size_t i = 0; i < job->status->n_shares; i++) {
        const struct node *node = node_named(core, job->status->shares[i]->node);
        if (!node->up || node->free.cpus < job->status->shares[i]->cpus)
            return false;
    }
    return true;
}

static bool thaw_one(struct core *core, int64_t now)
{
    for (GTreeNode *entry = g_tree_node_first(core->frozen); entry; entry = g_tree_node_next(entry))
        if (has_room_to_thaw(core, g_tree_node_value(entry))) {
            job_thaw(core, now, g_tree_node_value(entry));
            return true;
        }
    return false;
}

/* Returns whether another pass may start more. */
static bool run_pass(struct core *core, int64_t now)
{
    autofree struct cursor *cursors = xcalloc(core->site->partition_count, sizeof *cursors);
    struct pass pass = { .core = core, .now = now, .cursors = cursors };
    for (unsigned i = 0; i < core->site->partition_count; i++) {
        struct queue *queue = &core->queues[i];
        if (queue->partition->up && g_tree_nnodes(queue->jobs) > 0)
            cursors[pass.cursor_count++] =
                (struct cursor){ .queue = queue, .open = hwloc_bitmap_dup(queue->nodes) };
    }
    for (GTreeNode *entry = g_tree_node_first(core->frozen); entry; entry = g_tree_node_next(entry))
        keep_nodes_for_frozen(&pass, g_tree_node_value(entry));
    struct job *job = NULL;
    for (struct cursor *cursor; (cursor = next_cursor(&pass, &job)) != NULL;)
        consider(&pass, cursor, job);
    for (unsigned i = 0; i < pass.cursor_count; i++)
        hwloc_bitmap_free(cursors[i].open);
    return pass.is_stale;
}

void dispatch(struct core *core, int64_t now)
{
    core->now = now;
    while (run_pass(core, now) || thaw_one(core, now))
        continue;
    jobs_spell_tasks(core);
}
