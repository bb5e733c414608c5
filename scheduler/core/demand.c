#include "scheduler/core/demand.h"

#include <string.h>

#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"

static bool is_gpu(const GresRequest *want)
{
    return strcmp(want->name, GPU) == 0;
}

static int64_t count_in(const struct demand *demand, const GresRequest *want,
                        struct portion portion)
{
    if (want == demand->spread)
        return portion.spread;
    return (int64_t)want->count * (want->per == GRES_REQUEST__PER__TASK ? portion.tasks : 1);
}

int64_t demand_gpus(const struct demand *demand, struct portion portion)
{
    int64_t gpus = 0;
    for (unsigned i = 0; i < demand->wants.count; i++)
        if (is_gpu(demand->wants.items[i]))
            gpus += count_in(demand, demand->wants.items[i], portion);
    return MIN(gpus, MAX_JOB_COUNT);
}

/* Sets the units, and returns the most nodes that each get a task and a part of what is spread. */
static uint32_t apply_units(struct demand *demand, const JobRequest *request)
{
    demand->units = request->tasks;
    demand->units_per_node = request->tasks_per_node;
    uint32_t most_nodes = request->tasks ?: UINT32_MAX;
    unsigned job_wide = 0;
    for (unsigned i = 0; i < demand->wants.count; i++)
        if (demand->wants.items[i]->per == GRES_REQUEST__PER__JOB)
            demand->spread = job_wide++ ? NULL : demand->wants.items[i];
    if (job_wide)
        most_nodes = MIN(most_nodes, demand->spread ? (uint32_t)demand->spread->count : 1);

    bool has_own_tasks = demand->spread && is_gpu(demand->spread) && request->tasks_per_gpu;
    demand->deals_gres = has_own_tasks || (demand->spread && !request->tasks);
    if (demand->deals_gres)
        demand->units = demand->units_per_node = (uint32_t)demand->spread->count;
    else if (request->tasks_per_gpu)
        demand->units_per_node =
            request->tasks_per_gpu * (uint32_t)demand_gpus(demand, (struct portion){ 0 });
    return most_nodes;
}

static void apply_shape(struct demand *demand, const JobRequest *request,
                        hwloc_const_bitmap_t listed)
{
    uint32_t most_nodes = apply_units(demand, request);
    demand->min_nodes = MAX(request->min_nodes, 1);
    demand->max_nodes = MAX(request->max_nodes, demand->min_nodes);
    if (!request->min_nodes && demand->units)
        demand->max_nodes = demand->units;
    /* As in Slurm, no node is allocated that would have no task. */
    demand->min_nodes = MIN(demand->min_nodes, most_nodes);
    demand->max_nodes = MIN(demand->max_nodes, most_nodes);

    /* A job that may not have as many nodes as it lists chooses among them. */
    uint32_t listed_count = listed ? (uint32_t)hwloc_bitmap_weight(listed) : 0;
    if (!request->min_nodes && !demand->units)
        demand->max_nodes = CLAMP(listed_count, 1, most_nodes);
    if (listed_count >= demand->max_nodes)
        demand->among = listed;
    if (listed_count <= demand->max_nodes) {
        demand->required = listed;
        demand->min_nodes = MAX(demand->min_nodes, listed_count);
    }

    if (demand->partition->max_nodes)
        demand->max_nodes = MIN(demand->max_nodes, demand->partition->max_nodes);
    if (!demand->units_per_node)
        demand->units_per_node = demand->units ? demand->units : 1;
}

static void apply_cpus(struct demand *demand, const JobRequest *request)
{
    demand->cpus_per_task = MAX(request->cpus_per_task, 1);
    demand->cpus_per_gpu = request->cpus_per_gpu;
    if (!request->cpus_per_task && !request->cpus_per_gpu)
        demand->cpus_per_gpu = demand->partition->default_cpus_per_gpu;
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
    uint64_t per_gpu = request->memory_per_gpu_mib;
    if (!per_node && !per_cpu && !per_gpu && demand_gpus(demand, (struct portion){ 1, 1 }))
        per_gpu = demand->partition->default_memory_per_gpu_mib;
    if (per_gpu) {
        demand->memory_rule = MEMORY_PER_GPU;
        demand->memory_mib = (int64_t)per_gpu;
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

struct demand demand_in_partition(const struct submission *submission, const JobStatus *status,
                                  const struct partition *partition)
{
    const JobRequest *request = submission->record->request;
    struct demand demand = {
        .partition = partition,
        .request = request,
        .wants = { request->gres, (unsigned)request->n_gres },
        .exclusive = request->exclusive,
        .time_limit_s = request->time_limit_s,
        .parked = status && status->image ? status : NULL,
    };
    if (!request->has_time_limit_s)
        demand.time_limit_s = partition->default_time_s ?: partition->max_time_s;
    apply_shape(&demand, request, submission->filter ? submission->filter->required : NULL);
    apply_cpus(&demand, request);
    apply_memory(&demand, request);
    return demand;
}

struct demand demand_of(const struct submission *submission, const JobStatus *status,
                        struct queue *queue)
{
    struct demand demand = demand_in_partition(submission, status, queue->partition);
    demand.queue = queue;
    return demand;
}

struct portion demand_portion(const struct demand *demand, uint32_t units)
{
    const JobRequest *request = demand->request;
    if (!demand->spread)
        return (struct portion){ .tasks = units };
    if (!demand->deals_gres) {
        int64_t count = (int64_t)demand->spread->count;
        int64_t most = count - (demand->min_nodes - 1); /* The other nodes get one each. */
        return (struct portion){ units,
                                 (uint32_t)MIN(divide_up(units * count, demand->units), most) };
    }
    uint32_t tasks = units * request->tasks_per_gpu ?: request->tasks_per_node ?: 1;
    return (struct portion){ MIN(tasks, request->tasks ?: UINT32_MAX), units };
}

static uint32_t *follower_of(const struct demand *demand, struct portion *portion)
{
    return demand->deals_gres ? &portion->tasks : &portion->spread;
}

void demand_trim(const struct demand *demand, struct portion *portions, size_t count)
{
    if (!demand->spread || !demand->request->tasks)
        return;
    int64_t surplus =
        -(int64_t)(demand->deals_gres ? demand->request->tasks : demand->spread->count);
    for (size_t i = 0; i < count; i++)
        surplus += *follower_of(demand, &portions[i]);
    /* This ends, since max_nodes leaves at least one for each node. */
    while (surplus > 0)
        for (size_t i = count; i-- > 0 && surplus > 0;)
            if (*follower_of(demand, &portions[i]) > 1) {
                --*follower_of(demand, &portions[i]);
                surplus--;
            }
}

int64_t demand_gres(const struct demand *demand, struct portion portion, unsigned entry)
{
    int64_t count = 0;
    for (unsigned i = 0; i < demand->wants.count; i++) {
        const GresRequest *want = demand->wants.items[i];
        if (gres_counts(demand->wants.items[entry], want->name, want->type))
            count += count_in(demand, want, portion);
    }
    return count;
}

uint32_t demand_least_nodes(const struct demand *demand)
{
    return MAX(demand->min_nodes, (uint32_t)divide_up(demand->units, demand->units_per_node));
}

uint32_t demand_least_units(const struct demand *demand)
{
    return demand->units ?: demand->min_nodes * demand->units_per_node;
}

uint32_t demand_even_units(const struct demand *demand, uint32_t nodes)
{
    return demand->units ? (uint32_t)divide_up(demand->units, nodes) : demand->units_per_node;
}

uint32_t demand_tasks(const struct demand *demand, uint32_t nodes)
{
    const JobRequest *request = demand->request;
    if (request->tasks)
        return request->tasks;
    if (demand->deals_gres && request->tasks_per_gpu)
        return demand->units * request->tasks_per_gpu;
    return nodes * demand_portion(demand, demand->units_per_node).tasks;
}

struct demand demand_modest(const struct demand *demand)
{
    struct demand modest = *demand;
    if (!demand->units)
        modest.max_nodes = modest.min_nodes;
    else if (demand->queue && demand->queue->quota)
        modest.max_nodes = quota_most_nodes(demand, demand->queue->quota->size);
    return modest;
}
