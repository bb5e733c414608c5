/* Slurm's variables, set in this process's own environment. */
#pragma once

#include "common/wire/step.pb-c.h"

/* Those that describe a running job as a whole, and are the same on each of its nodes. */
void environment_describe_job(const Allocation *allocation);

/* Sets OMP_NUM_THREADS, or for 0 removes it, unless its value is the user's own. */
void environment_suggest_threads(uint32_t cpus_per_task);

/* Those of the node that the process is on, and of the sandbox that it is in. */
void environment_describe_node(const Lodging *lodging, const char *job_mount);

/* Replaces the environment with these NAME=value texts, which it borrows. */
void environment_replace(char *const *variables, size_t count);

void environment_set(const char *name, const char *value); /* NULL removes it. */
void environment_set_number(const char *name, uint64_t value);

/* One number for each node, as "2(x3),1". */
void environment_set_per_node(const char *name, const uint32_t *values, size_t count);
