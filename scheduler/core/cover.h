/* The fewest, and then the cheapest, of some items that together make up a shortfall. */
#pragma once

#include "scheduler/core/model.h"

struct cover_item {
    struct room size;
    uint64_t cost;
    void *owner;
    bool chosen;
};

/* Sets `chosen`, and reorders the items. Returns false if all together are not enough.
 *
 * The problem is a knapsack, so the search has a budget. The tenants of a node come in few sizes,
 * and for those it is exact; past the budget it gives the best that it has found. */
bool cover_shortfall(struct cover_item *items, size_t count, struct room shortfall);
