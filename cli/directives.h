/* Options in a script's comments, such as "#SBATCH --mem=1G # a comment". */
#pragma once

#include "cli/options.h"
#include "cli/script.h"

/* Adds to *out the options of the lines that start with the mark and come before the first
 * command. Adds to *ignored a sentence on each of the first few lines that only look like them. */
int directives_read(const struct script *script, const char *mark,
                    const struct option_group *groups, struct arguments *out, struct words *ignored,
                    struct error *err);
