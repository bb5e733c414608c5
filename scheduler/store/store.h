/* The queue and the accounts, in one SQLite file. Reading and committing use a connection each, so
 * one thread may read while another commits. Reads see only what has been committed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/error.h"
#include "common/wire/client.pb-c.h"
#include "common/wire/node.pb-c.h"

struct store;

/* Creates the file if there is none. Refuses one from a later version. */
int store_open(const char *path, struct store **out, struct error *err);
void store_close(struct store *store);

/* Changes that become durable together. Adding to a batch copies, and touches no file. */
struct batch;

struct batch *batch_new(void);
void batch_free(struct batch *batch);
bool batch_is_empty(const struct batch *batch);

/* Identical scripts, and identical contexts, are stored once. */
void batch_add_submission(struct batch *batch, const Submission *record, ProtobufCBinaryData token,
                          ProtobufCBinaryData script, const JobContext *context);
void batch_put_job(struct batch *batch, const Submission *submission, const JobStatus *status);
void batch_put_submission(struct batch *batch, const Submission *record); /* Updates one. */

void batch_put_steps(struct batch *batch, const AttemptEnd *end);

/* A drain of NULL removes the node's. */
void batch_put_drain(struct batch *batch, const char *node, const Drain *drain);

void batch_put_usage(struct batch *batch, const Consumption *consumption);

/* No job of the submission will run again, so its script and context may go. */
void batch_release_payload(struct batch *batch, uint32_t submission);

/* Returns once the batch is synced. A failure leaves the file as it was. */
int store_commit(struct store *store, const struct batch *batch, struct error *err);

/* Reading. A database that cannot be read ends the process, since nothing may be decided without
 * it. The caller frees the messages and the bytes that these return. */

/* Reads between these two share one lock and one view of the file, which makes many far quicker. */
void store_begin_reading(struct store *store);
void store_end_reading(struct store *store);

uint32_t store_last_id(struct store *store);

struct found_job {
    uint32_t submission;
    Submission *record; /* NULL unless this is the first of its jobs to come. */
    JobStatus *status;
    StoredJob stored; /* Borrowed. */
};

/* Calls back, in the order of their ends, with the jobs that ended after a time or not at all. */
void store_each_job_since(struct store *store, int64_t since,
                          void (*visit)(void *context, const struct found_job *job), void *context);

/* Appends every Consumption. */
void store_read_usage(struct store *store, GPtrArray *usage);

/* A search for the jobs that have ended, and were in the queue at some time in a window. */
struct history_search {
    uint32_t first_uid, last_uid;
    int64_t since; /* They ended then or later. */
    int64_t until; /* They were submitted before then. */
    struct history_key {
        int64_t uid, span, end_time, id;
    } position; /* All zeros at the start. */
};

/* Appends the uint32_t ids of some more of them, in no order, in about a millisecond at most.
 * Returns whether there may be more. */
bool store_search_history(struct store *store, struct history_search *search, GArray *ids);

/* Calls back with the submissions made after a time, the latest first. The token is borrowed. */
void store_each_token_since(struct store *store, int64_t since,
                            void (*visit)(void *context, uint32_t submission, uint32_t uid,
                                          ProtobufCBinaryData token),
                            void *context);

/* These return NULL if there is no such record. */
Submission *store_read_submission(struct store *store, uint32_t id);
JobStatus *store_read_job(struct store *store, uint32_t id, uint32_t *submission);
Drain *store_read_drain(struct store *store, const char *node);
JobContext *store_read_payload(struct store *store, uint32_t submission,
                               ProtobufCBinaryData *script);

/* Appends the StepRecords of a job that began at or after a time. */
void store_read_steps(struct store *store, uint32_t job, int64_t since, GPtrArray *steps);

/* Appends the uint32_t ids of the job with this id and, if it names an array, of all its tasks. */
void store_jobs_named(struct store *store, uint32_t id, GArray *ids);

/* Appends the JobStatus of each of the jobs so named that has ended, or only of the worst. */
void store_read_ended(struct store *store, uint32_t id, bool all, GPtrArray *statuses);

/* The highest exit code among the jobs so named that have ended, or -1 if there is none. */
int store_exit_code(struct store *store, uint32_t id);
