/* The fields that formats can name. */
#pragma once

#include "cli/table.h"

/* Traits of the fields of squeue and of sacct. */
enum {
    SHOWS_ESTIMATE = 1,
    SUMS_UP_STEPS = 2,
};

extern const struct field squeue_fields[]; /* Of a struct job_row. */
extern const struct field sacct_fields[];  /* Of a struct job_row. */
extern const struct field sinfo_fields[];  /* Of a struct node_group. */
