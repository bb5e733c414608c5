/* The JSON document of sacct, on stdout: the list's rows, each with its steps. */
#pragma once

#include "cli/job_list.h"
#include "cli/slurm/sacct_steps.h"

/* Without a selection, no steps are shown. */
void json_print_accounts(const struct job_list *jobs, const struct selection *steps);
