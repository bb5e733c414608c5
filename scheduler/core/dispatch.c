#include "scheduler/core/dispatch.h"

#include "common/memory.h"
#include "partitions/policy.h"
#include "scheduler/core/job.h"
#include "scheduler/core/lifecycle.h"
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

static GArray *live_offers(const struct core *core, const struct job *job,
                           const struct demand *demand, hwloc_const_bitmap_t nodes)
{
    GArray *offers = offers_for(core, job->submission, demand, nodes);
    unsigned kept = 0;
    for (unsigned i = 0; i < offers->len; i++)
        if (g_array_index(offers, struct offer, i).node->up)
            g_array_index(offers, struct offer, kept++) = g_array_index(offers, struct offer, i);
    return g_array_set_size(offers, kept);
}

static bool try_start(const struct pass *pass, const struct cursor *cursor, struct job *job,
                      const struct demand *demand)
{
    g_autoptr(GArray) offers = live_offers(pass->core, job, demand, cursor->open);
    g_autoptr(GArray) slots = place(demand, offers);
    if (!slots && cursor->queue->displaces_any) {
        g_autoptr(GPtrArray) victims =
            choose_victims(pass->core, pass->now, demand, offers, &slots);
        for (unsigned i = 0; victims && i < victims->len; i++)
            job_displace(pass->core, pass->now, victims->pdata[i]);
    }
    if (slots)
        job_launch(pass->core, pass->now, job, demand, slots);
    return slots != NULL;
}

/* Sets each offer to what its node has once all tenants up to this rank have left. */
static void vacate_offers(GArray *offers, uint64_t rank)
{
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer *offer = &g_array_index(offers, struct offer, i);
        offer->room = node_size(offer->node);
        for (unsigned t = 0; t < offer->node->tenants->len; t++) {
            const struct job *tenant = offer->node->tenants->pdata[t];
            if (tenant->queue && partition_rank(tenant->queue->partition) > rank)
                offer->room = room_subtract(offer->room, job_room_on(tenant, offer->node));
        }
    }
}

static void keep_nodes(const struct pass *pass, const struct demand *demand, const GArray *offers)
{
    /* A job whose nodes are all named has no use for any other. */
    bool only_required =
        demand->required && hwloc_bitmap_weight(demand->required) >= (int)demand->max_nodes;
    cleanup_with(cleanup_bitmap) hwloc_bitmap_t kept = hwloc_bitmap_alloc();
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        if (offer_is_of_use(demand, offer))
            hwloc_bitmap_set(kept, offer->node->config->index);
    }
    if (only_required)
        hwloc_bitmap_and(kept, kept, demand->required);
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
    vacate_offers(offers, partition_rank(demand->partition));
    if (can_place(demand, offers)) {
        keep_nodes(pass, demand, offers);
        return fits_now ? OBSTACLE_EARLIER_JOBS : OBSTACLE_RESOURCES;
    }
    vacate_offers(offers, UINT64_MAX);
    return can_place(demand, offers) ? OBSTACLE_RESOURCES : OBSTACLE_NODES_DOWN;
}

static bool has_any_room(const struct core *core, const struct cursor *cursor)
{
    for (int i = hwloc_bitmap_first(cursor->open); i >= 0; i = hwloc_bitmap_next(cursor->open, i)) {
        const struct node *node = &core->nodes[i];
        if (!node->up)
            continue;
        if (node->free.cpus > 0)
            return true;
        for (unsigned t = 0; cursor->queue->displaces_any && t < node->tenants->len; t++)
            if (may_displace(core, cursor->queue->partition, node->tenants->pdata[t]))
                return true;
    }
    return false;
}

static bool image_is_out_of_reach(const struct core *core, const struct job *job)
{
    if (!job->status->image)
        return false;
    const struct node *node = node_named(core, job->status->image->node);
    return !node || !node->up;
}

static void consider(const struct pass *pass, struct cursor *cursor, struct job *job)
{
    if (!submission_is_throttled(job->submission) && !image_is_out_of_reach(pass->core, job)) {
        struct demand demand = demand_of(job->submission, job->status, cursor->queue->partition);
        if (try_start(pass, cursor, job, &demand))
            return;
        job->obstacle = make_wait(pass, cursor, job, &demand);
        cursor->done =
            ++cursor->passed_count == MAX_PASSED_OVER || !has_any_room(pass->core, cursor);
    }
    cursor->passed = job;
}

void dispatch(struct core *core, int64_t now)
{
    autofree struct cursor *cursors = xcalloc(core->site->partition_count, sizeof *cursors);
    struct pass pass = { .core = core, .now = now, .cursors = cursors };
    for (unsigned i = 0; i < core->site->partition_count; i++) {
        struct queue *queue = &core->queues[i];
        if (queue->partition->up && g_tree_nnodes(queue->jobs) > 0)
            cursors[pass.cursor_count++] =
                (struct cursor){ .queue = queue, .open = hwloc_bitmap_dup(queue->nodes) };
    }
    struct job *job = NULL;
    for (struct cursor *cursor; (cursor = next_cursor(&pass, &job)) != NULL;)
        consider(&pass, cursor, job);
    for (unsigned i = 0; i < pass.cursor_count; i++)
        hwloc_bitmap_free(cursors[i].open);
}
