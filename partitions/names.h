/* Tables by the name of an account or a QOS, in which letter case does not count, as in Slurm. */
#pragma once

#include "common/text.h"
#include "partitions/settings.h"

GHashTable *names_new(void); /* It borrows its keys and values. */

/* Enters the setting that starts a line under its value, unless that is taken or is no valid name.
 * `kind` is for the error, which has its origin. */
int names_define(GHashTable *names, const char *kind, const struct setting *name,
                 struct error *err);

void names_offer(GHashTable *names, struct spelling *spelling);
