/* What this host can enforce and checkpoint, found by trying. */
#pragma once

#include "executor/node/cgroups.h"

/* Readies a host for jobs. Fails if it can run none; otherwise appends a sentence to `shortcomings`
 * for each thing that it cannot do. *cgroups may be set to NULL. */
int examine_host(const struct spool *spool, const char *node, struct cgroups **cgroups,
                 GPtrArray *shortcomings, struct error *err);

/* Prints the findings for a person, and returns the exit status. Leaves nothing behind. */
int run_doctor(void);
