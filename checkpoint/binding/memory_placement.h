/* A process's memory policies, and the NUMA nodes on which its private pages lie. CRIU forgets the
 * first, and leaves the pages wherever it happened to run. */
#pragma once

#include "checkpoint/binding/relocation.h"
#include "common/error.h"

/* For a process whose threads have been noted. It owns its parts. */
void memory_placement_note(PlacedProcess *process);

/* `cpus` are the old ones of all its threads. A page or a policy that the kernel refuses is left as
 * it is, since that costs only speed. */
int memory_placement_renew(const struct relocation *relocation, const PlacedProcess *process,
                           const struct id_set *cpus, struct error *err);
