/* The attempts on this node, from their Launch until the scheduler says to forget them. */
#pragma once

#include "executor/node/attempt.h"

/* Takes over what an earlier executor left in the spool, running or ended. */
struct attempts *attempts_new(struct node *node);

/* Takes the message. The attempt starts as soon as it has its image and handover.h lets it. */
void attempts_launch(struct attempts *attempts, Launch *launch);

void attempts_order(struct attempts *attempts, const Order *order);
void attempts_forget(struct attempts *attempts, const AttemptId *id);

/* The AttemptIds of all, which are borrowed. The caller unrefs the array. */
GPtrArray *attempts_list(const struct attempts *attempts);

/* Says again which have started, what they have found and which have ended. */
void attempts_report_all(const struct attempts *attempts);

/* For an attempt that is about to be dumped. Returns what the spool's cap leaves it, in MiB, or 0
 * if there is no cap. */
uint64_t attempts_book_image(const struct attempts *attempts, struct attempt *booker);

/* For one that has just got its end. */
void attempts_note_dump(const struct attempts *attempts, const struct attempt *attempt);

/* The node's memory, in MiB, less what the other attempts hold or have been promised. */
uint64_t attempts_memory_beside(const struct attempts *attempts, const struct attempt *attempt);
