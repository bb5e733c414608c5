#include "scheduler/core/cover.h"

#include "common/memory.h"

enum {
    RESOURCE_COUNT = 2 + MAX_NODE_GRES
};

/* What some pieces have of one resource. */
struct supply {
    int64_t total, largest;
};

/* An item that is of some use. Arrays have an entry for each resource that falls short. */
struct piece {
    struct cover_item *item;
    uint64_t cost;
    double cost_per_use;
    int64_t *size; /* No more than the shortfall. */
    /* Of this piece and those after it: */
    struct supply *rest;
    uint64_t cheapest;
    bool in_trial;
};

struct search {
    unsigned width; /* How many resources fall short. */
    unsigned resources[RESOURCE_COUNT];
    int64_t lack[RESOURCE_COUNT]; /* With the pieces that are in the trial. */
    struct piece *pieces;
    size_t count;
    uint64_t best;
    unsigned budget;
};

static int64_t amount_of(const struct room *room, unsigned resource)
{
    if (resource >= 2)
        return room->gres[resource - 2];
    return resource ? room->memory_mib : room->cpus;
}

/* Whether one resource alone shows that every cover costs the limit or more. Most nodes of a
 * partition end here, before anything is allocated or sorted.
 *
 * At any price for a unit, a cover costs at least the price of what is lacking, less all that items
 * undercut that price by. A few prices above the limit's own come close to the best such bound. */
static bool is_hopeless(const struct cover_item *items, size_t count, unsigned resource,
                        int64_t lack, uint64_t limit)
{
    static const double markups[] = { 1.02, 1.3, 2, 16 };
    double savings[ARRAY_LENGTH(markups)] = { 0 }, par = (double)limit / (double)lack;
    struct supply supply = { 0 };
    uint64_t cheapest = NO_COVER;
    for (size_t i = 0; i < count; i++) {
        int64_t size = MIN(amount_of(&items[i].size, resource), lack);
        if (size <= 0 || items[i].cost >= limit)
            continue;
        supply = (struct supply){ supply.total + size, MAX(supply.largest, size) };
        cheapest = MIN(cheapest, items[i].cost);
        for (size_t m = 0; m < ARRAY_LENGTH(markups); m++)
            savings[m] += MAX(markups[m] * par * (double)size - (double)items[i].cost, 0);
    }
    if (!supply.largest || supply.total < lack ||
        (uint64_t)divide_up(lack, supply.largest) * cheapest >= limit)
        return true;
    for (size_t m = 0; m < ARRAY_LENGTH(markups); m++)
        if (savings[m] < (markups[m] - 1 - 1e-9) * (double)limit) /* Rounding must not decide. */
            return true;
    return false;
}

/* The least that making up the lack costs with the pieces from this one on, or NO_COVER. */
static uint64_t least_from(const struct search *search, const struct piece *first)
{
    int64_t fewest = 0;
    for (unsigned r = 0; r < search->width; r++) {
        if (first->rest[r].total < search->lack[r])
            return NO_COVER;
        if (search->lack[r] > fewest * first->rest[r].largest)
            fewest = divide_up(search->lack[r], first->rest[r].largest);
    }
    return (uint64_t)fewest * first->cheapest;
}

static bool is_no_better(const struct search *search, const struct piece *a, const struct piece *b)
{
    for (unsigned r = 0; r < search->width; r++)
        if (a->size[r] > b->size[r])
            return false;
    return a->cost >= b->cost;
}

static bool is_of_help(const struct search *search, const struct piece *piece)
{
    for (unsigned r = 0; r < search->width; r++)
        if (search->lack[r] > 0 && piece->size[r] > 0)
            return true;
    return false;
}

/* Returns whether anything is lacking then. */
static bool set_in_trial(struct search *search, struct piece *piece, bool in_trial)
{
    bool lacks = false;
    piece->in_trial = in_trial;
    for (unsigned r = 0; r < search->width; r++) {
        search->lack[r] += in_trial ? -piece->size[r] : piece->size[r];
        lacks |= search->lack[r] > 0;
    }
    return lacks;
}

static void keep_trial(struct search *search, uint64_t cost)
{
    search->best = cost;
    for (size_t i = 0; i < search->count; i++)
        search->pieces[i].item->chosen = search->pieces[i].in_trial;
}

/* Tries each piece from `first` on as the next to take. It recurses once for each piece taken. */
// NOLINTNEXTLINE(misc-no-recursion)
static void extend(struct search *search, struct piece *first, uint64_t cost)
{
    for (struct piece *piece = first; piece < search->pieces + search->count; piece++) {
        if (search->budget == 0 && search->best != NO_COVER)
            return;
        /* What was passed over would have served at least as well. */
        if ((piece > first && is_no_better(search, piece, piece - 1)) ||
            cost + piece->cost >= search->best || !is_of_help(search, piece))
            continue;
        if (least_from(search, piece) >= search->best - cost)
            return;
        search->budget -= search->budget > 0;
        if (set_in_trial(search, piece, true))
            extend(search, piece + 1, cost + piece->cost);
        else
            keep_trial(search, cost + piece->cost);
        set_in_trial(search, piece, false);
    }
}

/* The best value first, so that the first find is a good one. */
static int by_value(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return (a->cost_per_use > b->cost_per_use) - (a->cost_per_use < b->cost_per_use)
               ?: (a->item > b->item) - (a->item < b->item);
}

/* `sizes` has room for search->width more. */
static void add_piece(struct search *search, struct cover_item *item, int64_t *sizes)
{
    double use = 0;
    for (unsigned r = 0; r < search->width; r++) {
        sizes[r] = CLAMP(amount_of(&item->size, search->resources[r]), 0, search->lack[r]);
        use += (double)sizes[r] / (double)search->lack[r];
    }
    item->chosen = false;
    if (use > 0 && item->cost < search->best)
        search->pieces[search->count++] = (struct piece){
            .item = item,
            .cost = item->cost,
            .cost_per_use = (double)item->cost / use,
            .size = sizes,
        };
}

/* `supplies` is zeroed, and has search->width for each piece and for the end. */
static void sum_up_rests(struct search *search, struct supply *supplies)
{
    uint64_t cheapest = NO_COVER;
    for (size_t i = search->count; i-- > 0;) {
        struct piece *piece = &search->pieces[i];
        piece->cheapest = cheapest = MIN(cheapest, piece->cost);
        piece->rest = &supplies[i * search->width];
        for (unsigned r = 0; r < search->width; r++) {
            struct supply after = piece->rest[search->width + r];
            piece->rest[r] =
                (struct supply){ after.total + piece->size[r], MAX(after.largest, piece->size[r]) };
        }
    }
}

uint64_t cover_shortfall(struct cover_item *items, size_t count, struct room shortfall,
                         uint64_t limit, unsigned budget)
{
    struct search search = {
        .best = limit,
        .budget = count <= EXACT_COVER_ITEMS ? UINT_MAX : budget + (unsigned)count,
    };
    for (unsigned resource = 0; resource < RESOURCE_COUNT; resource++) {
        int64_t lack = amount_of(&shortfall, resource);
        if (lack <= 0)
            continue;
        if (is_hopeless(items, count, resource, lack, limit))
            return NO_COVER;
        search.resources[search.width] = resource;
        search.lack[search.width++] = lack;
    }
    if (!search.width) {
        for (size_t i = 0; i < count; i++)
            items[i].chosen = false;
        return limit ? 0 : NO_COVER;
    }

    autofree struct piece *pieces = xcalloc(count, sizeof *pieces);
    autofree int64_t *sizes = xcalloc(count * search.width, sizeof *sizes);
    autofree struct supply *supplies = xcalloc((count + 1) * search.width, sizeof *supplies);
    search.pieces = pieces;
    for (size_t i = 0; i < count; i++)
        add_piece(&search, &items[i], &sizes[i * search.width]);
    qsort(pieces, search.count, sizeof *pieces, by_value);
    sum_up_rests(&search, supplies);
    extend(&search, pieces, 0);
    return search.best < limit ? search.best : NO_COVER;
}
