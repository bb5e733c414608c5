/* The attempts on this node, from their Launch until the scheduler says to forget them. */
#pragma once

#include "executor/node/node.h"

/* Takes over what an earlier executor left in the spool, running or ended. */
struct attempts *attempts_new(struct node *node);

/* Takes the message. The attempt starts as soon as it has its image, its memory fits beside what
 * displaced jobs still hold, and those that had its devices are gone. */
void attempts_launch(struct attempts *attempts, Launch *launch);

void attempts_order(struct attempts *attempts, const Order *order);
void attempts_forget(struct attempts *attempts, const AttemptId *id);

/* The AttemptIds of all, which are borrowed. The caller unrefs the array. */
GPtrArray *attempts_list(const struct attempts *attempts);

/* Says again which have started and which have ended. */
void attempts_report_all(const struct attempts *attempts);
