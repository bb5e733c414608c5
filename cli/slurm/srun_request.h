/* From srun's options to what it asks of a job's head. */
#pragma once

#include "cli/slurm/srun_options.h"

/* How a step stands to its job. */
enum step_footing {
    IN_NEW_JOB,       /* The options describe the job, and the step fills it. */
    IN_ENCLOSING_JOB, /* The environment is this job's. */
    IN_OTHER_JOB,
};

/* The request borrows from the options. Clear the binding with binding_options_clear(). */
int srun_request_build(struct srun_options *options, const JobInfo *job, enum step_footing footing,
                       StepRequest *request, Binding *binding, struct error *err);
