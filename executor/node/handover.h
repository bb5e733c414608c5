/* Handing a node's memory and devices from displaced jobs to those that take their place.
 *
 * A job whose memory does not fit beside what they really hold starts under a ceiling, which rises
 * as they go. They may keep it from running for ReclaimDeadline in all; then they are killed. */
#pragma once

#include "executor/node/attempt.h"

struct handover;

/* Borrows the struct attempts, which are in the order of their launches. It acts when
 * node->start_waiting is activated, which it sets. */
struct handover *handover_new(struct node *node, const GPtrArray *attempts);

/* Learns the speed of dumps from an attempt that has its end. */
void handover_note_dump(struct handover *handover, const struct attempt *attempt);
