#include "scheduler/core/thrift.h"

#include "scheduler/core/need.h"
#include "scheduler/core/placement.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"

enum measure {
    BY_CPUS,
    BY_THREADS, /* A job gets whole cores. */
    BY_MEMORY,
    BY_GPUS,
    MEASURE_COUNT,
};

static const struct node *sample_of(const struct lane *lane, unsigned kind)
{
    return g_array_index(lane->kinds, struct lane_kind, kind).sample;
}

/* 0 if the QOS does not limit that. */
static int64_t size_by(const struct lane *lane, enum measure measure, const struct node *node)
{
    const struct qos_limits *limits = &lane->queue->qos->limits;
    if (measure == BY_CPUS)
        return limits->cpus ? node->size.cpus : 0;
    if (measure == BY_THREADS)
        return limits->cpus ? node->config->cpus_per_core : 0;
    if (measure == BY_MEMORY)
        return limits->memory_mib ? node->size.memory_mib : 0;
    struct room totals = { 0 };
    if (limits->gpus && lane->exclusive)
        quota_count_share(&totals, node, node->size);
    return totals.gres[QUOTA_GPUS];
}

/* Whether some kinds are larger than this one, and no earlier one is of its size. */
static bool is_new_cap(const struct lane *lane, enum measure measure, unsigned kind)
{
    int64_t cap = size_by(lane, measure, sample_of(lane, kind));
    bool any_larger = false;
    for (unsigned i = 0; i < lane->kinds->len; i++) {
        int64_t size = size_by(lane, measure, sample_of(lane, i));
        if (i < kind && size == cap)
            return false;
        any_larger |= size > cap;
    }
    return any_larger;
}

static void narrow(struct thrift *thrift, enum measure measure, int64_t cap)
{
    thrift_clear(thrift);
    thrift->lane = *thrift->whole;
    thrift->lane.line = NULL;
    thrift->lane.nodes = node_set_new(thrift->core->node_count);
    thrift->lane.node_count = 0;
    for_each_node(node, &thrift->whole->nodes)
    {
        if (size_by(thrift->whole, measure, &thrift->core->nodes[node]) > cap)
            continue;
        node_set_add(&thrift->lane.nodes, (unsigned)node);
        thrift->lane.node_count++;
    }
}

bool thrift_next(struct thrift *thrift)
{
    const struct lane *whole = thrift->whole;
    while (whole->queue->quota && thrift->step < MEASURE_COUNT * whole->kinds->len) {
        enum measure measure = thrift->step % MEASURE_COUNT;
        unsigned kind = thrift->step++ / MEASURE_COUNT;
        if (is_new_cap(whole, measure, kind)) {
            narrow(thrift, measure, size_by(whole, measure, sample_of(whole, kind)));
            return true;
        }
    }
    return false;
}

void thrift_clear(struct thrift *thrift)
{
    free(take_pointer(&thrift->lane.nodes.words));
}

static GArray *idle_offers(const struct core *core, const struct lane *lane,
                           const struct demand *demand)
{
    GArray *offers = g_array_new(false, false, sizeof(struct offer));
    autofree uint32_t *offered = xcalloc(core->kind_count, sizeof *offered);
    for_each_node(index, &lane->nodes)
    {
        const struct node *node = &core->nodes[index];
        if (offered[node->kind]++ >= demand->max_nodes && !demand_requires(demand, node))
            continue;
        int64_t size = size_by(lane, BY_CPUS, node) ?: size_by(lane, BY_MEMORY, node) ?: size_by(lane, BY_GPUS, node);
        struct offer offer = { node, node->size, .reluctance = (uint64_t)(INT64_MAX - size) };
        g_array_append_val(offers, offer);
    }
    return offers;
}

/* Returns whether the job fits the lane and the quota. Leaves *totals alone if not the lane. */
static bool count_on_largest(const struct core *core, const struct lane *lane,
                             const struct demand *demand, struct room *totals)
{
    g_autoptr(GArray) offers = idle_offers(core, lane, demand);
    g_autoptr(GArray) slots = place(demand, offers);
    if (!slots)
        return false;
    *totals = (struct room){ 0 };
    for (unsigned i = 0; i < slots->len; i++) {
        const struct slot *slot = &g_array_index(slots, struct slot, i);
        quota_count_share(totals, slot->node,
                          demand_take(demand, slot->node, slot->offered, slot->room));
    }
    return room_holds(lane->queue->quota->size, *totals);
}

struct room thrift_totals(const struct core *core, const struct lane *lane,
                          const struct demand *demand)
{
    struct demand modest = demand->units ? *demand : demand_modest(demand);
    struct room totals = { 0 };
    cleanup_with(thrift_clear) struct thrift thrift = { .core = core, .whole = lane };
    bool fits = count_on_largest(core, lane, &modest, &totals);
    while (!fits && thrift_next(&thrift))
        fits = count_on_largest(core, &thrift.lane, &modest, &totals);
    return totals;
}
