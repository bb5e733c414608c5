/* What a job takes of its quota may depend on its nodes, as when it has them to itself. If it is
 * over the quota on those that it likes best, it is tried again without the larger ones. */
#pragma once

#include "scheduler/core/lane.h"

struct thrift {
    const struct core *core;
    const struct lane *whole;
    struct lane lane; /* The same with fewer nodes, and no jobs. */
    unsigned step;
};

/* Goes on to the next such lane. Returns false if there is none. */
bool thrift_next(struct thrift *thrift);
void thrift_clear(struct thrift *thrift);

/* What a job that fits the lane takes of its quota on idle nodes: within the quota, if it is so
 * even on the largest nodes of one of these lanes. */
struct room thrift_totals(const struct core *core, const struct lane *lane,
                          const struct demand *demand);
