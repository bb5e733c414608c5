/* Which node each rank of a step is on. The caller frees every result. */
#pragma once

#include "common/wire/step.pb-c.h"

/* For each rank, an index into the layout's nodes. */
uint32_t *rank_map_new(const StepLayout *layout);

/* The value of PMI-1's key PMI_process_mapping, such as "(vector,(0,2,4))". Each triple is a first
 * node, a number of nodes and the ranks on each, and the whole repeats until the ranks run out. */
char *rank_map_vector(const StepLayout *layout);
