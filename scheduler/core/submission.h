/* Submissions, with the names in their requests resolved against the site. */
#pragma once

#include "scheduler/core/model.h"

/* Takes the record. The submission is in no queue and no table yet. */
struct submission *submission_new(Submission *record);
void submission_free(void *argument);

/* Resolves --nodelist, --exclude and --constraint. */
int submission_resolve_nodes(const struct core *core, struct submission *submission,
                             struct error *err);

/* Finds the queues of record->partitions. */
void submission_resolve_queues(const struct core *core, struct submission *submission);

/* Returns NULL if the configuration has no such partition. */
struct queue *queue_named(const struct core *core, const char *name);

static inline bool submission_is_throttled(const struct submission *submission)
{
    uint32_t throttle = submission->record->request->array_throttle;
    return throttle && submission->launched >= throttle;
}
