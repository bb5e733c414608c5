/* The options that say how a step's tasks are laid out and bound. */
#pragma once

#include "cli/job_options.h"
#include "common/wire/step.pb-c.h"

/* Reads --distribution, --hint, --ntasks-per-socket, --mem-bind, --gpu-bind and the options that
 * count GPUs from `job`, and --cpu-bind from `cpu_bind`, which may be NULL.
 *
 * Both messages have been initialised, and the step has its counts of nodes, tasks and CPUs, since
 * those that are missing may follow from its GPUs. The step then borrows from `job`. The binding's
 * lists are from malloc, also after a failure. */
int binding_options_parse(const struct job_options *job, const char *cpu_bind, Binding *binding,
                          StepRequest *step, struct error *err);

/* Frees the lists of a binding that is not itself from malloc. */
void binding_options_clear(Binding *binding);

/* Each checks a value and keeps its text, in a const char *. */
option_parser binding_check_distribution;
option_parser binding_check_gpu_bind;
option_parser binding_check_mem_bind;
