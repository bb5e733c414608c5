/* Seeded jobs of varied shapes. Memory and time limits are drawn freely, so few jobs are alike. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/wire/job.pb-c.h"

struct workload {
    GRand *dice;
    uint32_t node_cpus, mib_per_cpu; /* Of an ordinary node. */
    bool has_special_nodes;          /* Some with GPUs, and some with the feature "fat". */
};

/* A request and what it points to. */
struct draft {
    JobRequest request;
    char name[24];
    GresRequest gpus, *gres[1];
};

/* Evenly in the logarithm, from `low` to `high`. */
uint32_t draw(GRand *dice, uint32_t low, uint32_t high);

/* A job for a partition of so many nodes. */
void workload_next(const struct workload *workload, uint32_t nodes, struct draft *out);
