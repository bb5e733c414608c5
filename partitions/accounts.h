/* Makes a site's tree of accounts, and the index of their members, from its AccountName lines. */
#pragma once

#include "partitions/draft.h"

/* From an array of struct account_draft. After a failure the site is fit only to be freed. */
int accounts_build(struct site *site, const GArray *drafts, struct error *err);

void accounts_free(struct site *site); /* Also if they were not built. */

/* The accounts that list the user or one of the groups, once each and in the order of the file.
 * The caller frees the array. */
GPtrArray *accounts_of(const struct site *site, const char *user, const char *const *groups);
