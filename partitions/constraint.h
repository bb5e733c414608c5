/* Expressions over node features, as --constraint takes them: "intel&(avx2|avx512)". */
#pragma once

#include "partitions/site.h"

/* Sets matches[i], for each node i of the site, to whether it satisfies the expression. Fails for
 * bad syntax, and for a feature that no node has. */
int constraint_match(const struct site *site, const char *expression, bool *matches,
                     struct error *err);
