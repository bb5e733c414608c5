/* Follows jobs that have been asked to leave their nodes, until it is known what became of them.
 * It holds no connection while it waits, so the command may itself be checkpointed meanwhile. */
#pragma once

#include "cli/job_ids.h"
#include "cli/job_row.h"

struct followed_job {
    struct job_id id; /* Selects this job alone, also in an array. */
    JobInfo *before, *latest;
    char *silent_node; /* One of its nodes that is not responding, or NULL. */
    unsigned silence_ms;
    bool is_dropped; /* Set it for a job that is not to be waited for. */
};

/* All zeros is empty. */
struct following {
    struct followed_job *jobs;
    size_t count;
};

/* Copies the row, which is one job or one task. */
void following_add(struct following *following, const struct job_row *row);

/* Brings `latest` up to date. */
int following_refresh(struct following *following, struct error *err);

typedef bool job_test(const struct followed_job *job);

/* Returns when no job is busy, but for those whose node has long been silent. */
int following_wait(struct following *following, job_test *is_busy, struct error *err);

/* Whether it is being restored. Until then it needs its image, and can have no other. */
job_test followed_job_is_resuming;

/* Whether the attempt that it had `before` is being checkpointed or stopped. */
job_test followed_job_is_leaving;

/* "starts again from the top", with the cause if there is one. The caller frees it. */
char *followed_job_restart_text(const struct followed_job *job);

void following_clear(struct following *following);
#define autofollowing cleanup_with(following_clear)
