#include "scheduler/core/demand.h"

static int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static void apply_shape(struct demand *demand, const JobRequest *request,
                        hwloc_const_bitmap_t listed)
{
    demand->tasks = request->tasks;
    demand->tasks_per_node = request->tasks_per_node;
    demand->cpus_per_task = MAX(request->cpus_per_task, 1);
    demand->min_nodes = MAX(request->min_nodes, 1);
    demand->max_nodes = MAX(request->max_nodes, demand->min_nodes);
    if (!request->min_nodes && request->tasks)
        demand->max_nodes = request->tasks;
    if (request->tasks) {
        /* As in Slurm, no node is allocated that would have no task. */
        demand->min_nodes = MIN(demand->min_nodes, request->tasks);
        demand->max_nodes = MIN(demand->max_nodes, request->tasks);
    }

    /* A job that may not have as many nodes as it lists chooses among them. */
    uint32_t listed_count = listed ? (uint32_t)hwloc_bitmap_weight(listed) : 0;
    if (!request->min_nodes && !request->tasks)
        demand->max_nodes = MAX(listed_count, 1);
    if (listed_count >= demand->max_nodes)
        demand->among = listed;
    if (listed_count <= demand->max_nodes) {
        demand->required = listed;
        demand->min_nodes = MAX(demand->min_nodes, listed_count);
    }

    if (demand->partition->max_nodes)
        demand->max_nodes = MIN(demand->max_nodes, demand->partition->max_nodes);
    if (!demand->tasks_per_node)
        demand->tasks_per_node = demand->tasks ? demand->tasks : 1;
}

static void apply_memory(struct demand *demand, const JobRequest *request)
{
    uint64_t per_node = request->memory_per_node_mib;
    uint64_t per_cpu = request->memory_per_cpu_mib;
    if ((request->has_memory_per_node_mib && !per_node) ||
        (request->has_memory_per_cpu_mib && !per_cpu)) {
        demand->memory_rule = MEMORY_WHOLE_NODE;
        return;
    }
    if (!per_node && !per_cpu) {
        per_node = demand->partition->default_memory_per_node_mib;
        per_cpu = demand->partition->default_memory_per_cpu_mib;
    }
    if (per_node || per_cpu)
        demand->memory_rule = per_node ? MEMORY_PER_NODE : MEMORY_PER_CPU;
    demand->memory_mib = (int64_t)(per_node ? per_node : per_cpu);
}

struct demand demand_of(const struct submission *submission, const JobStatus *status,
                        const struct partition *partition)
{
    const JobRequest *request = submission->record->request;
    struct demand demand = {
        .partition = partition,
        .exclusive = request->exclusive,
        .time_limit_s = request->time_limit_s,
        .parked = status && status->image ? status : NULL,
    };
    if (!request->has_time_limit_s)
        demand.time_limit_s = partition->default_time_s ?: partition->max_time_s;
    apply_shape(&demand, request, submission->required);
    apply_memory(&demand, request);
    return demand;
}

/* The most that the partition lets these CPUs of the node have. */
static int64_t memory_allowed(const struct demand *demand, const struct node *node, int64_t cpus)
{
    int64_t allowed = node_size(node).memory_mib;
    if (demand->partition->max_memory_per_node_mib)
        allowed = MIN(allowed, (int64_t)demand->partition->max_memory_per_node_mib);
    if (demand->partition->max_memory_per_cpu_mib)
        allowed = MIN(allowed, cpus * (int64_t)demand->partition->max_memory_per_cpu_mib);
    return allowed;
}

static int64_t memory_for(const struct demand *demand, const struct node *node, int64_t cpus)
{
    struct room size = node_size(node);
    switch (demand->memory_rule) {
    case MEMORY_PER_CPU:
        return demand->memory_mib * cpus;
    case MEMORY_PER_NODE:
        return demand->memory_mib;
    case MEMORY_WHOLE_NODE:
        return memory_allowed(demand, node, size.cpus);
    default:
        return CLAMP(size.memory_mib * cpus / size.cpus, 1, memory_allowed(demand, node, cpus));
    }
}

struct room demand_room(const struct demand *demand, const struct node *node, uint32_t tasks)
{
    struct room room = { .cpus = (int64_t)tasks * demand->cpus_per_task };
    room.memory_mib = memory_for(demand, node, room.cpus);
    int64_t node_cpus = node->config->cpus;
    if (demand->exclusive && room.cpus < node_cpus) {
        int64_t for_all = memory_for(demand, node, node_cpus);
        room.memory_mib =
            MAX(room.memory_mib, MIN(for_all, memory_allowed(demand, node, node_cpus)));
        room.cpus = node_cpus;
    }
    /* MaxMemPerCPU is met by charging for more CPUs. */
    int64_t per_cpu_limit = (int64_t)demand->partition->max_memory_per_cpu_mib;
    if (per_cpu_limit)
        room.cpus = MAX(room.cpus, divide_up(room.memory_mib, per_cpu_limit));
    return room;
}

uint32_t demand_capacity(const struct demand *demand, const struct node *node, struct room room)
{
    if (room.cpus < demand->cpus_per_task)
        return 0;
    if (demand->partition->max_memory_per_node_mib)
        room.memory_mib = MIN(room.memory_mib, (int64_t)demand->partition->max_memory_per_node_mib);
    uint32_t most = demand->tasks_per_node;
    if (room_holds(room, demand_room(demand, node, most)))
        return most;
    if (!demand->tasks)
        return 0;

    uint32_t fits = 0;
    for (uint32_t too_many = most; too_many - fits > 1;) {
        uint32_t middle = fits + (too_many - fits) / 2;
        if (room_holds(room, demand_room(demand, node, middle)))
            fits = middle;
        else
            too_many = middle;
    }
    return fits;
}

uint32_t demand_least_nodes(const struct demand *demand)
{
    return MAX(demand->min_nodes, (uint32_t)divide_up(demand->tasks, demand->tasks_per_node));
}

uint32_t demand_least_tasks(const struct demand *demand)
{
    return demand->tasks ?: demand->min_nodes * demand->tasks_per_node;
}

uint32_t demand_even_tasks(const struct demand *demand, uint32_t nodes)
{
    return demand->tasks ? (uint32_t)divide_up(demand->tasks, nodes) : demand->tasks_per_node;
}
