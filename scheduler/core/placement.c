#include "scheduler/core/placement.h"

#include <string.h>

#include "common/memory.h"

struct candidate {
    const struct offer *offer;
    uint32_t capacity; /* In tasks. */
    bool required;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

GArray *offers_for(const struct core *core, const struct submission *submission,
                   const struct demand *demand, hwloc_const_bitmap_t nodes)
{
    const struct queue *queue = &core->queues[demand->partition->index];
    GArray *offers = g_array_new(false, false, sizeof(struct offer));
    for (int i = hwloc_bitmap_first(nodes); i >= 0; i = hwloc_bitmap_next(nodes, i)) {
        if ((submission->eligible && !hwloc_bitmap_isset(submission->eligible, (unsigned)i)) ||
            (demand->among && !hwloc_bitmap_isset(demand->among, (unsigned)i)))
            continue;
        const struct node *node = &core->nodes[i];
        struct offer offer = {
            .node = node,
            .room = node->free,
            .last_resort = hwloc_bitmap_isset(queue->exposed, (unsigned)i),
            .reluctance = (uint64_t)node->config->weight << 32 | (uint32_t)MAX(node->free.cpus, 0),
        };
        g_array_append_val(offers, offer);
    }
    return offers;
}

static bool is_required(const struct demand *demand, const struct site_node *node)
{
    return demand->required && hwloc_bitmap_isset(demand->required, node->index);
}

static int compare_offers(const struct offer *a, const struct offer *b)
{
    return COMPARE(a->last_resort, b->last_resort)
               ?: COMPARE(a->reluctance, b->reluctance)
                      ?: COMPARE(a->node->config->index, b->node->config->index);
}

static int by_preference(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return COMPARE(b->required, a->required) ?: compare_offers(a->offer, b->offer);
}

static int by_capacity(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return COMPARE(b->required, a->required)
               ?: COMPARE(b->capacity, a->capacity) ?: compare_offers(a->offer, b->offer);
}

static int by_node(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return COMPARE(a->offer->node->config->index, b->offer->node->config->index);
}

static uint64_t total_capacity(const struct candidate *candidates, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += candidates[i].capacity;
    return total;
}

/* How many nodes the job gets, or 0 if it does not fit. Reorders the candidates. */
static size_t count_nodes(const struct demand *demand, struct candidate *candidates, size_t count)
{
    size_t most = MIN(count, demand->max_nodes);
    if (most < demand->min_nodes)
        return 0;
    if (!demand->tasks)
        return most;
    qsort(candidates, count, sizeof *candidates, by_capacity);
    size_t taken = demand->min_nodes;
    uint64_t total = total_capacity(candidates, taken);
    while (total < demand->tasks && taken < most)
        total += candidates[taken++].capacity;
    return total >= demand->tasks ? taken : 0;
}

/* Moves to the front the most preferred `taken` candidates that together hold the tasks. */
static void choose_nodes(const struct demand *demand, struct candidate *candidates, size_t count,
                         size_t taken)
{
    qsort(candidates, count, sizeof *candidates, by_preference);
    uint64_t total = total_capacity(candidates, taken);
    if (total >= demand->tasks)
        return;

    /* Trade the smallest that were taken for larger ones, until it fits. */
    qsort(candidates, taken, sizeof *candidates, by_capacity);
    qsort(candidates + taken, count - taken, sizeof *candidates, by_capacity);
    for (size_t out = taken - 1, in = taken; total < demand->tasks; out--, in++) {
        total -= candidates[out].capacity;
        const struct candidate *best = &candidates[in];
        for (size_t i = in; i < count && total + candidates[i].capacity >= demand->tasks; i++)
            if (compare_offers(candidates[i].offer, best->offer) < 0)
                best = &candidates[i];
        total += best->capacity;
        candidates[out] = *best;
    }
}

static void add_slot(GArray *slots, const struct node *node, uint32_t tasks, struct room room)
{
    struct slot slot = { .node = node, .tasks = tasks, .room = room };
    g_array_append_val(slots, slot);
}

/* Deals the tasks out like cards, passing over nodes that are full. */
static GArray *deal_tasks(const struct demand *demand, struct candidate *chosen, size_t count)
{
    qsort(chosen, count, sizeof *chosen, by_node);
    autofree uint32_t *tasks = xcalloc(count, sizeof *tasks);
    for (uint64_t left = demand->tasks ?: total_capacity(chosen, count); left > 0;)
        for (size_t i = 0; i < count && left > 0; i++)
            if (tasks[i] < chosen[i].capacity) {
                tasks[i]++;
                left--;
            }
    GArray *slots = g_array_sized_new(false, false, sizeof(struct slot), (unsigned)count);
    for (size_t i = 0; i < count; i++) {
        const struct node *node = chosen[i].offer->node;
        add_slot(slots, node, tasks[i], demand_room(demand, node, tasks[i]));
    }
    return slots;
}

static GArray *place_anew(const struct demand *demand, const GArray *offers, bool with_last_resorts)
{
    autofree struct candidate *candidates = xcalloc(offers->len, sizeof *candidates);
    size_t count = 0;
    int required = 0;
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        struct candidate candidate = {
            .offer = offer,
            .capacity = demand_capacity(demand, offer->node, offer->room),
            .required = is_required(demand, offer->node->config),
        };
        if (!candidate.capacity ||
            (offer->last_resort && !with_last_resorts && !candidate.required))
            continue;
        required += candidate.required;
        candidates[count++] = candidate;
    }
    if (demand->required && required < hwloc_bitmap_weight(demand->required))
        return NULL;
    size_t taken = count_nodes(demand, candidates, count);
    /* Owned nodes are worth using if a job that wants a range of nodes then gets more. */
    if (!taken || (!with_last_resorts && !demand->tasks && taken < demand->max_nodes))
        return NULL;
    choose_nodes(demand, candidates, count, taken);
    return deal_tasks(demand, candidates, taken);
}

static bool suits_image(const ImageRef *image, const struct node *node)
{
    if (image->stranded)
        return strcmp(image->node, node->config->name) == 0;
    return !image->only_host || g_strcmp0(image->only_host, node->host) == 0;
}

/* The best offer that is not taken for one share of a parked job, or NULL. */
static const struct offer *offer_for_share(const struct demand *demand, const GArray *offers,
                                           const bool *taken, size_t share_index, bool stay)
{
    const Share *share = demand->parked->shares[share_index];
    const struct offer *best = NULL;
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        const struct node *node = offer->node;
        if (taken[i] || !room_holds(offer->room, share_size(share)) ||
            (demand->exclusive && offer->room.cpus < node->config->cpus) ||
            (stay && strcmp(share->node, node->config->name) != 0) ||
            (share_index == 0 && !suits_image(demand->parked->image, node)))
            continue;
        if (!best || compare_offers(offer, best) < 0)
            best = offer;
    }
    return best;
}

/* A job resumes with the shares that it had, since its programs have sized themselves by them. */
static GArray *place_parked(const struct demand *demand, const GArray *offers, bool stay)
{
    autofree bool *taken = xcalloc(offers->len, sizeof *taken);
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(struct slot));
    for (size_t i = 0; i < demand->parked->n_shares; i++) {
        const struct offer *offer = offer_for_share(demand, offers, taken, i, stay);
        if (!offer)
            return NULL;
        taken[offer - &g_array_index(offers, struct offer, 0)] = true;
        const Share *share = demand->parked->shares[i];
        struct room room = share_size(share);
        if (demand->exclusive)
            room.cpus = offer->node->config->cpus;
        add_slot(slots, offer->node, share->tasks, room);
    }
    return g_steal_pointer(&slots);
}

GArray *place(const struct demand *demand, const GArray *offers)
{
    if (!demand->parked)
        return place_anew(demand, offers, false) ?: place_anew(demand, offers, true);
    /* Matching shares to nodes greedily can miss a fit, but never that of the nodes it came from.
     */
    return (demand->required ? NULL : place_parked(demand, offers, false))
               ?: place_parked(demand, offers, true);
}

bool can_place(const struct demand *demand, const GArray *offers)
{
    g_autoptr(GArray) slots = place(demand, offers);
    return slots != NULL;
}

bool offer_is_of_use(const struct demand *demand, const struct offer *offer)
{
    const JobStatus *parked = demand->parked;
    if (parked && parked->n_shares == 1)
        return suits_image(parked->image, offer->node) &&
               room_holds(offer->room, share_size(parked->shares[0]));
    return demand_capacity(demand, offer->node, offer->room) > 0;
}
