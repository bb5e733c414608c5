/* "scontrol write batch_script JOB [FILE]". */
#pragma once

#include "cli/slurm/show.h"

show_function write_batch_script;
