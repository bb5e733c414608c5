/* Empties nodes for maintenance, by checkpointing their jobs. */
#pragma once

#include "cli/following.h"
#include "common/hostlist.h"

/* Drains the nodes of a host list, waits for their jobs to leave, and prints what became of each.
 * Fails with -EBUSY if any is still there. The reason may be NULL. */
int evacuate(const char *nodes, const char *reason, struct error *err);

/* A sentence on where a job is now, and what to do about it. The nodes are as option_nodes() leaves
 * them. The caller frees it. */
char *evacuee_describe(const struct followed_job *job, const struct hostlist *nodes);
