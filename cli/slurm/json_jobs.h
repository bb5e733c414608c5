/* Whole JSON documents of jobs, on stdout, in the order of the list's rows. */
#pragma once

#include "cli/job_list.h"

void json_print_queue(const struct job_list *jobs);  /* As squeue and scontrol show job do. */
void json_print_states(const struct job_list *jobs); /* As squeue --only-job-state does. */
