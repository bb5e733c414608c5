#include "scheduler/core/misfit.h"

#include <inttypes.h>

#include "common/units.h"
#include "scheduler/core/gres_admission.h"
#include "scheduler/core/placement.h"

/* For a demand of which no single part is too large for the largest of the offers. */
static int explain_layout(const struct demand *demand, const GArray *offers, struct error *err)
{
    const char *partition = demand->partition->name;
    bool has_gres = demand->wants.count > 0;
    const char *units = demand->deals_gres ? "GPUs" : "tasks";
    uint64_t capacity = 0;
    uint32_t usable = 0;
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        uint32_t held = demand_capacity(demand, offer->node, offer->room);
        if (!held && demand_requires(demand, offer->node))
            return error_set(err, ENOSPC,
                             "node %s, which --nodelist names, has too few CPUs%s or too little "
                             "memory for the job",
                             offer->node->config->name, has_gres ? " or GRES," : "");
        capacity += held;
        usable += held > 0;
    }
    if (usable < demand_least_nodes(demand))
        return error_set(err, ENOSPC,
                         "the job needs %u node(s), and %u of those that it may use in partition "
                         "%s have %s and the memory",
                         demand_least_nodes(demand), usable, partition,
                         has_gres ? "the GRES, the CPUs" : "both the CPUs");
    if (capacity < demand->units)
        return error_set(err, ENOSPC,
                         "the job has %u %s, and the nodes that it may use in partition %s have "
                         "the %sCPUs and memory for %" PRIu64,
                         demand->units, units, partition, has_gres ? "GRES, " : "", capacity);
    return error_set(err, ENOSPC,
                     "the job's %u %s do not fit on the %u node(s) that it may have in "
                     "partition %s",
                     demand->units, units, demand->max_nodes, partition);
}

/* For a demand that does not fit in the offers, which are whole nodes. */
static int explain_misfit(const struct demand *demand, const GArray *offers, struct error *err)
{
    const struct partition *partition = demand->partition;
    if (offers->len == 0)
        return error_set(
            err, ENOSPC,
            "no node of partition %s is left by --tmp, -B, --nodelist, --exclude and --constraint",
            partition->name);
    struct room largest = { 0 };
    const struct node *widest = g_array_index(offers, struct offer, 0).node;
    int required = 0;
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        if (offer->room.cpus > largest.cpus)
            widest = offer->node;
        largest.cpus = MAX(largest.cpus, offer->room.cpus);
        largest.memory_mib = MAX(largest.memory_mib, offer->room.memory_mib);
        required += demand_requires(demand, offer->node);
    }
    if (demand->required && required < hwloc_bitmap_weight(demand->required))
        return error_set(err, ENOSPC,
                         "--nodelist names a node that is outside partition %s, or that --exclude "
                         "or --constraint rules out",
                         partition->name);
    if (demand_least_nodes(demand) > offers->len)
        return error_set(err, ENOSPC,
                         "the job needs %u nodes, and partition %s has %u that it may use",
                         demand_least_nodes(demand), partition->name, offers->len);

    if (gres_explain_misfit(demand, offers, err) < 0)
        return -err->code;

    bool spreads_freely = demand->units && demand->max_nodes > offers->len;
    uint32_t units = spreads_freely ? 1 : demand_even_units(demand, demand->max_nodes);
    struct room need = demand_room(demand, widest, units);
    uint64_t memory_limit = partition->max_memory_per_node_mib;
    if (memory_limit && need.memory_mib > (int64_t)memory_limit)
        return error_set(err, ENOSPC,
                         "the job needs %s of memory on a node, and partition %s allows %s",
                         format_size((uint64_t)need.memory_mib).text, partition->name,
                         format_size(memory_limit).text);
    if (need.memory_mib > largest.memory_mib)
        return error_set(err, ENOSPC,
                         "the job needs %s of memory on one node, and the most that it can have in "
                         "partition %s is %s; lower %s",
                         format_size((uint64_t)need.memory_mib).text, partition->name,
                         format_size((uint64_t)largest.memory_mib).text,
                         demand->memory_rule == MEMORY_PER_GPU ? "--mem-per-gpu"
                                                               : "--mem or --mem-per-cpu");
    if (need.cpus <= largest.cpus)
        return explain_layout(demand, offers, err);
    int64_t per_cpu_limit = (int64_t)partition->max_memory_per_cpu_mib;
    bool for_memory = per_cpu_limit && need.memory_mib > largest.cpus * per_cpu_limit;
    const char *why = for_memory ? " (its memory counts, by MaxMemPerCPU)"
                      : demand->request->one_thread_per_core && widest->config->cpus_per_core > 1
                          ? " (each that it asks for is a whole core)"
                          : "";
    bool could_spread = demand->units && units > 1 && demand->max_nodes < offers->len &&
                        demand->max_nodes != partition->max_nodes;
    return error_set(err, ENOSPC,
                     "the job needs %" PRId64 " CPUs on one node%s, and the most that it can have "
                     "in partition %s is %" PRId64 "; ask for less%s",
                     need.cpus, why, partition->name, largest.cpus,
                     could_spread ? ", or for more nodes" : "");
}

/* One tally for each kind of node says that it fits, without a look at every node. */
static bool kinds_suffice(const struct lane *lane, const struct demand *demand)
{
    cleanup_with(tally_clear) struct tally tally = tally_new(demand);
    for (unsigned i = 0; i < lane->kinds->len; i++) {
        const struct lane_kind *kind = &g_array_index(lane->kinds, struct lane_kind, i);
        tally_count(&tally, &(struct offer){ .node = kind->sample, .room = kind->sample->size },
                    (int)kind->count);
    }
    return tally_nodes(&tally) > 0;
}

int check_fit(const struct core *core, const struct filter *filter, const struct lane *lane,
              const struct demand *demand, struct error *err)
{
    if (!demand->required && kinds_suffice(lane, demand))
        return 0;
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(struct offer));
    for (unsigned i = 0; i < demand->partition->node_count; i++) {
        const struct node *node = &core->nodes[demand->partition->nodes[i]];
        struct offer offer = { .node = node, .room = node->size };
        if (filter_admits(filter, demand, node))
            g_array_append_val(offers, offer);
    }
    return can_place(demand, offers) ? 0 : explain_misfit(demand, offers, err);
}
