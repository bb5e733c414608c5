/* Which CPUs and memory nodes of a job's new place correspond to those of its old one. Both places
 * list their CPUs in the machine's order, and the nth stands for the nth. Does no I/O. */
#pragma once

#include "checkpoint/placement.pb-c.h"
#include "common/id_set.h"
#include "common/wire/step.pb-c.h"

struct relocation {
    const Placement *from;
    const Lodging *to;
    struct id_set host_nodes; /* The memory nodes that the job may use now. */
};

struct id_set relocation_old_cpus(const struct relocation *relocation);
struct id_set relocation_new_cpus(const struct relocation *relocation);

/* Whether a thread with these old CPUs had some of the job's and not all. */
bool relocation_is_bound(const struct relocation *relocation, const struct id_set *cpus);

struct id_set relocate_cpus(const struct relocation *relocation, const struct id_set *cpus);

/* For memory that is used from these old CPUs. A node goes where its CPUs go: those among `cpus`,
 * or else all that the job had there. One where the job had none stands for all where it has none
 * now. The result is empty only if `nodes` is. */
struct id_set relocate_nodes(const struct relocation *relocation, const struct id_set *nodes,
                             const struct id_set *cpus);
