/* What holds after every event, worked out from the stored records without the core's help. For
 * clusters of a few nodes, whose partitions set no limits. */
#pragma once

#include "protocol.h"

enum {
    MOST_NODES = 5
};

void check_invariants(const struct cluster *cluster);

/* Whether the request could run in the partition if that were idle. It must name its memory, and
 * at most one node each in its --nodelist and --exclude. */
bool could_ever_run(const struct cluster *cluster, struct wish wish, const char *partition);
