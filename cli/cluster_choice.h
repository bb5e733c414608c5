/* -M and --clusters. Commands reach one cluster, so the option can only confirm which. */
#pragma once

#include "common/error.h"

/* Fails unless each name in the list is this cluster's, or "all". A NULL list asks the scheduler
 * nothing and leaves *name alone. name may be NULL; the caller frees the cluster's name in it. */
int cluster_choice_check(const char *list, char **name, struct error *err);
