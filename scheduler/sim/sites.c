#include "scheduler/sim/sites.h"

#include "common/memory.h"

const char *sharing_name(enum sharing sharing)
{
    static const char *const names[] = {
        [SHARING_NONE] = "none",
        [SHARING_REQUEUE] = "requeue",
        [SHARING_CHECKPOINT] = "checkpoint",
    };
    return names[sharing];
}

int site_as_pool(uint32_t cpus, bool backfills, struct site **out, struct error *err)
{
    struct site *site;
    if (site_parse("the pool",
                   "NodeName=pool CPUs=1 RealMemory=1\n"
                   "PartitionName=pool Nodes=ALL Default=YES\n",
                   &site, err) < 0)
        return -err->code;
    /* A configuration allows no node of this size. With 1 MiB for each CPU, which is what jobs then
     * get by default, memory never decides. */
    struct site_node *pool = &site->nodes[0];
    pool->cpus = pool->sockets = cpus;
    pool->memory_mib = cpus;
    site->backfills = backfills;
    site->priority = (struct priority_rules){
        .max_age_s = site->priority.max_age_s,
        .period_s = site->priority.period_s,
    };
    *out = site;
    return 0;
}

static bool is_owned(const struct partition *partition)
{
    return partition->owners[0] != NULL;
}

int site_admit_guests(struct site *site, struct error *err)
{
    if (!site->default_partition || is_owned(site->default_partition))
        return error_set(err, EINVAL,
                         "guests are submitted to the default partition, so give Default=YES to "
                         "one without an Owner");
    struct partition *guests = &site->partitions[site->default_partition->index];
    g_strfreev(guests->allow_groups);
    guests->allow_groups = g_new0(char *, 1);
    return 0;
}

bool site_has_owners(const struct site *site)
{
    for (unsigned i = 0; i < site->partition_count; i++)
        if (is_owned(&site->partitions[i]))
            return true;
    return false;
}

static void drop_owned_nodes(const struct site *site, struct partition *guests)
{
    autofree bool *has_owner = xcalloc(site->node_count, sizeof *has_owner);
    for (unsigned i = 0; i < site->partition_count; i++)
        for (unsigned n = 0; n < site->partitions[i].node_count; n++)
            has_owner[site->partitions[i].nodes[n]] |= is_owned(&site->partitions[i]);
    unsigned kept = 0;
    for (unsigned n = 0; n < guests->node_count; n++)
        if (!has_owner[guests->nodes[n]])
            guests->nodes[kept++] = guests->nodes[n];
    guests->node_count = kept;
}

struct unshared site_share(struct site *site, enum sharing sharing)
{
    static const enum preempt_mode modes[] = {
        [SHARING_NONE] = PREEMPT_OFF,
        [SHARING_REQUEUE] = PREEMPT_REQUEUE,
        [SHARING_CHECKPOINT] = PREEMPT_CHECKPOINT,
    };
    struct partition *guests = &site->partitions[site->default_partition->index];
    struct unshared unshared = { guests, *guests };
    guests->nodes = g_memdup2(guests->nodes, guests->node_count * sizeof *guests->nodes);
    guests->preempt_mode = modes[sharing];
    if (sharing == SHARING_NONE)
        drop_owned_nodes(site, guests);
    return unshared;
}

void site_unshare(struct unshared *unshared)
{
    g_free(unshared->guests->nodes);
    *unshared->guests = unshared->before;
}
