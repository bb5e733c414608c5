/* Machines to test layout and binding on, and jobs that have parts of them. */
#pragma once

#include "../common/checks.h"
#include "common/message.h"
#include "executor/node/cpus.h"

#define TWO_SOCKETS "pack:2 [numa] core:4 pu:1"
#define FOUR_SOCKETS_SMT "pack:4 [numa] core:2 pu:2"
#define FOUR_MEMORY_NODES "pack:2 group:2 [numa] core:2 pu:1"

/* A core's threads have neighbouring numbers. */
#define TWO_SOCKETS_SMT "pack:2 [numa] core:2 pu:2"

/* A core's threads are N and N + 4, as most firmware numbers them. */
#define TWO_SOCKETS_SMT_APART "pack:2 [numa] core:2 pu:2(indexes=0,4,1,5,2,6,3,7)"

/* Socket 0 has the cores {0,1} {2,3} {4} and NUMA node 0; socket 1 has {5} {6} and NUMA node 2. */
extern const char UNEVEN[];

struct machine {
    hwloc_topology_t topology;
    struct cpus *cpus;
};

#define automachine cleanup_with(machine_clear)

/* From hwloc's XML or its synthetic notation. Its node has all of its CPUs. */
struct machine machine_load(const char *description);
void machine_clear(struct machine *machine);

/* For a job that has `cpus` CPUs of the machine, and so far no shares. Free with message_free(). */
Lodging *lodging_on(const char *description, unsigned cpus);

/* Adds the next of n1, n2, ... to the job, with 1000 MiB. */
Share *lodging_add_share(Lodging *lodging, unsigned tasks, unsigned cpus);

/* Appends a copy of a message to a repeated field, and gives the copy. */
#define APPEND_COPY(parent, field, item)                                                           \
    ({                                                                                             \
        (parent)->field = xreallocarray((parent)->field, (parent)->n_##field + 1, sizeof(void *)); \
        (parent)->field[(parent)->n_##field++] = message_copy(item);                               \
    })
