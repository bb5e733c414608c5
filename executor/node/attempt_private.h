/* What the files attempt*.c share. */
#pragma once

#include "executor/node/attempt.h"
#include "executor/node/keepers.h"

struct attempt *attempt_new(struct node *node, uint32_t job, uint32_t number);

/* Of something in its folder, or for NULL of the folder. The caller frees it. */
char *attempt_path(const struct attempt *attempt, const char *entry);

int attempt_save_record(struct attempt *attempt, struct error *err);

/* Takes the descriptors. The attempt is KEPT from then on. */
void attempt_watch_keeper(struct attempt *attempt, struct keeper_process process);

/* Whether its keeper has made the file for its end, which it does first. That is not synced. */
bool attempt_was_taken_on(const struct attempt *attempt);

/* These are for an attempt without a keeper. The note may be NULL. After a fault of the node, the
 * job waits again with whatever image it had. */
void attempt_end_as(struct attempt *attempt, AttemptEnd__Outcome outcome, const char *note);
void attempt_end_as_fault(struct attempt *attempt, const char *cause);
void attempt_end_from_spool(struct attempt *attempt);

void attempt_give_up_cpus(struct attempt *attempt);

/* After this long, it sends its delayed order if it has one, and else goes on clearing up. */
void attempt_wake_after(struct attempt *attempt, int64_t ms);
void attempt_tell_keeper(struct attempt *attempt, const Order *order);

/* For one that has just started. */
void attempt_obey_early_orders(struct attempt *attempt);
