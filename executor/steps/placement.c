#include "executor/steps/placement.h"

#include <sys/param.h>

#include "common/memory.h"

static int compare(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int by_share(const void *a, const void *b)
{
    return compare(((const struct room *)a)->share, ((const struct room *)b)->share);
}

static int by_necessity(const struct room *a, const struct room *b)
{
    return compare(b->is_required, a->is_required) ?: compare(b->tasks > 0, a->tasks > 0);
}

static int first_nodes_first(const void *a, const void *b)
{
    return by_necessity(a, b) ?: by_share(a, b);
}

static int most_tasks_first(const void *left, const void *right)
{
    const struct room *a = left, *b = right;
    return by_necessity(a, b) ?: compare(b->tasks, a->tasks) ?: by_share(a, b);
}

static int most_gpus_first(const void *left, const void *right)
{
    const struct room *a = left, *b = right;
    return by_necessity(a, b) ?: compare(b->gpus, a->gpus) ?: most_tasks_first(a, b);
}

/* How many rooms the step takes from the front; 0 if these will not do. */
static size_t take_first(const struct demand *demand, const struct room *rooms, size_t count)
{
    uint64_t tasks = 0, gpus = 0;
    size_t enough = 0;
    for (size_t i = 0; i < MIN(count, demand->most_nodes) && rooms[i].tasks > 0; i++) {
        tasks += rooms[i].tasks;
        gpus += rooms[i].gpus;
        if (i + 1 >= demand->least_nodes && tasks >= demand->tasks && gpus >= demand->gpus)
            enough = i + 1;
        if (enough >= demand->usual_nodes)
            break;
    }
    return enough;
}

size_t placement_choose(const struct demand *demand, struct room *rooms, size_t count)
{
    static const comparison_fn_t orders[] = { first_nodes_first, most_tasks_first,
                                              most_gpus_first };
    for (size_t i = 0; i < count; i++)
        if (!demand->tasks && rooms[i].tasks < demand->tasks_per_node)
            rooms[i].tasks = 0;
    size_t chosen = 0;
    comparison_fn_t best = orders[0];
    for (size_t i = 0; i < ARRAY_LENGTH(orders) && (!chosen || chosen > demand->usual_nodes); i++) {
        qsort(rooms, count, sizeof *rooms, orders[i]);
        size_t taken = take_first(demand, rooms, count);
        if (taken && (!chosen || taken < chosen)) {
            chosen = taken;
            best = orders[i];
        }
    }
    qsort(rooms, count, sizeof *rooms, best);
    qsort(rooms, chosen, sizeof *rooms, by_share);
    return chosen;
}

/* Adds tasks to the nodes in turn, and returns how many are left over. */
static uint32_t fill_evenly(const struct room *rooms, size_t count, bool only_as_the_job,
                            uint32_t left, uint32_t *tasks)
{
    for (uint32_t before = 0; left != before;) {
        before = left;
        for (size_t i = 0; i < count && left > 0; i++) {
            if (tasks[i] < rooms[i].tasks &&
                (!only_as_the_job || tasks[i] < MAX(rooms[i].job_tasks, 1))) {
                tasks[i]++;
                left--;
            }
        }
    }
    return left;
}

/* Gives the nodes `run` ranks at a time, but keeps one back for each node that has none yet. */
static void deal_ranks(StepLayout *layout, const uint32_t *limits, uint32_t run)
{
    size_t empty = layout->n_nodes;
    for (uint32_t rank = 0; rank < layout->tasks;) {
        for (size_t i = 0; i < layout->n_nodes; i++) {
            StepNode *node = layout->nodes[i];
            empty -= node->n_ranks == 0;
            for (uint32_t j = 0;
                 j < run && node->n_ranks < limits[i] && rank + empty < layout->tasks; j++)
                node->ranks[node->n_ranks++] = rank++;
        }
    }
}

void placement_deal(const struct demand *demand, const StepRequest *request,
                    const struct room *rooms, size_t count, StepLayout *layout)
{
    bool in_planes = request->over_nodes == SPREAD__PLANE;
    autofree uint32_t *limits = xcalloc(count, sizeof *limits);
    layout->tasks = demand->tasks ?: (uint32_t)count * demand->tasks_per_node;
    if (demand->tasks && !in_planes)
        fill_evenly(rooms, count, false, fill_evenly(rooms, count, true, layout->tasks, limits),
                    limits);
    else
        for (size_t i = 0; i < count; i++)
            limits[i] = demand->tasks ? rooms[i].tasks : demand->tasks_per_node;

    layout->n_nodes = count;
    layout->nodes = xcalloc(count, sizeof(StepNode *));
    for (size_t i = 0; i < count; i++) {
        StepNode *node = layout->nodes[i] = xcalloc(1, sizeof *node);
        step_node__init(node);
        node->share = rooms[i].share;
        node->ranks = xcalloc(limits[i], sizeof *node->ranks);
    }
    if (in_planes)
        deal_ranks(layout, limits, request->plane_size ?: 1);
    else
        deal_ranks(layout, limits, request->over_nodes == SPREAD__CYCLIC ? 1 : UINT32_MAX);
}
