/* What follows from a job's status, for every program that reads one. */
#pragma once

#include <stdbool.h>

#include "common/wire/job.pb-c.h"

/* The format of a job's note, for a cause. */
#define NOT_CHECKPOINTED "it could not be checkpointed: %s"

/* Why a job is not checkpointed. A node can tell that of a job that it has whole, and only the
 * scheduler of one that has several. */
#define OUTSIDE_CONNECTION "it has a network connection to something outside the job"

static inline bool job_state_is_final(JobState state)
{
    return state >= JOB_STATE__COMPLETED;
}

static inline bool job_state_has_attempt(JobState state)
{
    return state != JOB_STATE__PENDING && !job_state_is_final(state);
}

/* It has been checkpointed, and waits to resume. */
static inline bool job_is_parked(const JobStatus *status)
{
    return status->state == JOB_STATE__PENDING && status->image;
}

/* It is frozen, and goes on as soon as its CPUs are free. */
static inline bool job_awaits_thaw(const JobStatus *status)
{
    return status->state == JOB_STATE__FROZEN && !status->is_suspended;
}

/* The account that it is charged to, or else the label that its user gave it. May be NULL. */
static inline const char *job_shown_account(const Submission *submission)
{
    return submission->account ?: submission->request->account;
}

static inline const char *job_shown_qos(const Submission *submission)
{
    return submission->qos ?: "normal";
}

/* "RUNNING", "OUT_OF_MEMORY": the name in the accounts. A displaced job counts as running, and a
 * frozen one as pending. */
const char *job_state_name(JobState state);

/* Time spent running since it last started from the top. */
int64_t job_elapsed_ms(const JobStatus *status, int64_t now);

/* As AwaitJob defines it, for a job that has ended. */
uint32_t job_exit_code(const JobStatus *status);

/* The nodes of its shares, as a host list. The caller frees it. */
char *job_node_list(const JobStatus *status);
