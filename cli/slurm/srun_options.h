/* srun's command line and input variables. */
#pragma once

#include "cli/command.h"
#include "cli/job_options.h"
#include "cli/step/streams.h"

struct srun_options {
    struct job_options job;
    struct stream_options streams;
    const char *cpu_bind;
    uint32_t job_id;
    uint32_t first_node;
    uint32_t patience_s;
    uint32_t straggler_wait_s;
    bool exact;
    bool overlap;
    bool overcommit;
    bool external_launcher;
    bool keeps_counts;
    bool multi_prog;
    bool pty;
    bool kill_on_bad_exit;
    bool with_mpi; /* Asked for by name. */
    bool without_mpi;
    bool lists_mpi;
    bool quiet;
    bool verbose;

    struct invocation invocation;
};

/* `in_a_job`: the environment is a job's, so its variables describe that and ask for nothing. */
int srun_options_read(int argc, char **argv, bool in_a_job, struct srun_options *out,
                      struct error *err);

/* The first option on the command line that only a new job can have, or NULL. */
const char *srun_options_find_job_only(const struct srun_options *options);
