/* Where the standard streams of a step's tasks lead. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/wire/step.pb-c.h"

/* Each of the three is NULL, "all", "none", a task's number or a file name pattern. */
struct stream_options {
    const char *input;
    const char *output;
    const char *error; /* NULL: as `output`. */
    bool appends;
    bool labels;
    bool is_unbuffered;
};

/* One of a task's streams. Either the agent opens `path`, or it passes through this process, from
 * or to `fd`. */
struct route {
    char *path;
    int fd;
};

struct task_routes {
    struct route streams[3]; /* By the number of the stream. */
    bool truncates;
};

struct streams {
    struct task_routes *tasks; /* By rank. */
    size_t count;
    int input_fd; /* For the tasks whose stdin has no path; -1 if there are none. */
    int *opened;
    size_t opened_count;
};

/* Opens the files that this process reads or writes: those that the whole step shares, and those
 * that get labels. Empties those that the tasks of a node share. Relative names start at work_dir.
 * Call streams_clear() even after a failure. */
int streams_open(const struct stream_options *options, const JobInfo *job, const StepLayout *layout,
                 const char *work_dir, struct streams *out, struct error *err);
void streams_clear(struct streams *streams);
