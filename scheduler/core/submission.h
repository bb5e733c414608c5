/* Submissions, with the names in their requests resolved against the site. */
#pragma once

#include "scheduler/core/model.h"

/* Takes the record. The submission is in no queue and no table yet. */
struct submission *submission_new(Submission *record);
void submission_free(struct core *core, struct submission *submission);

/* Resolves --nodelist, --exclude, --constraint, and the least that a node must have. */
int submission_resolve_nodes(struct core *core, struct submission *submission, struct error *err);
void filter_release(struct core *core, struct filter *filter); /* Accepts NULL. */

/* Finds the queues of record->partitions. */
void submission_resolve_queues(struct core *core, struct submission *submission);

/* Enters it in the core's table, and under its account. */
void submission_join(struct core *core, struct submission *submission);

/* The last three, for a record that was admitted earlier. One whose nodes, partitions or QOS have
 * left the configuration waits in no queue. */
void submission_settle_in(struct core *core, struct submission *submission);

/* Takes the record. All its jobs that have not ended are being edited, and it is not watched. */
void submission_replace_record(struct core *core, struct submission *submission,
                               Submission *record);

/* These return NULL if the QOS, or the partition, has left the configuration. */
const struct qos *submission_qos(const struct core *core, const struct submission *submission);
struct queue *submission_queue_in(struct core *core, const struct submission *submission,
                                  const char *name);

static inline bool submission_is_throttled(const struct submission *submission)
{
    uint32_t throttle = submission->record->request->array_throttle;
    return throttle && submission->launched >= throttle;
}
