/* Which owner of a site each of a trace's groups belongs to. A line of the file is a group's number
 * and an Owner= of the site. */
#pragma once

#include "partitions/site.h"

struct owner {
    char *name;
    GPtrArray *partitions; /* The names of those that it owns. */
};

/* Makes a table from GINT_TO_POINTER(group) to struct owner, which keeps nothing of the site. The
 * caller unrefs it. */
int owners_read(const char *path, const struct site *site, GHashTable **out, struct error *err);
