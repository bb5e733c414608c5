/* When jobs may start by their dependencies, --begin and --deadline, worked out from the stored
 * records without the core's help. */
#pragma once

#include "cluster.h"

/* No job is eligible too soon or too late, or says wrongly that it never will be. */
void check_eligibility(const struct cluster *cluster);

bool is_doomed(const struct cluster *cluster, uint32_t job);
