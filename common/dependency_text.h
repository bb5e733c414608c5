/* A job's dependencies, as --dependency spells them. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "common/wire/job.pb-c.h"

/* "afterok", for each Dependency.Kind. Ends with NULL. */
extern const char *const dependency_kind_names[];

/* "afterok:7_3", "after:8+5" or "singleton". */
void dependency_print(const Dependency *dependency, FILE *stream);

/* All of the request's, or NULL if it has none. The caller frees it. */
char *dependency_list_text(const JobRequest *request);

static inline char dependency_separator(const JobRequest *request)
{
    return request->needs_one_dependency ? '?' : ',';
}
