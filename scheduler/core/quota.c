#include "scheduler/core/quota.h"

#include <string.h>

#include "scheduler/core/gres.h"

/* Far above any use, and low enough to add to. */
#define NO_LIMIT (INT64_C(1) << 60)
#define NO_COUNT_LIMIT (1U << 30)

static int32_t count_limit(uint32_t limit)
{
    return (int32_t)MIN(limit ?: NO_COUNT_LIMIT, NO_COUNT_LIMIT);
}

struct room quota_size(const struct qos *qos)
{
    const struct qos_limits *limits = &qos->limits;
    return (struct room){
        .cpus = limits->cpus ?: NO_LIMIT,
        .memory_mib = (int64_t)limits->memory_mib ?: NO_LIMIT,
        .gres = { [QUOTA_GPUS] = count_limit(limits->gpus),
                  [QUOTA_NODES] = count_limit(limits->nodes),
                  [QUOTA_JOBS] = count_limit(limits->jobs) },
    };
}

struct node *quota_of(const struct core *core, const struct qos *qos)
{
    const struct qos_limits *limits = &qos->limits;
    bool has_any =
        limits->cpus || limits->memory_mib || limits->gpus || limits->nodes || limits->jobs;
    return has_any ? &core->nodes[core->site->node_count + qos->index] : NULL;
}

void quota_count_share(struct room *totals, const struct node *node, struct room share)
{
    totals->cpus += share.cpus;
    totals->memory_mib += share.memory_mib;
    for (unsigned i = 0; i < node->config->gres_count; i++)
        if (strcmp(node->config->gres[i].name, GPU) == 0)
            totals->gres[QUOTA_GPUS] += share.gres[i];
    totals->gres[QUOTA_NODES]++;
    totals->gres[QUOTA_JOBS] = 1;
}

uint32_t quota_most_nodes(const struct demand *demand, struct room room)
{
    int64_t most = room.gres[QUOTA_NODES], gpus = 0;
    for (unsigned i = 0; i < demand->wants.count; i++) {
        const GresRequest *want = demand->wants.items[i];
        if (want->per == GRES_REQUEST__PER__NODE && strcmp(want->name, GPU) == 0)
            gpus += (int64_t)want->count;
    }
    if (gpus)
        most = MIN(most, room.gres[QUOTA_GPUS] / gpus);
    if (demand->memory_rule == MEMORY_PER_NODE && demand->memory_mib > 0)
        most = MIN(most, room.memory_mib / demand->memory_mib);
    return (uint32_t)CLAMP(most, demand->min_nodes, demand->max_nodes);
}

static int64_t amount_in(struct room room, size_t limit)
{
    return limit == 0 ? room.cpus : limit == 1 ? room.memory_mib : room.gres[limit - 2];
}

const char *quota_shortage(const struct node *quota, struct room room, struct room totals,
                           QosLimit *out)
{
    static const struct {
        char *resource;
        const char *reason;
    } limits[] = {
        { "cpu", "QOSGrpCpuLimit" },
        { "mem", "QOSGrpMemLimit" },
        [2 + QUOTA_GPUS] = { "gres/gpu", "QOSGrpGRES" },
        [2 + QUOTA_NODES] = { "node", "QOSGrpNodeLimit" },
        [2 + QUOTA_JOBS] = { "jobs", "QOSGrpJobsLimit" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        if (amount_in(room, i) >= amount_in(totals, i))
            continue;
        *out = (QosLimit)QOS_LIMIT__INIT;
        out->resource = limits[i].resource;
        out->limit = (uint64_t)amount_in(quota->size, i);
        out->used = (uint64_t)(amount_in(quota->size, i) - amount_in(room, i));
        out->needed = (uint64_t)amount_in(totals, i);
        return limits[i].reason;
    }
    return NULL;
}
