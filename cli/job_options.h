/* The options that describe a job. Every command that submits one fills in its request through
 * this table, from its command line, its script's directives and its environment. */
#pragma once

#include "cli/job_dependencies.h"
#include "cli/job_gres.h"
#include "cli/options.h"
#include "common/wire/job.pb-c.h"

/* The request borrows from the options' values and from the fields below it. */
struct job_options {
    JobRequest request;
    const char *export_list; /* As context_build() reads it. */
    const char *clusters;    /* As cluster_choice_check() reads it. */
    const char *container;
    uint32_t tasks_per_core;
    bool uses_min_nodes;
    bool is_test; /* The job is for submit_test(), and not to be queued. */

    /* Defaults for the job's steps, as binding_options_parse() reads them. */
    const char *distribution;
    const char *hint;
    const char *mem_bind;
    const char *gpu_bind;
    uint32_t tasks_per_socket;

    struct dependency_list dependencies;
    struct job_gres gres;
    WarningSignal warning;
    struct words partitions;
    struct words texts;
};

/* The target of both is a struct job_options. */
extern const struct option_row job_option_rows[];
extern const struct option_row lacking_job_option_rows[];

void job_options_init(struct job_options *job);
void job_options_clear(struct job_options *job);

/* Completes the request once every option is applied. script_path may be NULL. The job has
 * default_name, which is borrowed, unless it was given a name. */
int job_options_finish(struct job_options *job, const char *default_name, const char *script_path,
                       struct error *err);

/* A part of that, for a step in a job that exists: applies --ntasks-per-core. */
void job_options_settle_cores(struct job_options *job, uint32_t cpus_per_task);

/* Refuses containers, and the ":" that goes on to a heterogeneous job's second part. */
int job_options_check_kind(const struct job_options *job, const struct words *operands,
                           struct error *err);

/* The same job without a script. It borrows what the request does. */
JobRequest job_request_interactive(const JobRequest *request);

/* Adds a NAME=VALUE for each given option that the job's steps take from their environment. */
void job_options_variables(const struct job_options *job, struct words *variables);

/* "BEGIN,END", for a mask of MailEvent. The caller frees it. */
char *mail_events_format(uint32_t events);
