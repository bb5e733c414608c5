#include "scheduler/core/cover.h"

#include <string.h>

#include "common/memory.h"

enum {
    SEARCH_BUDGET = 20000
};

struct search {
    struct cover_item *items;
    size_t count;
    struct room *rest;    /* rest[i]: the sum of the items from i on. */
    struct room *largest; /* largest[i]: the most of each resource in one of them. */
    bool *trial;
    size_t best_count;
    uint64_t best_cost;
    unsigned budget;
    unsigned gres_count; /* Those of a room from here on do not fall short. */
};

static bool is_met(struct room shortfall)
{
    return room_holds((struct room){ 0 }, shortfall);
}

static size_t fewest_to_cover(int64_t shortfall, int64_t largest)
{
    return shortfall <= 0 ? 0 : (size_t)((shortfall + largest - 1) / largest);
}

static size_t fewest_from(const struct search *search, size_t first, const struct room *shortfall)
{
    const struct room *largest = &search->largest[first];
    size_t fewest = MAX(fewest_to_cover(shortfall->cpus, largest->cpus),
                        fewest_to_cover(shortfall->memory_mib, largest->memory_mib));
    for (unsigned i = 0; i < search->gres_count; i++)
        fewest = MAX(fewest, fewest_to_cover(shortfall->gres[i], largest->gres[i]));
    return fewest;
}

static bool same_size(const struct cover_item *a, const struct cover_item *b)
{
    return a->size.cpus == b->size.cpus && a->size.memory_mib == b->size.memory_mib &&
           memcmp(a->size.gres, b->size.gres, sizeof a->size.gres) == 0;
}

/* Tries each item from `first` on as the next to take. It recurses once for each item taken. */
// NOLINTNEXTLINE(misc-no-recursion)
static void extend(struct search *search, size_t first, struct room shortfall, size_t taken,
                   uint64_t cost)
{
    if (is_met(shortfall)) {
        search->best_count = taken;
        search->best_cost = cost;
        for (size_t i = 0; i < search->count; i++)
            search->items[i].chosen = search->trial[i];
        return;
    }
    for (size_t i = first; i < search->count && room_holds(search->rest[i], shortfall); i++) {
        const struct cover_item *item = &search->items[i];
        size_t least = taken + fewest_from(search, i, &shortfall);
        if (least > search->best_count || (search->budget == 0 && search->best_count != SIZE_MAX))
            return;
        /* Of equal sizes the cheaper come first, so passing one over means passing over all. */
        if ((i > first && same_size(item, item - 1)) ||
            (least == search->best_count && cost + item->cost >= search->best_cost))
            continue;
        search->budget -= search->budget > 0;
        search->trial[i] = true;
        extend(search, i + 1, room_subtract(shortfall, item->size), taken + 1, cost + item->cost);
        search->trial[i] = false;
    }
}

/* Largest first: in GPUs and the like, which few items have, and then in whichever of CPUs and
 * memory takes more items, so that the first find is a good one. */
static int by_size(const void *left, const void *right, void *memory_first)
{
    const struct cover_item *a = left, *b = right;
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        if (a->size.gres[i] != b->size.gres[i])
            return a->size.gres[i] < b->size.gres[i] ? 1 : -1;
    int64_t cpus = b->size.cpus - a->size.cpus;
    int64_t memory = b->size.memory_mib - a->size.memory_mib;
    int64_t order = *(bool *)memory_first ? (memory ?: cpus) : (cpus ?: memory);
    return order ? (order > 0) - (order < 0) : (a->cost > b->cost) - (a->cost < b->cost);
}

bool cover_shortfall(struct cover_item *items, size_t count, struct room shortfall)
{
    shortfall.cpus = MAX(shortfall.cpus, 0);
    shortfall.memory_mib = MAX(shortfall.memory_mib, 0);
    unsigned gres_count = MAX_NODE_GRES;
    while (gres_count > 0 && shortfall.gres[gres_count - 1] <= 0)
        gres_count--;
    struct room total = { 0 };
    for (size_t i = 0; i < count; i++)
        total = room_add(total, items[i].size);
    if (!room_holds(total, shortfall))
        return false;
    bool memory_first = shortfall.memory_mib * total.cpus > shortfall.cpus * total.memory_mib;
    qsort_r(items, count, sizeof *items, by_size, &memory_first);

    autofree struct room *rest = xcalloc(count + 1, sizeof *rest);
    autofree struct room *largest = xcalloc(count + 1, sizeof *largest);
    autofree bool *trial = xcalloc(count, sizeof *trial);
    for (size_t i = count; i-- > 0;) {
        rest[i] = room_add(rest[i + 1], items[i].size);
        largest[i].cpus = MAX(largest[i + 1].cpus, items[i].size.cpus);
        largest[i].memory_mib = MAX(largest[i + 1].memory_mib, items[i].size.memory_mib);
        for (unsigned g = 0; g < gres_count; g++)
            largest[i].gres[g] = MAX(largest[i + 1].gres[g], items[i].size.gres[g]);
    }
    struct search search = {
        .items = items,
        .count = count,
        .rest = rest,
        .largest = largest,
        .trial = trial,
        .best_count = SIZE_MAX,
        .budget = SEARCH_BUDGET,
        .gres_count = gres_count,
    };
    extend(&search, 0, shortfall, 0, 0);
    return true;
}
