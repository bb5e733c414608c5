/* All that a command decides about a step before it runs. Every field is borrowed. */
#pragma once

#include "cli/step/streams.h"

struct step_plan {
    const char *name;
    StepRequest *request;
    Binding *binding;
    JobContext *context;    /* Its environment gains the variables of the job and the step. */
    const char *work_dir;   /* Absolute. */
    const char *multi_prog; /* The text of such a file. The first argument is then its name. */
    struct stream_options streams;
    bool has_terminal; /* Task 0 takes the place of this process at the terminal on stdin. */
    bool offers_mpi;
    bool keeps_counts; /* The job's stay in its tasks' variables, for those to start the real ones.
                        */

    bool kills_on_bad_exit;
    uint32_t straggler_wait_s; /* After the first task's exit. 0 is no limit, in these three. */
    uint32_t time_limit_s;
    uint32_t patience_s; /* For other steps to make room. */

    bool is_quiet;
    bool is_verbose;
};
