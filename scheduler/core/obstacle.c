#include "scheduler/core/obstacle.h"

#include "common/hostlist.h"
#include "common/message.h"
#include "scheduler/core/booking.h"
#include "scheduler/core/describe.h"
#include "scheduler/core/job.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/victims.h"

enum {
    MAX_JOBS_COUNTED = 1000,
    MAX_HOLDERS = 3,
};

bool fits_until(const struct sight *unbound, const struct demand *demand, int64_t until)
{
    struct sight sight = *unbound;
    sight_last_until(&sight, until);
    return sight_may_fit(&sight, NULL, 0) && sight_fits(&sight, demand);
}

static void count_jobs_ahead(const struct sight *sight, Obstacle *obstacle)
{
    const struct queue *queue = sight->lane->queue;
    cleanup_with(walk_clear) struct walk walk = walk_new();
    for (unsigned i = 0; i < queue->rivals->len; i++)
        walk_add(&walk, queue->rivals->pdata[i], &sight->lane->nodes);
    g_autoptr(GHashTable) ahead = g_hash_table_new(NULL, NULL);
    const struct shape *shape = NULL;
    for (struct job *job; (job = walk_next(&walk, &shape)) != NULL;) {
        if (shape->lane->queue->rank == queue->rank &&
            !turn_precedes(turn_in(shape, job), sight->turn))
            break;
        if (g_hash_table_size(ahead) == MAX_JOBS_COUNTED) {
            MESSAGE_SET(obstacle, has_more_ahead, true);
            break;
        }
        if (job->place != sight->turn.place)
            g_hash_table_add(ahead, job);
    }
    MESSAGE_SET(obstacle, jobs_ahead, g_hash_table_size(ahead));
}

/* For a job that would fit now but for bookings: the last of them before which it would. */
static void find_gap(const struct sight *sight, const struct demand *demand, Obstacle *obstacle)
{
    const struct core *core = sight->core;
    const struct queue *queue = sight->lane->queue;
    const struct booking *nearest = NULL;
    for (unsigned i = 0; i < queue->rivals->len; i++) {
        const struct booking *booking = ((struct queue *)queue->rivals->pdata[i])->booking;
        if (booking && booking_binds(core, booking, queue, sight->turn) &&
            booking->start < outline_end(&sight->outline, core->now) &&
            (!nearest || booking->start > nearest->start) &&
            fits_until(sight, demand, booking->start))
            nearest = booking;
    }
    if (!nearest)
        return;
    MESSAGE_SET(obstacle, yields_to, nearest->queue->head->id);
    int64_t gap_s = (nearest->start - core->now) / 1000;
    if (gap_s > 0 && core->site->backfills)
        MESSAGE_SET(obstacle, gap_s, (uint32_t)MIN(gap_s, UINT32_MAX));
}

static int last_to_end_first(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return COMPARE(b->end, a->end) ?: COMPARE(a->id, b->id);
}

static void find_holders(const struct sight *sight, const struct plan *plan, Obstacle *obstacle)
{
    const struct queue *queue = sight->lane->queue;
    g_autoptr(GTree) holders = g_tree_new(last_to_end_first);
    for (unsigned h = 0; h < plan->holdings->len; h++) {
        const struct holding *holding = &g_array_index(plan->holdings, struct holding, h);
        const struct node *node = holding->node;
        if (room_holds(queue->reach->rooms[node->index], holding->room))
            continue;
        for (unsigned i = 0; i < node->tenants->len && node_tenant(node, i).end <= plan->start; i++)
            if (!node->config || !may_displace(sight->core, queue, node_tenant(node, i).job))
                g_tree_insert(holders, node_tenant(node, i).job, NULL);
    }
    for (GTreeNode *entry = g_tree_node_first(holders); entry && obstacle->n_holders < MAX_HOLDERS;
         entry = g_tree_node_next(entry))
        obstacle->holders[obstacle->n_holders++] = ((struct job *)g_tree_node_key(entry))->id;
}

/* Returns NULL if there are none. */
static char *absent_nodes(const struct sight *sight)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for_each_node(index, &sight->lane->nodes)
    {
        const struct node *node = &sight->core->nodes[index];
        if (!node_takes_jobs(node) &&
            outline_suits(sight->lane, &sight->outline, node, &node->size))
            g_ptr_array_add(names, node->config->name);
    }
    return names->len ? hostlist_compress((const char *const *)names->pdata, names->len) : NULL;
}

static bool fits_in(const struct sight *sight, const struct view *view, const struct demand *demand)
{
    struct sight other = *sight;
    other.view = view;
    return sight_fits(&other, demand);
}

Obstacle *obstacle_for(const struct sight *sight, const struct demand *demand)
{
    const struct queue *queue = sight->lane->queue;
    uint32_t holders[MAX_HOLDERS];
    autofree char *absent = absent_nodes(sight);
    Obstacle obstacle = OBSTACLE__INIT;
    obstacle.partition = queue->partition->name;
    obstacle.holders = holders;
    obstacle.absent_nodes = absent;
    count_jobs_ahead(sight, &obstacle);
    if (fits_until(sight, demand, 0) &&
        !fits_until(sight, demand, outline_end(&sight->outline, sight->core->now)))
        find_gap(sight, demand, &obstacle);
    if (!fits_in(sight, queue->prospect, demand) && fits_in(sight, sight->core->usable, demand))
        MESSAGE_SET(&obstacle, waits_for_owners, true);

    struct plan plan = plan_make(sight, demand, true);
    g_autoptr(GArray) holdings = plan.holdings;
    if (holdings)
        find_holders(sight, &plan, &obstacle);
    QosLimit limit;
    if (queue->quota && quota_shortage(queue->quota, queue->quota->free,
                                       holdings ? holdings_totals(holdings)
                                                : outline_totals(sight->lane, &sight->outline),
                                       &limit))
        obstacle.limit = &limit;
    return message_copy(&obstacle);
}

Obstacle *core_find_obstacle(struct core *core, uint32_t id)
{
    const struct job *job = job_find(core, id);
    const struct shape *shape = job ? described_shape(job) : NULL;
    if (!shape)
        return NULL;
    struct queue *queue = shape->lane->queue;
    struct demand demand = demand_of(job->submission, job->status, queue);
    struct sight sight =
        sight_of(core, shape->lane, queue->reach, &shape->box.least, turn_in(shape, job));
    return obstacle_for(&sight, &demand);
}
