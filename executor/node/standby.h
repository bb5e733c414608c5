/* What every job needs is made ahead for the next one: a keeper, with its namespaces and its
 * folder, and such cgroups as can be renamed. That is about a third of the time that a start takes.
 */
#pragma once

#include "executor/node/keepers.h"
#include "executor/node/node.h"

struct standby *standby_new(struct node *node);

/* Like keeper_start(), and makes the folder unless it exists. */
int standby_take(struct standby *standby, const char *folder, struct keeper_process *out,
                 struct error *err);
