#include "indexes.h"

#include "scheduler/core/booking.h"
#include "scheduler/core/dormancy.h"
#include "scheduler/core/fair_share.h"
#include "scheduler/core/job.h"
#include "scheduler/core/need.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/placement.h"
#include "scheduler/core/priority.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/sight.h"
#include "scheduler/core/victims.h"
#include "scheduler/core/waiting.h"

#define assert_same(a, b) assert_memory_equal(&(a), &(b), sizeof(a))

static struct room room_for(const struct core *core, const struct queue *queue, enum view_kind kind,
                            const struct node *node)
{
    struct room room = node->size;
    for (unsigned i = 0; i < node->tenants->len; i++) {
        struct tenant tenant = node_tenant(node, i);
        if (kind == VIEW_REACH || (node->config && tenant_stays_for(core, queue, tenant.job)))
            room = room_subtract(room, tenant.room);
        if (kind == VIEW_REACH && node->config && queue && may_displace(core, queue, tenant.job))
            room = room_add(room, job_yield_of(tenant.job, tenant.room));
    }
    return node_takes_jobs(node) ? room : (struct room){ 0 };
}

static void add_to_block(struct block *block, unsigned node, struct room room)
{
    block->cpu_sum += MAX(room.cpus, 0);
    for (unsigned i = 0; i < CPU_CLASSES && room.cpus >= INT64_C(1) << i; i++)
        block->cpus[i] |= node_bit(node);
    for (unsigned i = 0; i < MEMORY_CLASSES && room.memory_mib >= INT64_C(1) << i; i++)
        block->memory[i] |= node_bit(node);
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        block->gres |= room.gres[i] > 0 ? node_bit(node) : 0;
}

static void check_view(const struct core *core, const struct view *view, const struct queue *queue)
{
    size_t words = node_words(core->node_count);
    autofree struct block *blocks = xcalloc(words, sizeof *blocks);
    for (unsigned i = 0; i < core->node_count; i++) {
        struct room room = room_for(core, queue, view->kind, &core->nodes[i]);
        assert_same(view->rooms[i], room);
        if (core->nodes[i].config)
            add_to_block(&blocks[i / NODES_PER_WORD], i, room);
    }
    assert_int_equal(memcmp(view->blocks, blocks, words * sizeof *blocks), 0);
}

/* Returns how many it has. */
static unsigned check_claims(const struct core *core, const struct node *node)
{
    for (unsigned i = 0; i < node->claims->len; i++) {
        const struct claim *claim = &g_array_index(node->claims, struct claim, i);
        const struct booking *booking = claim->booking;
        assert_ptr_equal(booking->queue->booking, booking);
        assert_true(i == 0 || claim[-1].booking->end <= booking->end);
        assert_false(booking->is_broken);
        assert_int_equal(node_set_has(&booking->queue->closed, node->index),
                         node->config && claim->spare.cpus <= 0);
        struct room spare = room_subtract(
            plan_room_at(core, booking->queue, booking->turn, node, booking->start), claim->room);
        if (!core->reckoning.behind)
            assert_same(claim->spare, spare);
    }
    return node->claims->len;
}

static struct demand demand_in(const struct core *core, struct job *job, struct queue *queue)
{
    job_rouse(core, job);
    return demand_of(job->submission, job->status, queue);
}

static GArray *offers_everywhere(const struct sight *sight, const struct job *job,
                                 const struct demand *demand)
{
    const struct partition *partition = demand->partition;
    const ImageRef *image = job->status->image;
    bool is_tied = image && (image->is_anchored || image->stranded);
    GArray *offers = g_array_sized_new(false, false, sizeof(struct offer), partition->node_count);
    for (unsigned i = 0; i < partition->node_count; i++) {
        const struct node *node = &sight->core->nodes[partition->nodes[i]];
        struct offer offer = { .node = node, .room = sight_room(sight, node) };
        if (offer.room.cpus > 0 && filter_admits(job->submission->filter, demand, node) &&
            (!is_tied || node_set_has(&sight->lane->nodes, node->index)))
            g_array_append_val(offers, offer);
    }
    return offers;
}

static bool quota_holds(const struct sight *sight, const struct demand *demand, const GArray *slots)
{
    struct room totals = { 0 };
    for (unsigned i = 0; i < slots->len; i++) {
        const struct slot *slot = &g_array_index(slots, struct slot, i);
        quota_count_share(&totals, slot->node,
                          demand_take(demand, slot->node, slot->offered, slot->room));
    }
    const struct node *quota = sight->lane->queue->quota;
    return room_holds(sight_room(sight, quota), totals);
}

static bool fits_anywhere(const struct core *core, const struct shape *shape,
                          const struct view *view)
{
    struct job *job = shape->first;
    struct demand whole = demand_in(core, job, shape->lane->queue), demand = demand_modest(&whole);
    int64_t seconds = demand.request->time_min_s ?: demand.time_limit_s;
    if (demand.parked)
        seconds = job->status->time_limit_s ? divide_up(job_time_left_ms(job->status), 1000) : 0;
    struct sight sight = sight_of(core, shape->lane, view, &shape->box.least, turn_in(shape, job));
    sight.until = seconds ? core->now + seconds * 1000 : NEVER;
    g_autoptr(GArray) offers = offers_everywhere(&sight, job, &demand);
    if (!shape->lane->queue->quota)
        return can_place(&demand, offers);
    g_autoptr(GArray) slots = place(&demand, offers);
    return slots && quota_holds(&sight, &demand, slots);
}

static int check_follower(void *key, void *value, void *argument)
{
    const struct shape *shape = argument;
    assert_ptr_equal(shape_in(key, shape->lane->queue), shape);
    assert_true(turn_precedes(shape->box.first, turn_in(shape, key)));
    return false;
}

/* A search takes its booking in another partition for somebody else's. It starts by that one. */
static bool is_booked(const struct job *job)
{
    for (unsigned i = 0; i < job->submission->queue_count; i++)
        if (job->submission->queues[i]->head == job && job->submission->queues[i]->booking)
            return true;
    return false;
}

static void check_shape(const struct core *core, const struct shape *shape)
{
    struct queue *queue = shape->lane->queue;
    struct job *job = shape->first, *head = queue->head;
    struct turn turn = turn_in(shape, job);
    assert_same(shape->box.first, turn);
    if (shape->others)
        g_tree_foreach(shape->others, check_follower, (void *)shape);
    if ((!head || turn_precedes(turn, turn_in(shape_in(head, queue), head))) &&
        fits_anywhere(core, shape, queue->prospect))
        fail_msg("job %u should be the head in %s", job->id, queue->partition->name);
    if ((job == head || (core->site->backfills && !is_booked(job))) && !core->reckoning.behind &&
        fits_anywhere(core, shape, queue->reach))
        fail_msg("job %u stands in line in %s, and fits", job->id, queue->partition->name);
    if (job == head && !queue->booking && !queue->planning_debt &&
        fits_anywhere(core, shape, queue->prospect) && g_tree_nnodes(core->frozen) == 0)
        fail_msg("nothing is booked for job %u in %s", job->id, queue->partition->name);
}

static void check_line(const struct core *core, const struct lane *lane)
{
    g_autoptr(GPtrArray) boxes = g_ptr_array_new();
    g_ptr_array_add(boxes, lane->line);
    for (unsigned i = 0; lane->line && i < boxes->len; i++) {
        const struct box *box = boxes->pdata[i];
        struct box *a = box->halves[0], *b = box->halves[1];
        assert_false(box->has_news);
        if (!a) {
            check_shape(core, (const struct shape *)box);
            continue;
        }
        struct outline least = outline_min(a->least, b->least);
        assert_same(box->least, least);
        assert_same(box->first, (turn_precedes(a->first, b->first) ? a : b)->first);
        assert_true(a->parent == box && b->parent == box);
        g_ptr_array_add(boxes, a);
        g_ptr_array_add(boxes, b);
    }
}

static int check_job(void *id, void *value, void *argument)
{
    const struct core *core = argument;
    struct job *job = value;
    for (unsigned i = 0; job->shapes && i < job->submission->queue_count; i++) {
        if (!job->shapes[i])
            continue;
        struct demand demand = demand_in(core, job, job->submission->queues[i]);
        struct outline outline = outline_of(job->shapes[i]->lane, &demand);
        assert_same(job->shapes[i]->box.least, outline);
    }
    return false;
}

void check_indexes(const struct cluster *cluster)
{
    const struct core *core = cluster->core;
    unsigned claims = 0, holdings = 0;
    assert_int_equal(core->touched->len + core->awake->len, 0);
    check_view(core, core->free, NULL);
    check_view(core, core->usable, NULL);
    for (unsigned i = 0; i < core->node_count; i++)
        claims += check_claims(core, &core->nodes[i]);
    for (unsigned i = 0; i < core->queues->len; i++) {
        const struct queue *queue = core->queues->pdata[i];
        check_view(core, queue->reach, queue);
        check_view(core, queue->prospect, queue);
        holdings += queue->booking ? queue->booking->holdings->len : 0;
        for (unsigned lane = 0; lane < queue->lanes->len; lane++)
            check_line(core, queue->lanes->pdata[lane]);
    }
    assert_int_equal(claims, holdings);
    g_tree_foreach(core->jobs, check_job, (void *)core);
    core_rest(core);
}

/* A job that has left the line has no shape, so its bonus for size is the least or the most. */
static struct turn turn_of(const struct cluster *cluster, uint32_t id, struct standing standing,
                           bool at_best)
{
    struct core *core = cluster->core;
    const struct job *job = job_find(core, id);
    struct queue *queue = queue_for(core, standing.partition, standing.qos);
    if (job->shapes && shape_in(job, queue))
        return turn_in(shape_in(job, queue), job);
    const struct priority_rules *weights = &core->site->priority;
    int64_t merit = priority_merit(core, job->submission, job->submission->association->factor,
                                   job->status->eligible_time);
    int64_t bonus =
        (int64_t)(weights->qos * ((double)standing.qos->priority / MAX(core->top_qos_priority, 1)));
    return (struct turn){ merit + bonus + (at_best ? weights->size + weights->partition : 0),
                          job->place };
}

bool may_have_earlier_turn(const struct cluster *cluster, uint32_t job, struct standing its,
                           uint32_t other, struct standing others)
{
    return !turn_precedes(turn_of(cluster, other, others, false), turn_of(cluster, job, its, true));
}
