/* What holds after every event, on such clusters as spaces.h can judge. */
#pragma once

#include "protocol.h"

void check_invariants(const struct cluster *cluster);

/* How often a job has been seen to start ahead of one whose earliest start was then worked out. */
extern unsigned backfills_judged;
