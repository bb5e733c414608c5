/* The life of a daemon's process. */
#pragma once

#include <event2/event.h>
#include <event2/listener.h>
#include <getopt.h>
#include <stdbool.h>

#include "common/error.h"

/* Stores each option's argument, or "" if it takes none, in values[option->val]. Returns false if
 * anything else is on the command line. */
bool daemon_read_arguments(int argc, char **argv, const struct option *options,
                           const char **values);

/* Takes a lock on the file for as long as the process lives, and writes the pid to it. Fails with
 * -EBUSY if another process has it. */
int pid_file_claim(const char *path, struct error *err);

/* Readies the process for serving, and makes a loop that other threads may wake. */
struct event_base *daemon_loop_new(void);

/* Returns at SIGTERM or SIGINT. */
void daemon_loop_run(struct event_base *loop);

/* Takes a listening socket. `flags` are libevent's LEV_OPT_*. It rests for a moment when the
 * process is out of descriptors. */
void daemon_loop_accept(struct event_base *loop, int listening_fd, unsigned flags,
                        evconnlistener_cb accepted, void *argument);

/* Calls the function soon, on the loop's thread. Any thread may ask. */
void daemon_loop_post(struct event_base *loop, event_callback_fn function, void *argument);
