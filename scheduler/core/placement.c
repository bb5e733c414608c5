#include "scheduler/core/placement.h"

#include <string.h>

#include "common/memory.h"

struct candidate {
    const struct offer *offer;
    uint32_t capacity; /* In units. */
    bool required;
};

/* How many nodes hold so many units. */
struct tier {
    uint32_t capacity, nodes;
};

static struct room offered_by(const struct offer *offer)
{
    return offer->has_ceiling ? room_min(offer->room, offer->ceiling) : offer->room;
}

int offer_compare(const void *left, const void *right)
{
    const struct offer *a = left, *b = right;
    return COMPARE(a->last_resort, b->last_resort)
               ?: COMPARE(a->reluctance, b->reluctance)
                      ?: COMPARE(a->node->config->index, b->node->config->index);
}

struct tally tally_new(const struct demand *demand)
{
    return (struct tally){
        .demand = demand,
        .required_in_all = demand->required ? (uint32_t)hwloc_bitmap_weight(demand->required) : 0,
    };
}

void tally_clear(struct tally *tally)
{
    free(tally->tiers);
}

static struct tier *tier_for(struct tally *tally, uint32_t capacity)
{
    unsigned low = 0;
    for (unsigned high = tally->tier_count; low < high;) {
        unsigned middle = (low + high) / 2;
        if (tally->tiers[middle].capacity > capacity)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < tally->tier_count && tally->tiers[low].capacity == capacity)
        return &tally->tiers[low];
    if (tally->tier_count == tally->tiers_allocated) {
        tally->tiers_allocated = 2 * tally->tiers_allocated + 8;
        tally->tiers = xreallocarray(tally->tiers, tally->tiers_allocated, sizeof *tally->tiers);
    }
    struct tier *tier = &tally->tiers[low];
    memmove(tier + 1, tier, (tally->tier_count++ - low) * sizeof *tier);
    *tier = (struct tier){ .capacity = capacity };
    return tier;
}

uint32_t tally_count(struct tally *tally, const struct offer *offer, int step)
{
    uint32_t capacity = demand_capacity(tally->demand, offer->node, offered_by(offer));
    if (!capacity)
        return 0;
    tally->usable += step;
    tally->units += (int64_t)step * capacity;
    if (demand_requires(tally->demand, offer->node)) {
        tally->required += step;
        tally->required_units += (int64_t)step * capacity;
    } else if (tally->demand->units) {
        struct tier *tier = tier_for(tally, capacity);
        tier->nodes += step;
        if (tier->nodes == 0)
            memmove(tier, tier + 1,
                    (size_t)(tally->tiers + --tally->tier_count - tier) * sizeof *tier);
    }
    return capacity;
}

uint32_t tally_nodes(const struct tally *tally)
{
    const struct demand *demand = tally->demand;
    uint32_t most = MIN(tally->usable, demand->max_nodes);
    if (most < demand->min_nodes || tally->required < tally->required_in_all ||
        tally->units < demand->units)
        return 0;
    if (!demand->units)
        return most;
    int64_t taken = tally->required;
    int64_t left = demand->units - tally->required_units;
    for (const struct tier *tier = tally->tiers; left > 0; tier++) {
        int64_t nodes = MIN(tier->nodes, divide_up(left, tier->capacity));
        taken += nodes;
        left -= nodes * tier->capacity;
    }
    return taken <= most ? MAX((uint32_t)taken, demand->min_nodes) : 0;
}

static int by_preference(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return COMPARE(b->required, a->required) ?: offer_compare(a->offer, b->offer);
}

static int by_capacity(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return COMPARE(b->required, a->required)
               ?: COMPARE(b->capacity, a->capacity) ?: offer_compare(a->offer, b->offer);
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

/* Moves to the front the most preferred `taken` candidates that together hold the units. */
static void choose_nodes(const struct demand *demand, struct candidate *candidates, size_t count,
                         size_t taken)
{
    qsort(candidates, count, sizeof *candidates, by_preference);
    uint64_t total = total_capacity(candidates, taken);
    if (total >= demand->units)
        return;

    /* Trade the smallest that were taken for larger ones, until it fits. */
    qsort(candidates, taken, sizeof *candidates, by_capacity);
    qsort(candidates + taken, count - taken, sizeof *candidates, by_capacity);
    for (size_t out = taken - 1, in = taken; total < demand->units; out--, in++) {
        total -= candidates[out].capacity;
        const struct candidate *best = &candidates[in];
        for (size_t i = in; i < count && total + candidates[i].capacity >= demand->units; i++)
            if (offer_compare(candidates[i].offer, best->offer) < 0)
                best = &candidates[i];
        total += best->capacity;
        candidates[out] = *best;
    }
}

static void add_slot(GArray *slots, const struct offer *offer, uint32_t tasks, struct room room)
{
    struct slot slot = { offer->node, tasks, room, offered_by(offer) };
    g_array_append_val(slots, slot);
}

/* Deals the units out like cards, passing over nodes that are full. */
static GArray *deal_units(const struct demand *demand, struct candidate *chosen, size_t count)
{
    qsort(chosen, count, sizeof *chosen, by_node);
    autofree uint32_t *units = xcalloc(count, sizeof *units);
    size_t open = count;
    for (uint64_t left = demand->units ?: total_capacity(chosen, count); left > 0 && open > 0;) {
        uint64_t rounds = MAX(left / open, 1);
        open = 0;
        for (size_t i = 0; i < count && left > 0; i++) {
            uint32_t dealt = (uint32_t)MIN(rounds, chosen[i].capacity - units[i]);
            units[i] += dealt;
            left -= dealt;
            open += units[i] < chosen[i].capacity;
        }
    }
    autofree struct portion *portions = xcalloc(count, sizeof *portions);
    for (size_t i = 0; i < count; i++)
        portions[i] = demand_portion(demand, units[i]);
    demand_trim(demand, portions, count);
    GArray *slots = g_array_sized_new(false, false, sizeof(struct slot), (unsigned)count);
    for (size_t i = 0; i < count; i++) {
        const struct offer *offer = chosen[i].offer;
        add_slot(slots, offer, portions[i].tasks, demand_need(demand, offer->node, portions[i]));
    }
    return slots;
}

static GArray *place_anew(const struct demand *demand, const GArray *offers, bool with_last_resorts)
{
    autofree struct candidate *candidates = xcalloc(offers->len, sizeof *candidates);
    size_t count = 0;
    cleanup_with(tally_clear) struct tally tally = tally_new(demand);
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        bool required = demand_requires(demand, offer->node);
        if (offer->last_resort && !with_last_resorts && !required)
            continue;
        candidates[count] = (struct candidate){ offer, tally_count(&tally, offer, 1), required };
        count += candidates[count].capacity > 0;
    }
    size_t taken = tally_nodes(&tally);
    /* Owned nodes are worth using if a job that wants a range of nodes then gets more. */
    if (!taken || (!with_last_resorts && !demand->units && taken < demand->max_nodes))
        return NULL;
    choose_nodes(demand, candidates, count, taken);
    return deal_units(demand, candidates, taken);
}

static bool suits_image(const ImageRef *image, const struct node *node)
{
    if (image->stranded)
        return strcmp(image->node, node->config->name) == 0;
    return !image->only_host || g_strcmp0(image->only_host, node->host) == 0;
}

static bool has_make(const struct node *node, const char *make)
{
    for (size_t i = 0; node->gpu_makes && i < node->gpu_makes->n_makes; i++)
        if (strcmp(node->gpu_makes->makes[i], make) == 0)
            return true;
    return false;
}

/* The node that made the image is always tried, so that after a change of drivers the job hears
 * why it cannot resume and does not wait for ever. It may have had more memory than is declared. */
static bool suits_gpus(const ImageRef *image, const struct offer *offer)
{
    const GpuNeeds *needs = image->gpu_needs;
    const struct site_node *config = offer->node->config;
    if (!needs)
        return true;
    if (strcmp(image->node, config->name) == 0)
        return offered_by(offer).memory_mib >= (int64_t)MIN(needs->peak_mib, config->memory_mib);
    for (size_t i = 0; i < needs->n_makes; i++)
        if (!has_make(offer->node, needs->makes[i]))
            return false;
    return offered_by(offer).memory_mib >= (int64_t)needs->peak_mib;
}

/* A job resumes with the shares that it had, since its programs have sized themselves by them. An
 * exclusive one may move to a larger node, and back to the one on which its image was made. */
static struct room parked_room(const struct demand *demand, size_t share, const struct node *node)
{
    struct room room = share_size(demand->parked->shares[share], node);
    if (demand->exclusive &&
        (node->config->cpus > room.cpus ||
         (share == 0 && strcmp(demand->parked->image->node, node->config->name) == 0)))
        room.cpus = node->config->cpus;
    return room;
}

static bool takes_share(const struct demand *demand, size_t share, const struct offer *offer)
{
    return room_holds(offered_by(offer), parked_room(demand, share, offer->node)) &&
           node_has_types_of(offer->node, demand->parked->shares[share]) &&
           (share > 0 || (suits_image(demand->parked->image, offer->node) &&
                          suits_gpus(demand->parked->image, offer)));
}

static void add_parked_slot(GArray *slots, const struct demand *demand, const struct offer *offer)
{
    size_t share = slots->len;
    add_slot(slots, offer, demand->parked->shares[share]->tasks,
             parked_room(demand, share, offer->node));
}

/* Of the shares of a job that resumes to offers, the most preferred first. */
struct matching {
    const struct demand *demand;
    const struct offer *offers;
    size_t offer_count;
    bool *taken;    /* By offer. */
    size_t *chosen; /* By share. */
};

/* Whether what is too small for the earlier share is too small for the later. */
static bool is_no_smaller(const struct demand *demand, size_t later, size_t earlier)
{
    const Share *a = demand->parked->shares[later], *b = demand->parked->shares[earlier];
    return earlier > 0 && a->cpus >= b->cpus && a->memory_mib >= b->memory_mib &&
           shares_have_same_gres(a, b);
}

/* Gives the share the first offer from *next on that is left and takes it, if there is one. */
static bool match(struct matching *matching, size_t share, size_t *next)
{
    while (
        *next < matching->offer_count &&
        (matching->taken[*next] || !takes_share(matching->demand, share, &matching->offers[*next])))
        ++*next;
    if (*next == matching->offer_count)
        return false;
    matching->taken[*next] = true;
    matching->chosen[share] = *next;
    return true;
}

/* Gives it the node of one of the first `count` shares, which moves to one that is left, or else
 * may do the same in turn. */
static bool match_by_exchange(struct matching *matching, size_t share, size_t count, bool may_chain)
{
    const struct demand *demand = matching->demand;
    for (size_t other = 0, stuck = share; other < count; other++) {
        size_t its = matching->chosen[other], next = 0;
        bool is_futile = other > 0 && (is_no_smaller(demand, other, share) ||
                                       is_no_smaller(demand, other, stuck));
        if (other == share || is_futile || !takes_share(demand, share, &matching->offers[its]))
            continue;
        if (match(matching, other, &next) ||
            (may_chain && match_by_exchange(matching, other, count, false))) {
            matching->chosen[share] = its;
            return true;
        }
        stuck = other;
    }
    return false;
}

/* Gives each share in turn the most preferred node that is left. */
static GArray *place_parked(const struct demand *demand, const GArray *offers)
{
    size_t count = demand->parked->n_shares;
    g_autoptr(GArray) sorted = g_array_copy((GArray *)offers);
    g_array_sort(sorted, offer_compare);
    autofree bool *taken = xcalloc(offers->len, sizeof *taken);
    autofree size_t *chosen = xcalloc(count, sizeof *chosen);
    struct matching matching = { demand, (const struct offer *)sorted->data, sorted->len, taken,
                                 chosen };
    for (size_t i = 0, next = 0; i < count; i++) {
        if (i > 0 && !is_no_smaller(demand, i, i - 1))
            next = 0;
        if (!match(&matching, i, &next) && !match_by_exchange(&matching, i, i, true))
            return NULL;
    }
    GArray *slots = g_array_new(false, false, sizeof(struct slot));
    for (size_t i = 0; i < count; i++)
        add_parked_slot(slots, demand, &matching.offers[chosen[i]]);
    return slots;
}

static GArray *place_as_before(const struct demand *demand, const GArray *offers)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer *offer = &g_array_index(offers, struct offer, i);
        g_hash_table_insert(by_name, offer->node->config->name, offer);
    }
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(struct slot));
    for (size_t i = 0; i < demand->parked->n_shares; i++) {
        const struct offer *offer = g_hash_table_lookup(by_name, demand->parked->shares[i]->node);
        if (!offer || !takes_share(demand, i, offer))
            return NULL;
        add_parked_slot(slots, demand, offer);
    }
    return g_steal_pointer(&slots);
}

GArray *place(const struct demand *demand, const GArray *offers)
{
    if (!demand->parked)
        return place_anew(demand, offers, false) ?: place_anew(demand, offers, true);
    /* Matching shares to nodes greedily can miss a fit, but never that of the nodes it came from.
     */
    return (demand->required || demand->parked->image->is_anchored ? NULL
                                                                   : place_parked(demand, offers))
               ?: place_as_before(demand, offers);
}

bool can_place(const struct demand *demand, const GArray *offers)
{
    if (demand->parked) {
        g_autoptr(GArray) slots = place(demand, offers);
        return slots != NULL;
    }
    cleanup_with(tally_clear) struct tally tally = tally_new(demand);
    for (unsigned i = 0; i < offers->len; i++)
        tally_count(&tally, &g_array_index(offers, struct offer, i), 1);
    return tally_nodes(&tally) > 0;
}

bool offer_is_of_use(const struct demand *demand, const struct offer *offer)
{
    if (demand->parked && demand->parked->n_shares == 1)
        return takes_share(demand, 0, offer);
    return demand_capacity(demand, offer->node, offered_by(offer)) > 0;
}
