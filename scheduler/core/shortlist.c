#include "scheduler/core/shortlist.h"

#include <math.h>

#include "partitions/policy.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/tournament.h"

enum {
    FEW_NODES = 32,      /* Up to here, choosing among them first saves nothing. */
    VICTIM_SAMPLE = 256, /* Nodes, beyond those that the job needs. */
    CPU_BITS = 20,       /* In a reluctance, beneath the danger and the weight. */
    DANGER_BITS = 7,
    WEIGHT_BITS = 12,
};

struct taste {
    const struct sight *sight;
    const struct district *district;
    float *dangers; /* To the job, by partition. Negative until known; NULL until one is needed. */
};

static void taste_clear(struct taste *taste)
{
    free(taste->dangers);
}

static struct taste taste_of(const struct sight *sight)
{
    return (struct taste){ .sight = sight, .district = sight->lane->queue->district };
}

static float danger_from(struct taste *taste, const struct district *other)
{
    const struct core *core = taste->sight->core;
    if (!taste->dangers) {
        taste->dangers = xcalloc(core->site->partition_count, sizeof *taste->dangers);
        for (unsigned i = 0; i < core->site->partition_count; i++)
            taste->dangers[i] = -1;
    }
    float *danger = &taste->dangers[other - core->districts];
    if (*danger < 0)
        *danger = partition_displaces(core->site, other->partition, taste->district->partition)
                      ? district_danger(core, other)
                      : 0;
    return *danger;
}

/* Dangers count by powers of two, so that among like owners guests still fill up nodes. */
static uint64_t reluctance_for(struct taste *taste, const struct node *node)
{
    uint64_t danger_class = 0;
    if (node_set_has(&taste->district->exposed, node->index)) {
        float danger = 0;
        for (unsigned i = 0; i < node->districts->len; i++)
            danger += danger_from(taste, node->districts->pdata[i]);
        danger_class = (uint64_t)CLAMP(ilogbf(danger) + 64, 0, (1 << DANGER_BITS) - 1);
    }
    uint64_t weight = MIN(node->weight_rank, (1U << WEIGHT_BITS) - 1);
    return (weight << DANGER_BITS | danger_class) << CPU_BITS |
           (uint64_t)CLAMP(node->free.cpus, 0, (1 << CPU_BITS) - 1);
}

void shortlist_renew(const struct sight *sight, struct offer *offer)
{
    offer->room = offer->ceiling = sight_room(sight, offer->node);
    offer->has_ceiling = sight->view != sight->core->free;
    if (offer->has_ceiling)
        offer->room = offer->node->free;
}

static struct offer offer_of(struct taste *taste, unsigned index)
{
    const struct node *node = &taste->sight->core->nodes[index];
    struct offer offer = {
        .node = node,
        .last_resort = node_set_has(&taste->district->exposed, index),
        .reluctance = reluctance_for(taste, node),
    };
    shortlist_renew(taste->sight, &offer);
    return offer;
}

static GArray *nodes_in_sight(const struct sight *sight)
{
    GArray *nodes = g_array_new(false, false, sizeof(unsigned));
    for (unsigned word = sight->lane->nodes.first; word < sight->lane->nodes.end; word++) {
        uint64_t members = sight_word(sight, word);
        if (!members)
            continue;
        unsigned next = nodes->len;
        g_array_set_size(nodes, next + (unsigned)__builtin_popcountll(members));
        for_each_node_in_word(node, word, members) g_array_index(nodes, unsigned, next++) =
            (unsigned)node;
    }
    return nodes;
}

static GArray *all_offers(struct taste *taste, const GArray *nodes)
{
    GArray *offers = g_array_sized_new(false, false, sizeof(struct offer), nodes->len);
    for (unsigned i = 0; i < nodes->len; i++) {
        struct offer offer = offer_of(taste, g_array_index(nodes, unsigned, i));
        g_array_append_val(offers, offer);
    }
    return offers;
}

/* The `count` most liked of the nodes that hold so many units, or as many as there are. */
static GArray *best_offers(struct taste *taste, const struct demand *demand, const GArray *nodes,
                           uint32_t units, size_t count)
{
    const struct sight *sight = taste->sight;
    int64_t cpus = demand->parked       ? sight->outline.at_least[PEAK_CPUS]
                   : demand->deals_gres ? 0
                                        : (int64_t)units * demand->cpus_per_task;
    cleanup_with(tournament_clear) struct tournament liking = tournament_new(nodes->len);
    for (unsigned i = 0; i < nodes->len; i++) {
        unsigned index = g_array_index(nodes, unsigned, i);
        uint64_t is_exposed = node_set_has(&taste->district->exposed, index);
        tournament_enter(&liking, i,
                         sight->view->rooms[index].cpus < cpus
                             ? NO_KEY
                             : is_exposed << (WEIGHT_BITS + DANGER_BITS + CPU_BITS) |
                                   reluctance_for(taste, &sight->core->nodes[index]));
    }
    tournament_start(&liking);
    GArray *offers = g_array_new(false, false, sizeof(struct offer));
    for (unsigned i; offers->len < count && tournament_winner(&liking, &i);) {
        tournament_change(&liking, i, NO_KEY);
        struct offer offer = offer_of(taste, g_array_index(nodes, unsigned, i));
        if (demand->parked ? outline_suits(sight->lane, &sight->outline, offer.node, &offer.room)
                           : demand_capacity(demand, offer.node, offer.room) >= units)
            g_array_append_val(offers, offer);
    }
    return offers;
}

/* Mostly there are enough nodes for the job to have as few as on an idle cluster. */
static GArray *place_in_sight(const struct sight *sight, const struct demand *demand)
{
    cleanup_with(taste_clear) struct taste taste = taste_of(sight);
    g_autoptr(GArray) nodes = nodes_in_sight(sight);
    uint32_t count =
        demand->units || demand->parked ? sight->outline.at_least[NODES] : demand->max_nodes;
    if (nodes->len > MAX(FEW_NODES, count) && !demand->required) {
        g_autoptr(GArray) best =
            best_offers(&taste, demand, nodes, demand_even_units(demand, count), count);
        GArray *slots = best->len == count ? place(demand, best) : NULL;
        if (slots)
            return slots;
    }
    g_autoptr(GArray) offers = all_offers(&taste, nodes);
    return place(demand, offers);
}

GArray *shortlist_place(const struct sight *sight, const struct demand *demand)
{
    /* A job that may spread would rather do so than use a node that somebody owns. */
    const struct node_set *exposed = &sight->lane->queue->district->exposed;
    if (demand->units && !demand->parked && !demand->required && exposed->end) {
        struct sight safe = *sight;
        safe.closed_count = MIN(safe.closed_count, MAX_CLOSED_SETS - 1);
        safe.closed[safe.closed_count++] = exposed->words;
        if (sight_may_fit(&safe, NULL, 0) && sight_fits(&safe, demand))
            return place_in_sight(&safe, demand);
    }
    return place_in_sight(sight, demand);
}

GArray *shortlist_for_tasks(const struct sight *sight, const struct demand *demand, size_t copies)
{
    cleanup_with(taste_clear) struct taste taste = taste_of(sight);
    g_autoptr(GArray) nodes = nodes_in_sight(sight);
    return best_offers(&taste, demand, nodes, demand_even_units(demand, 1), copies);
}

/* Pricing a node is dear. Those of the sample differ from job to job, and so do the guests. */
static GArray *sample_of(struct taste *taste, const GArray *nodes, size_t count)
{
    g_autoptr(GArray) sample = g_array_sized_new(false, false, sizeof(unsigned), (unsigned)count);
    size_t shift = (size_t)taste->sight->core->last_id * 7919;
    for (size_t i = 0; i < count; i++)
        g_array_append_val(
            sample, g_array_index(nodes, unsigned, (i * nodes->len / count + shift) % nodes->len));
    return all_offers(taste, sample);
}

GArray *shortlist_for_claimant(const struct sight *sight, const struct demand *demand,
                               size_t copies)
{
    cleanup_with(taste_clear) struct taste taste = taste_of(sight);
    g_autoptr(GArray) nodes = nodes_in_sight(sight);
    size_t count = copies * sight->outline.at_least[NODES] + VICTIM_SAMPLE;
    if (count < nodes->len) {
        g_autoptr(GArray) sample = sample_of(&taste, nodes, count);
        for (unsigned i = 0; i < sample->len; i++)
            g_array_index(sample, struct offer, i).room =
                g_array_index(sample, struct offer, i).ceiling;
        if (can_place(demand, sample))
            return sample_of(&taste, nodes, count);
    }
    return all_offers(&taste, nodes);
}
