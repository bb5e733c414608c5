/* The cheapest of some items that together make up a shortfall. */
#pragma once

#include "scheduler/core/model.h"

#define NO_COVER UINT64_MAX

enum {
    EXACT_COVER_ITEMS = 12
};

struct cover_item {
    struct room size;
    uint64_t cost;
    void *owner;
    bool chosen;
};

/* Returns the cost of the cover and sets `chosen`, or NO_COVER if it finds none below `limit`.
 *
 * The problem is a knapsack. Up to EXACT_COVER_ITEMS the result is the best there is. With more, it
 * is the best found in `budget` steps; if the limit is NO_COVER, one is found if there is any. */
uint64_t cover_shortfall(struct cover_item *items, size_t count, struct room shortfall,
                         uint64_t limit, unsigned budget);
