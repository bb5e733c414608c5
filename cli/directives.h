/* Options in a script's comments, such as "#SBATCH --mem=1G # a comment". */
#pragma once

#include "cli/options.h"
#include "cli/script.h"

/* All zeros is empty. */
struct directives {
    struct arguments options;
    struct words ignored;  /* A sentence on each line that was meant as a directive, and is none. */
    struct words disabled; /* Likewise on each that is commented out. */
    /* The line at which a heterogeneous job's second part begins, or 0. The options from there on
     * are read, but not kept. */
    unsigned second_part;
};

/* Reads the lines that start with the mark and come before the first command. */
int directives_read(const struct script *script, const char *mark,
                    const struct option_group *groups, struct directives *out, struct error *err);

void directives_clear(struct directives *directives);
