/* Memory policies, as /proc shows them. */
#pragma once

#include "checkpoint/placement.pb-c.h"
#include "common/id_set.h"

/* Takes a line of numa_maps. Returns NULL for the default policy. The caller frees the result with
 * message_free(). */
MemoryPolicy *memory_policy_parse(const char *line);
MemoryPolicy *memory_policy_of_thread(int tid);

/* The nodes that this process may use. None, on a kernel without NUMA. */
struct id_set memory_nodes_allowed(void);
