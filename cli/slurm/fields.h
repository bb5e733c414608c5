/* The fields that formats can name. */
#pragma once

#include "cli/table.h"

extern const struct field squeue_fields[]; /* Of a struct job_row. */
extern const struct field sacct_fields[];  /* Of a struct job_row. */
extern const struct field sinfo_fields[];  /* Of a struct node_group. */
