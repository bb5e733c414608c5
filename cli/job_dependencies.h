/* Reads the value of --dependency. */
#pragma once

#include "cli/options.h"
#include "common/wire/job.pb-c.h"

/* All zeros is empty. */
struct dependency_list {
    Dependency **items;
    size_t count;
    bool needs_one; /* They were joined by "?". */
};

/* Replaces a struct dependency_list with "afterok:7:8_2,after:9+5,singleton", or the same joined by
 * "?". A bare id means afterany. "" and "0" give no dependencies. */
option_parser job_parse_dependencies;

void dependency_list_clear(struct dependency_list *list);
