/* Submissions that have not ended, in a ring for each user and job name. */
#pragma once

#include "scheduler/core/model.h"

GHashTable *namesakes_new(void);

void namesakes_add(struct core *core, struct submission *submission);

/* Returns the oldest that is left of its ring, or NULL. */
struct submission *namesakes_remove(struct core *core, struct submission *submission);

static inline bool is_oldest_namesake(const struct submission *submission)
{
    return submission->older->id >= submission->id;
}
