/* The options that count GPUs and other resources of nodes, and how they combine. */
#pragma once

#include "cli/options.h"
#include "common/wire/step.pb-c.h"

enum {
    MAX_GRES_ITEMS = 16
};

/* What one option gave. */
struct gres_list {
    const char *text; /* NULL if it was not given. */
    GresRequest items[MAX_GRES_ITEMS];
    size_t count;
};

/* All zeros is empty. */
struct job_gres {
    struct gres_list gres;
    struct gres_list gpus;
    struct gres_list gpus_per_node;
    struct gres_list gpus_per_task;

    GresRequest latest_gpus; /* The sum of the last option that counted GPUs; else nameless. */
    GresRequest *settled[2 * MAX_GRES_ITEMS];
    struct words texts;
};

/* The field of each is a struct job_gres. */
option_parser job_parse_gres;
option_parser job_parse_gpus;
option_parser job_parse_gpus_per_node;
option_parser job_parse_gpus_per_task;

/* Fills request->gres, which borrows from `gres`. Where several options count GPUs, one is kept and
 * the others give the number of nodes or tasks. Fails if they contradict each other. */
int job_gres_settle(struct job_gres *gres, JobRequest *request, struct error *err);

/* Fills step->gpus, which borrows from `gres`, and the counts that `request` gives for each GPU.
 * A step inherits options from its job, so here the one that came last prevails. */
int job_gres_for_step(const struct job_gres *gres, const JobRequest *request, StepRequest *step,
                      struct error *err);

uint64_t gres_list_gpus(const struct gres_list *list);
