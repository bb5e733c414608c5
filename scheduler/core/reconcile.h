#pragma once

#include "scheduler/core/model.h"

/* For a node that is down, and known to be off: what it ran and the images that it held are lost.
 */
void node_write_off(struct core *core, int64_t now, struct node *node);
