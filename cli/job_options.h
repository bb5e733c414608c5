/* The options that describe a job. Every command that submits one fills in its request through
 * this table, from its command line, its script's directives and its environment. */
#pragma once

#include "cli/options.h"
#include "common/wire/job.pb-c.h"

/* The request borrows from the options' values and from the fields below it. */
struct job_options {
    JobRequest request;
    const char *export_list; /* As context_build() reads it. */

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

/* "BEGIN,END", for a mask of MailEvent. The caller frees it. */
char *mail_events_format(uint32_t events);
