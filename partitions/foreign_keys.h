/* Slurm's settings that Sublet does not act on. Each has nothing to do here, or is refused unless
 * its value asks for what Sublet does anyway. docs/configuration.md lists them all. */
#pragma once

#include "common/text.h"
#include "partitions/keys.h"

/* Returns 1 for a setting that is harmless, 0 for a key that is not one of these, or an error. */
int foreign_key_check(enum scope scope, const struct setting *setting, struct error *err);

void foreign_keys_offer(enum scope scope, struct spelling *spelling);
