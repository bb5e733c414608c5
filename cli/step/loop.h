/* The event loop of a command that attends a job, and its sources of signals and of time. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#include "common/error.h"

/* Also opens /dev/null as any standard stream that is closed, and blocks SIGPIPE. */
struct event_base *loop_new(struct error *err);

/* Waits for events once, and handles them. */
void loop_turn(struct event_base *loop);

struct signal_watch;
typedef void signal_handler(void *owner, const struct signalfd_siginfo *signal);

/* `signals` ends with 0. They are blocked, and stay so when the watch is freed, so that the next
 * watch gets those that came in between. SIGHUP is left alone under nohup(1). */
struct signal_watch *signal_watch_new(struct event_base *loop, const int *signals,
                                      signal_handler *handler, void *owner);
void signal_watch_free(struct signal_watch *watch); /* Accepts NULL. */

/* Stops this process as SIGTSTP does, even if that is watched. Returns when it goes on. */
void stop_self(void);

/* Counts the seconds in which this process runs. However long it is frozen or lies in a checkpoint,
 * and whatever the clock of its next host says, that counts for at most one. */
struct countdown;

struct countdown *countdown_new(struct event_base *loop, unsigned seconds,
                                void (*expired)(void *owner), void *owner);
void countdown_pause(struct countdown *countdown, bool paused); /* These two accept NULL. */
void countdown_free(struct countdown *countdown);
