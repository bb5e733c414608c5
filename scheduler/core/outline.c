#include "scheduler/core/outline.h"

#include "scheduler/core/job.h"
#include "scheduler/core/need.h"
#include "scheduler/core/quota.h"

static uint32_t bounded(int64_t amount)
{
    return (uint32_t)CLAMP(amount, 0, UINT32_MAX);
}

static void lower(struct outline *outline, enum bound bound, int64_t amount)
{
    outline->at_least[bound] = MIN(outline->at_least[bound], bounded(amount));
}

static struct outline outline_of_image(const struct demand *demand)
{
    const JobStatus *parked = demand->parked;
    struct outline outline = { {
        [SECONDS] = parked->time_limit_s ? bounded(divide_up(job_time_left_ms(parked), 1000))
                                         : NO_TIME_LIMIT,
        [NODE_CPUS] = UINT32_MAX,
        [NODE_MEMORY] = UINT32_MAX,
        [NODE_GRES] = demand->wants.count > 0,
        [NODES] = (uint32_t)parked->n_shares,
    } };
    for (size_t i = 0; i < parked->n_shares; i++) {
        const Share *share = parked->shares[i];
        /* An exclusive job may go back to the smaller node on which its image was made. */
        uint32_t cpus = demand->exclusive && i == 0 ? 1 : share->cpus;
        lower(&outline, NODE_CPUS, cpus);
        lower(&outline, NODE_MEMORY, MAX((int64_t)share->memory_mib, 1));
        outline.at_least[ALL_CPUS] += cpus;
        outline.at_least[PEAK_CPUS] = MAX(outline.at_least[PEAK_CPUS], cpus);
    }
    return outline;
}

static int64_t memory_for_cpu(const struct demand *demand, const struct node *node)
{
    const struct partition *partition = demand->partition;
    if (demand->memory_rule == MEMORY_PER_CPU)
        return demand->memory_mib /
               (demand->request->one_thread_per_core ? node->config->cpus_per_core : 1);
    bool is_capped = partition->max_memory_per_cpu_mib || partition->max_memory_per_node_mib;
    return demand->memory_rule == MEMORY_IN_PROPORTION && !is_capped
               ? node->size.memory_mib / node->size.cpus
               : 0;
}

struct outline outline_of(const struct lane *lane, const struct demand *demand)
{
    if (demand->parked)
        return outline_of_image(demand);
    int64_t most_on_node = 1;
    for (unsigned i = 0; i < lane->kinds->len; i++) {
        const struct node *node = g_array_index(lane->kinds, struct lane_kind, i).sample;
        int64_t capacity = demand_capacity(demand, node, node->size);
        most_on_node = MAX(most_on_node, capacity);
    }
    int64_t most_nodes = MAX(MIN(demand->max_nodes, lane->node_count), 1);
    uint32_t peak = demand_even_units(demand, (uint32_t)most_nodes);
    uint32_t least = demand->units
                         ? (uint32_t)MAX(demand->units - (most_nodes - 1) * most_on_node, 1)
                         : demand->units_per_node;
    uint32_t nodes = MAX(demand->min_nodes, (uint32_t)divide_up(demand->units, most_on_node));
    int64_t tasks = demand->deals_gres ? nodes : demand_least_units(demand);
    struct outline outline = { {
        [ALL_CPUS] = bounded(tasks * demand->cpus_per_task),
        [SECONDS] = demand->request->time_min_s ?: demand->time_limit_s ?: NO_TIME_LIMIT,
        [NODE_CPUS] = UINT32_MAX,
        [NODE_MEMORY] = UINT32_MAX,
        [NODE_GRES] =
            demand->wants.count ? bounded(demand_gres(demand, demand_portion(demand, least), 0)) : 0,
        [NODES] = nodes,
        [MEMORY_FOR_CPU] = UINT32_MAX,
        [PEAK_CPUS] = UINT32_MAX,
    } };
    for (unsigned i = 0; i < lane->kinds->len; i++) {
        const struct node *node = g_array_index(lane->kinds, struct lane_kind, i).sample;
        struct room room = demand_room(demand, node, least);
        lower(&outline, NODE_CPUS, room.cpus);
        lower(&outline, NODE_MEMORY, MAX(room.memory_mib, 1));
        lower(&outline, MEMORY_FOR_CPU, memory_for_cpu(demand, node));
        lower(&outline, PEAK_CPUS,
              peak == least ? room.cpus : demand_room(demand, node, peak).cpus);
    }
    return outline;
}

/* A byte: the power of two, and the next three bits. */
static uint64_t magnitude(uint32_t amount)
{
    unsigned zeros = amount ? (unsigned)__builtin_clz(amount) : 0;
    return amount ? (31 - zeros) << 3 | (amount << zeros >> 28 & 7) : 0;
}

uint64_t outline_key(const struct outline *outline)
{
    uint64_t key = 0;
    for (unsigned i = 0; i < BOUND_COUNT; i++) {
        /* Gives each bit of the byte a byte of its own. */
        uint64_t bits = magnitude(outline->at_least[i]);
        bits = (bits | bits << 28) & UINT64_C(0x0000000f0000000f);
        bits = (bits | bits << 14) & UINT64_C(0x0003000300030003);
        bits = (bits | bits << 7) & UINT64_C(0x0101010101010101);
        key |= bits << (BOUND_COUNT - 1 - i);
    }
    return key;
}

struct room outline_totals(const struct lane *lane, const struct outline *outline)
{
    const uint32_t *least = outline->at_least;
    int64_t nodes = least[NODES];
    return (struct room){
        .cpus = MAX(least[ALL_CPUS], nodes * least[NODE_CPUS]),
        .memory_mib =
            MAX((int64_t)least[ALL_CPUS] * least[MEMORY_FOR_CPU], nodes * least[NODE_MEMORY]),
        .gres = { [QUOTA_GPUS] =
                      lane->wants_gpus ? (int32_t)MIN(nodes * least[NODE_GRES], INT32_MAX) : 0,
                  [QUOTA_NODES] = (int32_t)nodes,
                  [QUOTA_JOBS] = 1 },
    };
}
