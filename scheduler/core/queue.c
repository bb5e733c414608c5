#include "scheduler/core/queue.h"

#include <math.h>
#include <string.h>

#include "partitions/policy.h"
#include "scheduler/core/booking.h"
#include "scheduler/core/lane.h"
#include "scheduler/core/line.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/view.h"

enum {
    MAX_FRESH_NODES = 1024,
    APPETITE_HALF_LIFE_MS = 12 * 60 * 60 * 1000,
};

void districts_make(struct core *core)
{
    const struct site *site = core->site;
    core->districts = xcalloc(site->partition_count, sizeof *core->districts);
    for (unsigned i = 0; i < site->partition_count; i++) {
        struct district *district = &core->districts[i];
        *district = (struct district){
            .partition = &site->partitions[i],
            .nodes = node_set_new(core->node_count),
            .exposed = node_set_new(core->node_count),
            .queues = xcalloc(site->qos_count, sizeof(struct queue *)),
        };
        for (unsigned n = 0; n < district->partition->node_count; n++) {
            node_set_add(&district->nodes, district->partition->nodes[n]);
            g_ptr_array_add(core->nodes[district->partition->nodes[n]].districts, district);
        }
    }
    const struct district *end = core->districts + site->partition_count;
    for (struct district *claimant = core->districts; claimant < end; claimant++)
        for (struct district *holder = core->districts; holder < end; holder++) {
            if (!partition_displaces(site, claimant->partition, holder->partition))
                continue;
            claimant->displaces_any = true;
            for_each_node(node, &claimant->nodes) node_set_add(&holder->exposed, (unsigned)node);
        }
}

static void queue_free(struct queue *queue)
{
    booking_free(queue->booking);
    g_tree_unref(queue->lanes_by_key);
    g_ptr_array_unref(queue->lanes);
    g_ptr_array_unref(queue->rivals);
    g_array_unref(queue->fresh);
    free(queue->closed.words);
    free(queue);
}

void districts_free(struct core *core)
{
    for (unsigned i = 0; i < core->queues->len; i++)
        queue_free(core->queues->pdata[i]);
    for (unsigned i = 0; i < core->site->partition_count; i++) {
        free(core->districts[i].nodes.words);
        free(core->districts[i].exposed.words);
        free(core->districts[i].queues);
    }
    free(core->districts);
}

bool queue_displaces(const struct core *core, const struct queue *claimant,
                     const struct queue *holder)
{
    return claimant->displaces_any &&
           (partition_displaces(core->site, claimant->partition, holder->partition) ||
            qos_displaces(claimant->qos, holder->qos, holder->partition));
}

bool queue_displaces_at_once(const struct core *core, const struct queue *claimant,
                             const struct queue *holder)
{
    return queue_displaces(core, claimant, holder) &&
           !partition_exempts(core->site, holder->partition) &&
           !(holder->quota && holder->quota == claimant->quota);
}

static void note_rival(const struct core *core, struct queue *queue, struct queue *other)
{
    if (other->rank >= queue->rank && !queue_displaces_at_once(core, other, queue) &&
        (node_sets_meet(&queue->district->nodes, &other->district->nodes) ||
         (queue->quota && queue->quota == other->quota)))
        g_ptr_array_add(queue->rivals, other);
}

struct queue *queue_for(struct core *core, const struct partition *partition, const struct qos *qos)
{
    struct district *district = &core->districts[partition->index];
    if (district->queues[qos->index])
        return district->queues[qos->index];
    struct queue *queue = district->queues[qos->index] = xcalloc(1, sizeof *queue);
    *queue = (struct queue){
        .partition = partition,
        .qos = qos,
        .district = district,
        .quota = quota_of(core, qos),
        .rank = rank_of_service(partition, qos),
        .displaces_any = district->displaces_any || qos->level > 0,
        .rivals = g_ptr_array_new(),
        .lanes = g_ptr_array_new_with_free_func(lane_free),
        .lanes_by_key = g_tree_new((GCompareFunc)strcmp),
        .closed = node_set_new(core->node_count),
        .fresh = g_array_new(false, false, sizeof(unsigned)),
    };
    queue->reach = view_for(core, queue, VIEW_REACH);
    queue->prospect = view_for(core, queue, VIEW_PROSPECT);
    g_ptr_array_add(queue->rivals, queue);
    for (unsigned i = 0; i < core->queues->len; i++) {
        note_rival(core, queue, core->queues->pdata[i]);
        note_rival(core, core->queues->pdata[i], queue);
    }
    g_ptr_array_add(core->queues, queue);
    for_each_node(node, &district->nodes) g_ptr_array_add(core->nodes[node].queues, queue);
    if (queue->quota)
        g_ptr_array_add(queue->quota->queues, queue);
    return queue;
}

void queue_wake(struct core *core, struct queue *queue)
{
    core->generation++;
    queue->next = NULL;
    if (!queue->is_awake)
        g_ptr_array_add(core->awake, queue);
    queue->is_awake = true;
}

void queue_freshen(struct core *core, struct queue *queue, const struct node *node)
{
    /* Without a head, none of its jobs would fit even in the prospect. */
    if (!queue->head && !queue->head_is_stale)
        return;
    queue_wake(core, queue);
    queue->is_all_fresh |= !node || node == queue->quota || queue->fresh->len == MAX_FRESH_NODES;
    if (!queue->is_all_fresh)
        g_array_append_val(queue->fresh, node->index);
}

void queue_doubt_head(struct core *core, struct queue *queue)
{
    queue->head_is_stale = true;
    queue_wake(core, queue);
}

void queue_sleep(struct queue *queue)
{
    queue->is_awake = queue->is_all_fresh = false;
    g_array_set_size(queue->fresh, 0);
    for (unsigned i = 0; i < queue->lanes->len; i++)
        line_forget_news(queue->lanes->pdata[i]);
}

static double appetite_now(const struct core *core, const struct district *district)
{
    double age = (double)MAX(core->now - district->fed_at, 0);
    return district->appetite ? district->appetite * exp2(-age / APPETITE_HALF_LIFE_MS) : 0;
}

void queue_feed(const struct core *core, const struct queue *queue, int64_t cpus)
{
    struct district *district = queue->district;
    if (!district->displaces_any)
        return;
    district->appetite = appetite_now(core, district) + (double)cpus;
    district->fed_at = core->now;
}

/* Owners take their idle CPUs first. So guests are safest with one who asks for little and has
 * much idle, and each that comes makes the others' nodes a little more attractive. */
float district_danger(const struct core *core, const struct district *district)
{
    return (float)((appetite_now(core, district) + 1) / (double)(MAX(district->free_cpus, 0) + 1));
}
