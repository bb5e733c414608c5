#include "executor/steps/binding_plan.h"

#include "common/memory.h"

static bool all_below(const uint32_t *indexes, size_t count, size_t limit)
{
    for (size_t i = 0; i < count; i++)
        if (indexes[i] >= limit)
            return false;
    return true;
}

static int check_layout(const Lodging *lodging, const RunTasks *run, struct error *err)
{
    const StepNode *node = run->node < run->layout->n_nodes ? run->layout->nodes[run->node] : NULL;
    if (!node || !node->n_ranks || !node->n_cpus ||
        !all_below(node->cpus, node->n_cpus, lodging->n_cpus) ||
        !all_below(node->gpus, node->n_gpus, lodging->n_gpus))
        return error_set(err, EINVAL, "the step's layout does not fit what the job has here");
    return 0;
}

/* One of the three options' lists, and what it may name. */
struct listing {
    const char *option;
    const char *noun;
    Binding__Numbers *const *items;
    size_t count;
    struct id_set allowed;
};

static int take_listed(const struct listing *listing, size_t task, struct id_set *out,
                       struct error *err)
{
    const Binding__Numbers *item = listing->count ? listing->items[task % listing->count] : NULL;
    if (!item || !item->n_numbers)
        return error_set(err, EINVAL, "%s lists no %s for a task", listing->option, listing->noun);
    for (size_t i = 0; i < item->n_numbers; i++) {
        if (id_set_has(&listing->allowed, item->numbers[i])) {
            id_set_add(out, item->numbers[i]);
            continue;
        }
        autofree char *allowed = id_set_format(&listing->allowed);
        return error_set(err, EINVAL, "%s names %s %u, but on this node the step has %s",
                         listing->option, listing->noun, item->numbers[i], allowed);
    }
    return 0;
}

static int plan_cpus(struct binding_plan *plan, struct error *err)
{
    const Binding *binding = plan->run->binding;
    if (binding->cpu_rule != BINDING__CPU_RULE__LISTED) {
        binding_deal_cpus(plan);
        return 0;
    }
    struct listing listing = { "--cpu-bind", "CPU", binding->cpus, .count = binding->n_cpus };
    for (size_t i = 0; i < plan->node->n_cpus; i++)
        id_set_add(&listing.allowed, plan->lodging->cpus[plan->node->cpus[i]]->number);
    plan->binds_cpus = true;
    for (size_t task = 0; task < plan->node->n_ranks; task++)
        if (take_listed(&listing, task, &plan->places[task].cpus, err) < 0)
            return -err->code;
    return 0;
}

/* Steps share their job's memory, so a list may name any node that the job has a CPU on. */
static int plan_memory(struct binding_plan *plan, size_t task, struct error *err)
{
    const Binding *binding = plan->run->binding;
    struct place *place = &plan->places[task];
    struct listing listing = { "--mem-bind", "NUMA node", binding->memory_nodes,
                               .count = binding->n_memory_nodes };
    for (size_t i = 0; i < plan->lodging->n_cpus; i++) {
        const Cpu *cpu = plan->lodging->cpus[i];
        id_set_add(&listing.allowed, cpu->memory_node);
        if (binding->memory_rule == BINDING__MEMORY_RULE__LOCAL &&
            id_set_has(&place->cpus, cpu->number))
            id_set_add(&place->memory_nodes, cpu->memory_node);
    }
    if (binding->memory_rule == BINDING__MEMORY_RULE__LISTED_NODES)
        return take_listed(&listing, task, &place->memory_nodes, err);
    return 0;
}

/* `gpu` counts the step's. */
static bool is_near(const struct binding_plan *plan, size_t gpu, const struct place *place)
{
    const Gpu *device = plan->lodging->gpus[plan->node->gpus[gpu]];
    for (size_t i = 0; i < device->n_near_cpus; i++)
        if (id_set_has(&place->cpus, device->near_cpus[i]))
            return true;
    return false;
}

/* Each GPU goes to `sharers` tasks before any goes to more. Among equals, a near one is first. */
static void deal_gpu(const struct binding_plan *plan, const struct place *place, uint32_t sharers,
                     uint32_t *users, struct id_set *chosen)
{
    size_t best = 0;
    uint64_t best_cost = UINT64_MAX;
    for (size_t gpu = 0; gpu < plan->node->n_gpus; gpu++) {
        uint64_t cost = 2 * (uint64_t)(users[gpu] / sharers) + !is_near(plan, gpu, place);
        if (cost < best_cost && !id_set_has(chosen, (uint32_t)gpu)) {
            best = gpu;
            best_cost = cost;
        }
    }
    users[best]++;
    id_set_add(chosen, (uint32_t)best);
}

/* Leaves `chosen`, which counts the step's GPUs, empty for all of them. */
static int choose_gpus(const struct binding_plan *plan, size_t task, uint32_t *users,
                       struct id_set *chosen, struct error *err)
{
    const Binding *binding = plan->run->binding;
    const struct place *place = &plan->places[task];
    uint32_t count = binding->gpu_count ?: 1;
    struct listing listing = { "--gpu-bind", "GPU", binding->gpus, .count = binding->n_gpus };
    for (uint32_t gpu = 0; gpu < plan->node->n_gpus; gpu++) {
        id_set_add(&listing.allowed, gpu);
        if (binding->gpu_rule == BINDING__GPU_RULE__CLOSEST && is_near(plan, gpu, place))
            id_set_add(chosen, gpu);
        if (binding->gpu_rule == BINDING__GPU_RULE__PER_TASK && gpu < count)
            deal_gpu(plan, place, 1, users, chosen);
    }
    if (binding->gpu_rule == BINDING__GPU_RULE__SINGLE)
        deal_gpu(plan, place, count, users, chosen);
    if (binding->gpu_rule == BINDING__GPU_RULE__LISTED_GPUS)
        return take_listed(&listing, task, chosen, err);
    return 0;
}

static int plan_gpus(struct binding_plan *plan, struct error *err)
{
    const StepNode *node = plan->node;
    autofree uint32_t *users = xcalloc(node->n_gpus + 1, sizeof *users);
    for (size_t task = 0; task < node->n_ranks && node->n_gpus > 0; task++) {
        struct id_set chosen = { 0 };
        if (choose_gpus(plan, task, users, &chosen, err) < 0)
            return -err->code;
        bool sees_all = id_set_count(&chosen) == 0;
        for (uint32_t gpu = 0; gpu < node->n_gpus; gpu++)
            if (sees_all || id_set_has(&chosen, gpu))
                id_set_add(&plan->places[task].gpus, node->gpus[gpu]);
    }
    return 0;
}

static int plan_places(struct binding_plan *plan, struct error *err)
{
    if (plan_cpus(plan, err) < 0)
        return -err->code;
    for (size_t task = 0; task < plan->node->n_ranks; task++)
        if (plan_memory(plan, task, err) < 0)
            return -err->code;
    return plan_gpus(plan, err);
}

int binding_plan_new(const Lodging *lodging, const RunTasks *run, struct binding_plan **out,
                     struct error *err)
{
    if (check_layout(lodging, run, err) < 0)
        return -err->code;
    struct binding_plan *plan = xcalloc(1, sizeof *plan);
    plan->lodging = lodging;
    plan->run = run;
    plan->node = run->layout->nodes[run->node];
    plan->places = xcalloc(plan->node->n_ranks, sizeof *plan->places);
    if (plan_places(plan, err) < 0) {
        binding_plan_free(plan);
        return -err->code;
    }
    *out = plan;
    return 0;
}

void binding_plan_free(struct binding_plan *plan)
{
    if (plan)
        free(plan->places);
    free(plan);
}
