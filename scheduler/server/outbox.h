/* Group commit. Changes gather in a batch while the one before is being synced on another thread,
 * and whatever depends on them is held back until they are durable. */
#pragma once

#include "scheduler/server/server.h"

struct outbox *outbox_new(struct event_base *loop, struct store *store);

/* Waits for the commit that is under way. What has not been committed was never acknowledged. */
void outbox_stop(struct outbox *outbox);

struct batch *outbox_batch(struct outbox *outbox);

/* Calls the function on the loop, once every change made before the next flush is durable. Calls
 * come in the order in which they were asked for. */
void outbox_after_commit(struct outbox *outbox, void (*function)(void *argument), void *argument);

/* A commit that fails ends the process: memory is then ahead of the disk, which alone counts. */
void outbox_flush(struct outbox *outbox);
