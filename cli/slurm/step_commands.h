/* What squeue, scontrol and scancel do with running steps. Each returns an exit status or a
 * negative errno. */
#pragma once

#include "cli/slurm/layout.h"
#include "cli/slurm/live_steps.h"
#include "cli/slurm/show.h"

/* For a struct selection, which it marks as given by takes_batch. The list may be left out. */
option_parser option_steps;

int steps_list(struct job_filter *filter, const struct selection *selection,
               const struct layout *layout, struct error *err);

show_function show_steps;

/* Every id names a step. That one is not running is an error, unless is_quiet. */
int steps_signal(struct job_filter *filter, const struct selection *selection, uint32_t signal,
                 bool is_quiet, struct error *err);
