#pragma once

#include "cli/sublet/local_cluster.h"
#include "common/wire/client.pb-c.h"

/* Starts each daemon of the cluster that is dead, and waits until every node is up. *out is the
 * scheduler's description of the cluster at that moment; the caller frees it with message_free().
 * After a failure nothing runs that did not run before. */
int launch_cluster(const struct local_cluster *cluster, Reply **out, struct error *err);
