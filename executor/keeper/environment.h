#pragma once

#include "executor/keeper.pb-c.h"

/* Makes this process's environment the job's: the submitter's, with Slurm's variables over it. */
void environment_enter(const Assignment *assignment);
