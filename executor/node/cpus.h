/* Which of a machine's CPUs each job has. CPUs are hardware threads, by the kernel's numbers. */
#pragma once

#include <glib.h>
#include <hwloc.h>
#include <stdbool.h>

#include "common/error.h"
#include "common/wire/step.pb-c.h"

struct cpus;

/* The part of this machine that the process may use. */
int cpus_load_topology(hwloc_topology_t *out, struct error *err);

/* Borrows the topology. */
struct cpus *cpus_new(hwloc_topology_t topology);
void cpus_free(struct cpus *cpus);

/* The node has this many CPUs. If the machine has more, it gets the `neighbour`th run of them; if
 * fewer, jobs share them as evenly as can be. If each is meant to be a core, and the machine has
 * enough, only one thread of each core is used. */
void cpus_declare(struct cpus *cpus, unsigned count, bool counts_cores, unsigned neighbour);

/* Takes the least used CPUs, as close together as they can be. It takes from a core that another
 * job has part of only if no core is idle. Returns their uint32_t numbers. */
GArray *cpus_take(struct cpus *cpus, unsigned count);

/* The same, but of CPUs that are equally good it takes those in `near`, which may be NULL, and then
 * those closest to them. */
GArray *cpus_take_near(struct cpus *cpus, unsigned count, hwloc_const_cpuset_t near);

/* Fills lodging->cpus and lodging->cores_on_socket with parts that message_free() can free. */
void cpus_describe(const struct cpus *cpus, const GArray *taken, Lodging *lodging);

/* Counts CPUs as used that were taken before a restart, or gives them back. */
void cpus_retake(struct cpus *cpus, const GArray *taken);
void cpus_release(struct cpus *cpus, const GArray *taken);

/* "0-3,8", as a cpuset takes it. The caller frees it. */
char *cpus_format(const GArray *taken);
