#include "scheduler/core/view.h"

#include "partitions/policy.h"
#include "scheduler/core/booking.h"
#include "scheduler/core/job.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/victims.h"

bool tenant_stays_for(const struct core *core, const struct queue *queue, const struct job *tenant)
{
    return (queue && tenant->queue && queue_displaces(core, tenant->queue, queue)) ||
           job_is_out_of_reach(core, tenant);
}

static struct room room_in(const struct core *core, const struct view *view,
                           const struct node *node)
{
    if (!node_takes_jobs(node))
        return (struct room){ 0 };
    bool is_reach = view->kind == VIEW_REACH;
    struct room room = is_reach ? node->free : node->size;
    if (!node->config || (!view->viewer && (is_reach || !core->nodes_down)))
        return room;
    for (unsigned i = 0; i < node->tenants->len; i++) {
        struct tenant tenant = node_tenant(node, i);
        if (is_reach && may_displace(core, view->viewer, tenant.job))
            room = room_add(room, job_yield_of(tenant.job, tenant.room));
        else if (!is_reach && tenant_stays_for(core, view->viewer, tenant.job))
            room = room_subtract(room, tenant.room);
    }
    return room;
}

static void reclassify(uint64_t *classes, unsigned count, uint64_t bit, int64_t was, int64_t is)
{
    unsigned from = was > 0 ? class_of(was, count) + 1 : 0;
    unsigned to = is > 0 ? class_of(is, count) + 1 : 0;
    for (unsigned class = MIN(from, to); class < MAX(from, to); class ++)
        classes[class] ^= bit;
}

static void update(const struct core *core, struct view *view, const struct node *node)
{
    struct room was = view->rooms[node->index], is = room_in(core, view, node);
    view->has_grown = !room_holds(was, is);
    view->has_shrunk = !room_holds(is, was);
    view->rooms[node->index] = is;
    if (!node->config || !(view->has_grown || view->has_shrunk))
        return;
    struct block *block = &view->blocks[node->index / NODES_PER_WORD];
    uint64_t bit = node_bit(node->index);
    block->cpu_sum += MAX(is.cpus, 0) - MAX(was.cpus, 0);
    reclassify(block->cpus, CPU_CLASSES, bit, was.cpus, is.cpus);
    reclassify(block->memory, MEMORY_CLASSES, bit, was.memory_mib, is.memory_mib);
    block->gres &= ~bit;
    for (unsigned i = 0; i < node->config->gres_count; i++)
        if (is.gres[i] > 0)
            block->gres |= bit;
}

/* Lists the partitions and the QOS that make a difference to the queue in such a view. */
static GBytes *signature_of(const struct site *site, const struct queue *queue, enum view_kind kind)
{
    GByteArray *list = g_byte_array_new();
    for (unsigned i = 0; queue && i < site->partition_count + site->qos_count; i++) {
        bool counts = false;
        if (i < site->partition_count && kind == VIEW_REACH)
            counts = partition_displaces(site, queue->partition, &site->partitions[i]);
        else if (i < site->partition_count)
            counts = partition_displaces(site, &site->partitions[i], queue->partition);
        else if (kind == VIEW_REACH)
            counts = queue->qos->preempts[i - site->partition_count];
        else
            counts = qos_displaces(&site->qoses[i - site->partition_count], queue->qos,
                                   queue->partition);
        if (counts)
            g_byte_array_append(list, (const uint8_t *)&i, sizeof i);
    }
    return g_byte_array_free_to_bytes(list);
}

struct view *view_for(struct core *core, const struct queue *queue, enum view_kind kind)
{
    g_autoptr(GBytes) signature = signature_of(core->site, queue, kind);
    for (unsigned i = 0; i < core->views->len; i++) {
        struct view *view = core->views->pdata[i];
        if (view->kind == kind && g_bytes_equal(view->signature, signature))
            return view;
    }
    struct view *view = xcalloc(1, sizeof *view);
    *view = (struct view){
        .kind = kind,
        .viewer = g_bytes_get_size(signature) ? queue : NULL,
        .signature = g_bytes_ref(signature),
        .rooms = xcalloc(core->node_count, sizeof *view->rooms),
        .blocks = xcalloc(node_words(core->node_count), sizeof *view->blocks),
    };
    for (unsigned i = 0; i < core->node_count; i++)
        update(core, view, &core->nodes[i]);
    g_ptr_array_add(core->views, view);
    return view;
}

void view_free(void *argument)
{
    struct view *view = argument;
    g_bytes_unref(view->signature);
    free(view->rooms);
    free(view->blocks);
    free(view);
}

void node_touch(struct core *core, struct node *node)
{
    if (!node->is_touched)
        g_ptr_array_add(core->touched, node);
    node->is_touched = true;
}

void node_disturb(struct core *core, struct node *node)
{
    node_touch(core, node);
    node->is_disturbed = true;
}

static void tell_queue(struct core *core, struct queue *queue, const struct node *node)
{
    /* A booking finds out for itself whether it still holds. */
    if (node->is_disturbed || queue->prospect->has_grown ||
        (queue->prospect->has_shrunk && queue->head && !queue->booking))
        queue_doubt_head(core, queue);
    if (queue->prospect->has_grown && !queue->booking)
        queue->head_is_tried = false;
    if (node->is_disturbed || queue->reach->has_grown) {
        queue->head_is_tried = false;
        queue_freshen(core, queue, node);
    }
}

static void refresh_node(struct core *core, struct node *node)
{
    int64_t free_before = core->free->rooms[node->index].cpus;
    for (unsigned i = 0; i < core->views->len; i++)
        update(core, core->views->pdata[i], node);
    for (unsigned i = 0; i < node->districts->len; i++)
        ((struct district *)node->districts->pdata[i])->free_cpus +=
            core->free->rooms[node->index].cpus - free_before;
    for (unsigned i = 0; i < node->queues->len; i++)
        tell_queue(core, node->queues->pdata[i], node);
    claims_refresh(core, node);
    node->is_touched = node->is_disturbed = false;
}

void views_refresh(struct core *core)
{
    for (unsigned i = 0; i < core->touched->len; i++)
        refresh_node(core, core->touched->pdata[i]);
    core->generation += core->touched->len > 0;
    g_ptr_array_set_size(core->touched, 0);
}
