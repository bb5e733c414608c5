/* Who may use what, and displace whom. Asks no name service. */
#pragma once

#include "partitions/site.h"

/* Checks a user, who is in the named groups (a list that ends with NULL), against Owner and
 * AllowGroups. Root may use any partition. A refusal names the groups that it would take. */
int partition_check_user(const struct partition *partition, uint32_t uid, const char *user,
                         const char *const *groups, struct error *err);

/* The account of a user's job. If `wanted` is NULL, it is the first in the file of which the user
 * is a member, or else root. On a site that has only root, `wanted` is a mere label and gives root.
 * Root may use any account, and a user who is a member of none may name root. */
int account_choose(const struct site *site, const char *wanted, uint32_t uid, const char *user,
                   const char *const *groups, const struct account **out, struct error *err);

/* The QOS of a user's job: normal if `wanted` is NULL. Checks AllowGroups, of normal too, for
 * everybody but root. */
int qos_choose(const struct site *site, const char *wanted, uint32_t uid, const char *user,
               const char *const *groups, const struct qos **out, struct error *err);

/* Whether a job of `claimant` may take the resources of a job of `holder`. */
bool partition_displaces(const struct site *site, const struct partition *claimant,
                         const struct partition *holder);

/* The same by their QOS, of which the holder's job runs in that partition. */
bool qos_displaces(const struct qos *claimant, const struct qos *holder,
                   const struct partition *partition);

/* Waiting jobs of a higher rank are served first: owners' partitions, then a QOS before those that
 * it preempts, then by PriorityTier. So a job outranks every job that it may displace. */
uint64_t rank_of_service(const struct partition *partition, const struct qos *qos);
