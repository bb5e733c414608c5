#include "scheduler/sim/machines.h"

#include "common/memory.h"

/* What a dump or a restore takes, however small. */
enum {
    OVERHEAD_MS = 100
};

struct dump {
    const struct footprint *footprint;
    uint64_t mib;
    int64_t end;
};

struct machine {
    uint64_t wanted_mib;
    GArray *dumps; /* struct dump. They take turns at the disk, and are in that order. */
};

struct machines {
    const struct site *site;
    const struct costs *costs;
    struct machine *nodes;
};

struct machines *machines_new(const struct site *site, const struct costs *costs)
{
    struct machines *machines = xcalloc(1, sizeof *machines);
    *machines = (struct machines){ site, costs, xcalloc(site->node_count, sizeof(struct machine)) };
    for (unsigned i = 0; i < site->node_count; i++)
        machines->nodes[i].dumps = g_array_new(false, false, sizeof(struct dump));
    return machines;
}

void machines_free(struct machines *machines)
{
    for (unsigned i = 0; i < machines->site->node_count; i++)
        g_array_unref(machines->nodes[i].dumps);
    free(machines->nodes);
    free(machines);
}

void machines_admit(struct machines *machines, struct footprint *footprint, const JobStatus *status,
                    uint32_t used_kib)
{
    uint64_t kib = used_kib ?: machines->costs->memory_per_cpu_mib * 1024;
    footprint->count = (unsigned)status->n_shares;
    footprint->parts = xreallocarray(footprint->parts, footprint->count, sizeof(struct part));
    for (unsigned i = 0; i < footprint->count; i++) {
        const Share *share = status->shares[i];
        struct part part = { site_find_node(machines->site, share->node)->index,
                             share->memory_mib };
        if (kib)
            part.mib = MIN(part.mib, (kib * share->tasks + 1023) / 1024);
        machines->nodes[part.node].wanted_mib += part.mib;
        footprint->parts[i] = part;
    }
}

void machines_release(struct machines *machines, const struct footprint *footprint)
{
    for (unsigned i = 0; i < footprint->count; i++)
        machines->nodes[footprint->parts[i].node].wanted_mib -= footprint->parts[i].mib;
}

static int64_t ms_to_move(uint64_t mib, uint64_t rate)
{
    return (int64_t)((mib * 1000 + rate - 1) / rate);
}

int64_t machines_begin_dump(struct machines *machines, int64_t now,
                            const struct footprint *footprint)
{
    int64_t last = now;
    for (unsigned i = 0; i < footprint->count; i++) {
        struct part part = footprint->parts[i];
        GArray *dumps = machines->nodes[part.node].dumps;
        int64_t turn = now + OVERHEAD_MS;
        if (dumps->len)
            turn = MAX(turn, g_array_index(dumps, struct dump, dumps->len - 1).end);
        struct dump dump = { footprint, part.mib,
                             turn + ms_to_move(part.mib, machines->costs->dump_rate) };
        g_array_append_val(dumps, dump);
        last = MAX(last, dump.end);
    }
    return last;
}

void machines_end_dump(struct machines *machines, const struct footprint *footprint)
{
    for (unsigned i = 0; i < footprint->count; i++) {
        GArray *dumps = machines->nodes[footprint->parts[i].node].dumps;
        for (unsigned d = dumps->len; d-- > 0;)
            if (g_array_index(dumps, struct dump, d).footprint == footprint)
                g_array_remove_index(dumps, d);
    }
}

/* The last dump that must end before the node has the memory that is wanted, or NULL. */
static const struct dump *dump_in_the_way(const struct machines *machines, unsigned node)
{
    const struct machine *machine = &machines->nodes[node];
    uint64_t held = machine->wanted_mib;
    for (unsigned d = machine->dumps->len; d-- > 0;) {
        const struct dump *dump = &g_array_index(machine->dumps, struct dump, d);
        held += dump->mib;
        if (held > machines->site->nodes[node].memory_mib)
            return dump;
    }
    return NULL;
}

int64_t machines_room_at(const struct machines *machines, int64_t now,
                         const struct footprint *footprint)
{
    int64_t last = now;
    for (unsigned i = 0; i < footprint->count; i++) {
        const struct dump *dump = dump_in_the_way(machines, footprint->parts[i].node);
        if (dump)
            last = MAX(last, dump->end);
    }
    return last;
}

const struct footprint *machines_find_late_dump(const struct machines *machines, int64_t now,
                                                const struct footprint *footprint)
{
    int64_t deadline = now + (int64_t)machines->site->reclaim_deadline_s * 1000;
    for (unsigned i = 0; i < footprint->count; i++) {
        const struct dump *dump = dump_in_the_way(machines, footprint->parts[i].node);
        if (dump && dump->end > deadline)
            return dump->footprint;
    }
    return NULL;
}

int64_t machines_restore_ms(const struct machines *machines, const struct footprint *footprint,
                            bool has_moved)
{
    uint64_t most = 0;
    for (unsigned i = 0; i < footprint->count; i++)
        most = MAX(most, footprint->parts[i].mib);
    return OVERHEAD_MS + ms_to_move(most, machines->costs->restore_rate) +
           (has_moved ? ms_to_move(most, machines->costs->transfer_rate) : 0);
}
