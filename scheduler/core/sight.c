#include "scheduler/core/sight.h"

#include "scheduler/core/booking.h"
#include "scheduler/core/job.h"
#include "scheduler/core/queue.h"

/* From here on, counting whole words first saves more than it costs. */
enum {
    MANY_NODES = 8,
    MANY_CPUS = 128,
};

struct sight sight_of(const struct core *core, const struct lane *lane, const struct view *view,
                      const struct outline *outline, struct turn turn)
{
    return (struct sight){
        .core = core,
        .lane = lane,
        .view = view,
        .outline = *outline,
        .turn = turn,
        .cpu_class = class_of(outline->at_least[NODE_CPUS], CPU_CLASSES),
        .memory_class = class_of(outline->at_least[NODE_MEMORY], MEMORY_CLASSES),
    };
}

bool booking_binds(const struct core *core, const struct booking *booking,
                   const struct queue *queue, struct turn turn)
{
    const struct queue *its = booking->queue;
    if (booking->turn.place == turn.place || its->rank < queue->rank)
        return false;
    return its->rank == queue->rank ? turn_precedes(booking->turn, turn)
                                    : !queue_displaces_at_once(core, its, queue);
}

static bool respects(const struct sight *sight, const struct booking *booking)
{
    return booking->start < sight->until &&
           booking_binds(sight->core, booking, sight->lane->queue, sight->turn);
}

void sight_last_until(struct sight *sight, int64_t until)
{
    const GPtrArray *rivals = sight->lane->queue->rivals;
    sight->until = until;
    sight->closed_count = 0;
    for (unsigned i = 0; i < rivals->len && sight->closed_count < MAX_CLOSED_SETS; i++) {
        const struct queue *rival = rivals->pdata[i];
        if (rival->booking && respects(sight, rival->booking))
            sight->closed[sight->closed_count++] = rival->closed.words;
    }
}

bool yield_to_frozen(const struct queue *queue, const struct node *node, struct room *room)
{
    for (unsigned i = 0; node->frozen && i < node->tenants->len; i++) {
        const struct job *tenant = node_tenant(node, i).job;
        if (!job_awaits_thaw(tenant->status) ||
            (tenant->queue && tenant->queue->rank < queue->rank))
            continue;
        /* Victims are chosen by what is really free. */
        if (queue->displaces_any)
            return false;
        room->cpus -= tenant->status->shares[job_share_on(tenant, node)]->cpus;
    }
    return true;
}

struct room sight_room(const struct sight *sight, const struct node *node)
{
    struct room room = sight->view->rooms[node->index];
    if (sight->view->kind == VIEW_PROSPECT)
        return room;
    if (node->frozen && !yield_to_frozen(sight->lane->queue, node, &room))
        return (struct room){ 0 };
    for (unsigned i = 0; sight->until && i < node->claims->len; i++) {
        const struct claim *claim = &g_array_index(node->claims, struct claim, i);
        if (respects(sight, claim->booking))
            room = room_min(room, claim->spare);
    }
    return room;
}

/* What some nodes have together for an outline. */
struct stock {
    int64_t nodes, cpus, peak;
};

/* Returns whether the stock is then enough. */
static bool add_to_stock(const struct sight *sight, unsigned index, struct stock *stock)
{
    const uint32_t *least = sight->outline.at_least;
    const struct room *most = &sight->view->rooms[index];
    if (most->cpus < least[NODE_CPUS] || most->memory_mib < least[NODE_MEMORY])
        return false;
    const struct node *node = &sight->core->nodes[index];
    struct room room = sight_room(sight, node);
    if (!outline_suits(sight->lane, &sight->outline, node, &room))
        return false;
    stock->nodes++;
    stock->peak = MAX(stock->peak, room.cpus);
    stock->cpus += room.cpus * least[MEMORY_FOR_CPU] > room.memory_mib
                       ? room.memory_mib / least[MEMORY_FOR_CPU]
                       : room.cpus;
    return stock->nodes >= least[NODES] && stock->cpus >= least[ALL_CPUS] &&
           stock->peak >= least[PEAK_CPUS];
}

static bool words_may_suffice(const struct sight *sight)
{
    const uint32_t *least = sight->outline.at_least;
    int64_t nodes = 0, cpus = 0;
    for (unsigned word = sight->lane->nodes.first; word < sight->lane->nodes.end; word++) {
        uint64_t members = sight_word(sight, word);
        if (!members)
            continue;
        nodes += __builtin_popcountll(members);
        cpus += sight->view->blocks[word].cpu_sum;
        if (nodes >= least[NODES] && cpus >= least[ALL_CPUS])
            return true;
    }
    return false;
}

bool sight_may_fit(const struct sight *sight, const unsigned *fresh, size_t fresh_count)
{
    const struct node *quota = sight->lane->queue->quota;
    if (quota &&
        !room_holds(sight_room(sight, quota), outline_totals(sight->lane, &sight->outline)))
        return false;
    if (fresh) {
        struct stock stock = { 0 };
        for (size_t i = 0; i < fresh_count; i++)
            if (add_to_stock(sight, fresh[i], &stock))
                return true;
        if (stock.nodes == 0)
            return false;
    }
    const uint32_t *least = sight->outline.at_least;
    if ((least[NODES] >= MANY_NODES || least[ALL_CPUS] >= MANY_CPUS) && !words_may_suffice(sight))
        return false;
    struct stock stock = { 0 };
    for_each_node_in_sight(node,
                           sight) if (add_to_stock(sight, (unsigned)node, &stock)) return true;
    return false;
}

static struct offer offer_of(const struct sight *sight, unsigned index)
{
    const struct node *node = &sight->core->nodes[index];
    return (struct offer){ .node = node, .room = sight_room(sight, node) };
}

/* Tries each time the offers have doubled, since the first few will mostly do. */
static bool image_fits(const struct sight *sight, const struct demand *demand)
{
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(struct offer));
    size_t next_try = demand->parked->n_shares;
    for_each_node_in_sight(node, sight)
    {
        struct offer offer = offer_of(sight, (unsigned)node);
        g_array_append_val(offers, offer);
        if (offers->len < next_try)
            continue;
        if (can_place(demand, offers))
            return true;
        next_try *= 2;
    }
    return can_place(demand, offers);
}

bool sight_fits(const struct sight *sight, const struct demand *demand)
{
    if (demand->parked)
        return image_fits(sight, demand);
    cleanup_with(tally_clear) struct tally tally = tally_new(demand);
    for_each_node_in_sight(node, sight)
    {
        struct offer offer = offer_of(sight, (unsigned)node);
        if (tally_count(&tally, &offer, 1) && tally_nodes(&tally))
            return true;
    }
    return false;
}
