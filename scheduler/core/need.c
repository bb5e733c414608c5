#include "scheduler/core/need.h"

#include <string.h>

/* The most that the partition lets these CPUs of the node have. */
static int64_t memory_allowed(const struct demand *demand, const struct node *node, int64_t cpus)
{
    int64_t allowed = (int64_t)node->config->memory_mib;
    if (demand->partition->max_memory_per_node_mib)
        allowed = MIN(allowed, (int64_t)demand->partition->max_memory_per_node_mib);
    if (demand->partition->max_memory_per_cpu_mib)
        allowed = MIN(allowed, cpus * (int64_t)demand->partition->max_memory_per_cpu_mib);
    return allowed;
}

/* How many of the node's CPUs each one that is asked for stands for. */
static int64_t cpu_width(const struct demand *demand, const struct node *node)
{
    return demand->request->one_thread_per_core ? node->config->cpus_per_core : 1;
}

static int64_t whole_cores(const struct node *node, int64_t cpus)
{
    int64_t core = node->config->cpus_per_core;
    return core == 1 ? cpus : divide_up(cpus, core) * core;
}

static int64_t times_memory(const struct demand *demand, int64_t count)
{
    int64_t product = 0;
    return __builtin_mul_overflow(demand->memory_mib, count, &product) || product > INT64_MAX / 2
               ? INT64_MAX / 2
               : product;
}

static int64_t memory_for(const struct demand *demand, const struct node *node, int64_t cpus,
                          int64_t gpus)
{
    const struct site_node *size = node->config;
    switch (demand->memory_rule) {
    case MEMORY_PER_CPU:
        return times_memory(demand, cpus / cpu_width(demand, node));
    case MEMORY_PER_GPU:
        return times_memory(demand, gpus);
    case MEMORY_PER_NODE:
        return demand->memory_mib;
    case MEMORY_WHOLE_NODE:
        return memory_allowed(demand, node, size->cpus);
    default:
        cpus = MIN(cpus, size->cpus);
        return CLAMP((int64_t)size->memory_mib * cpus / size->cpus, 1,
                     memory_allowed(demand, node, cpus));
    }
}

static int64_t gpus_on(const struct node *node)
{
    int64_t gpus = 0;
    for (unsigned i = 0; i < node->config->gres_count; i++)
        if (strcmp(node->config->gres[i].name, GPU) == 0)
            gpus += (int64_t)node->config->gres[i].count;
    return gpus;
}

/* Small enough for registers: placement asks for this many times on every node. */
struct basics {
    int64_t cpus, memory_mib;
};

static struct basics basics_for(const struct demand *demand, const struct node *node,
                                struct portion portion)
{
    int64_t gpus = demand->wants.count ? demand_gpus(demand, portion) : 0;
    int64_t cpus = MAX((int64_t)portion.tasks * demand->cpus_per_task, gpus * demand->cpus_per_gpu);
    cpus = MAX(cpus, demand->request->min_cpus_per_node);
    struct basics room = { .cpus = whole_cores(node, cpus * cpu_width(demand, node)) };
    room.memory_mib = memory_for(demand, node, room.cpus, gpus);
    int64_t node_cpus = node->config->cpus;
    if (demand->exclusive && room.cpus <= node_cpus) {
        int64_t for_all = memory_for(demand, node, node_cpus, gpus_on(node));
        room.memory_mib =
            MAX(room.memory_mib, MIN(for_all, memory_allowed(demand, node, node_cpus)));
        room.cpus = node_cpus;
    }
    /* MaxMemPerCPU is met by charging for more CPUs. */
    int64_t per_cpu_limit = (int64_t)demand->partition->max_memory_per_cpu_mib;
    if (per_cpu_limit)
        room.cpus = MAX(room.cpus, whole_cores(node, divide_up(room.memory_mib, per_cpu_limit)));
    return room;
}

struct room demand_need(const struct demand *demand, const struct node *node,
                        struct portion portion)
{
    struct basics basics = basics_for(demand, node, portion);
    struct room need = demand->exclusive ? node_size(node) : (struct room){ 0 };
    need.cpus = basics.cpus;
    need.memory_mib = basics.memory_mib;
    for (unsigned i = 0; !demand->exclusive && i < demand->wants.count; i++)
        need.gres[i] = (int32_t)MIN(demand_gres(demand, portion, i), MAX_GRES_COUNT + 1);
    return need;
}

struct room demand_room(const struct demand *demand, const struct node *node, uint32_t units)
{
    return demand_need(demand, node, demand_portion(demand, units));
}

/* These have no choice of types, so their needs are in the order of the node. */
static bool knows_types(const struct demand *demand)
{
    return demand->exclusive || demand->parked;
}

struct room demand_view(const struct demand *demand, const struct node *node, struct room room)
{
    return knows_types(demand) ? room : gres_view(demand->wants, node, room);
}

struct room demand_take(const struct demand *demand, const struct node *node, struct room room,
                        struct room need)
{
    return knows_types(demand) ? need : gres_choose(demand->wants, node, room, need);
}

static bool holds_units(const struct demand *demand, const struct node *node,
                        const struct room *view, uint32_t units)
{
    struct portion portion = demand_portion(demand, units);
    for (unsigned i = 0; i < demand->wants.count; i++)
        if (view->gres[i] < demand_gres(demand, portion, i))
            return false;
    struct basics basics = basics_for(demand, node, portion);
    return view->cpus >= basics.cpus && view->memory_mib >= basics.memory_mib;
}

uint32_t demand_capacity(const struct demand *demand, const struct node *node, struct room room)
{
    if (room.cpus < demand->cpus_per_task)
        return 0;
    if (node->config->gres_count) {
        if (demand->exclusive && memcmp(room.gres, node_size(node).gres, sizeof room.gres) != 0)
            return 0;
        room = gres_view(demand->wants, node, room);
    }
    if (demand->partition->max_memory_per_node_mib)
        room.memory_mib = MIN(room.memory_mib, (int64_t)demand->partition->max_memory_per_node_mib);
    uint32_t most = demand->units_per_node;
    if (demand->units && !demand->deals_gres)
        most = (uint32_t)MIN(most, room.cpus / demand->cpus_per_task);
    if (holds_units(demand, node, &room, most))
        return most;
    if (!demand->units)
        return 0;

    uint32_t fits = 0;
    for (uint32_t too_many = most; too_many - fits > 1;) {
        uint32_t middle = fits + (too_many - fits) / 2;
        if (holds_units(demand, node, &room, middle))
            fits = middle;
        else
            too_many = middle;
    }
    return fits;
}
