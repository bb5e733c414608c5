/* Choosing whom to displace. Changes nothing. */
#pragma once

#include "scheduler/core/placement.h"

/* When PreemptExemptTime stops protecting a tenant that has a queue, or 0. */
int64_t exempt_until(const struct core *core, const struct job *tenant);

/* Whether a job of this queue may take the tenant's resources now. */
bool may_displace(const struct core *core, const struct queue *claimant, const struct job *tenant);

/* Makes the offer's reluctance the price of the victims that this many units would take there,
 * or UINT64_MAX if they cannot go there. */
void price_offer(const struct core *core, int64_t now, const struct demand *demand, uint32_t units,
                 struct offer *offer);

/* For a demand that does not fit in the offers as they are. Returns the jobs without which it does,
 * and sets *slots to where it then goes; or returns NULL if there are no such jobs. None of them
 * could be spared. They come dearest first, by victim_cost(). Their total is the least possible if
 * there are only a dozen to choose from, or for a job on one node, a dozen on each. */
GPtrArray *choose_victims(const struct core *core, int64_t now, const struct demand *demand,
                          const GArray *offers, GArray **slots);
