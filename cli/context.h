/* What a job inherits from the process that submits it. */
#pragma once

#include "cli/words.h"
#include "common/error.h"
#include "common/wire/job.pb-c.h"

/* Takes this process's environment, umask and soft limits. Free *out with message_free().
 *
 * export_list is the value of --export, and NULL means ALL. Its items are ALL, NONE, NIL, NAME and
 * NAME=VALUE; quotes in a VALUE protect commas and, as in Slurm, stay in it. */
int context_build(const char *export_list, const struct words *arguments, JobContext **out,
                  struct error *err);

/* Copies each NAME=VALUE, in place of any other value of that name. */
void context_set_variables(JobContext *context, const struct words *variables);

/* Whether a job with this list starts from its user's login variables. */
bool export_implies_login(const char *export_list);
