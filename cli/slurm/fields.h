/* The fields that formats can name. */
#pragma once

#include "cli/table.h"

/* A trait of squeue's fields. */
enum {
    SHOWS_ESTIMATE = 1
};

extern const struct field squeue_fields[]; /* Of a struct job_row. */
extern const struct field sacct_fields[];  /* Of a struct job_row. */
extern const struct field sinfo_fields[];  /* Of a struct node_group. */
