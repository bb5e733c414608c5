/* The indexes of an array's tasks: "0-99", "1,3,10-20:2". A regular run takes constant space. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

enum {
    MAX_ARRAY_TASK = 4000000
};

struct task_run {
    uint32_t first, last, step; /* last is a member. */
};

/* All zeros is the empty set. The runs ascend and do not overlap. */
struct task_set {
    struct task_run *runs;
    size_t count;
    size_t spent; /* Runs that were used up, and lie before `runs` in the same allocation. */
};

/* The text may be in any order and repeat itself. It has no brackets and no "%" throttle. */
int task_set_parse(const char *text, struct task_set *out, struct error *err);

/* What task_set_parse() reads, folded as Slurm folds it. The caller frees it. */
char *task_set_format(const struct task_set *set);

/* Frees the runs and leaves the set empty. */
void task_set_clear(struct task_set *set);

uint32_t task_set_size(const struct task_set *set);
bool task_set_contains(const struct task_set *set, uint32_t task);

/* Removes and returns the lowest index. The set is not empty. */
uint32_t task_set_take_first(struct task_set *set);

/* Moves the members that are also in `wanted` to the set that it returns. */
struct task_set task_set_extract(struct task_set *set, const struct task_set *wanted);
