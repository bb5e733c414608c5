/* Follows a job at the scheduler, across the scheduler's restarts. */
#pragma once

#include <event2/event.h>

#include "common/error.h"
#include "common/wire/client.pb-c.h"

struct watch;

/* `request` is an interactive Submit or a WatchJob. Returns when the job is known. `changed` is
 * called from the loop at each later report. */
struct watch *watch_new(struct event_base *loop, const Request *request,
                        void (*changed)(void *owner), void *owner, struct error *err);
void watch_free(struct watch *watch); /* Accepts NULL. */

/* The latest report, borrowed until the loop next runs. */
const Allocation *watch_allocation(const struct watch *watch);

/* NULL, or why the scheduler will say no more about a job that has not ended. */
const char *watch_refusal(const struct watch *watch);
