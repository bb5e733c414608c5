/* Looks inside the core, on clusters of any size. */
#pragma once

#include "cluster.h"

/* Views, lines and claims are what they would be if made anew, each queue has the right head, and
 * no job stands in line that a look at every node would find room for. */
void check_indexes(const struct cluster *cluster);

/* By the priorities of the last reckoning. Either job may have started since. */
bool may_have_earlier_turn(const struct cluster *cluster, uint32_t job, struct standing its,
                           uint32_t other, struct standing others);
