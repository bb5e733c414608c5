/* The options that squeue, sinfo and sacct have in common. */
#pragma once

#include "cli/options.h"

struct listing {
    const char *clusters;
    bool json;
    bool verbose;
};

/* For a struct listing. */
extern const struct option_row listing_options[];

/* For options that have nothing to do, since there is one cluster and it hides nothing. */
option_parser option_needless;

/* bool. Of Slurm's versions of the format, it takes the one that Sublet writes. */
option_parser option_json;

/* Prints "COMMAND: ..." on stderr, under --verbose. */
void listing_remark(const struct listing *listing, const char *format, ...) PRINTF_LIKE(2);
