/* Steps that a job's script and each of its tasks take alike, as the user, before they run. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/wire/job.pb-c.h"

/* A stream whose path is NULL stays as it is. */
struct stream_paths {
    const char *input, *output, *errors;
};

int process_enter_folder(const char *work_dir, struct error *err);

/* Output is always opened for appending: CRIU then accepts a file that has grown meanwhile. */
int process_open_streams(struct stream_paths paths, bool truncates, struct error *err);

/* A submitter's soft limits hold as far as this node's hard ones let them. */
void process_inherit_limits(const JobContext *context);
