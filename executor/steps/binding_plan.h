/* What a binding plan holds, for the files that make it, show it and carry it out. */
#pragma once

#include "common/id_set.h"
#include "executor/steps/binding.h"

/* Where one task runs. */
struct place {
    struct id_set cpus;         /* By the kernel's numbers. */
    struct id_set memory_nodes; /* Likewise. Empty: anywhere. */
    struct id_set gpus;         /* Indexes into Lodging.gpus. */
};

struct binding_plan {
    const Lodging *lodging;
    const RunTasks *run;
    const StepNode *node;
    bool binds_cpus;      /* If not, all tasks have the same ones. */
    struct place *places; /* For each of the node's ranks. */
};

/* Fills each place's CPUs by any rule but LISTED, and sets binds_cpus. */
void binding_deal_cpus(struct binding_plan *plan);

/* The lines that `verbose` asks for, which may be none. The caller frees them. */
char *binding_describe(const struct binding_plan *plan, unsigned task);
