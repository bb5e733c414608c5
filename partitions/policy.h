/* Who may use what, and displace whom. Asks no name service. */
#pragma once

#include "partitions/site.h"

/* Checks a user, who is in the named groups (a list that ends with NULL), against Owner and
 * AllowGroups. Root may use any partition. A refusal names the groups that it would take. */
int partition_check_user(const struct partition *partition, uint32_t uid, const char *user,
                         const char *const *groups, struct error *err);

/* Whether a job of `claimant` may take the resources of a job of `holder`. */
bool partition_displaces(const struct site *site, const struct partition *claimant,
                         const struct partition *holder);

/* Waiting jobs of a higher rank are served first: owners' partitions, then by PriorityTier. */
uint64_t partition_rank(const struct partition *partition);
