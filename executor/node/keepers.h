/* Keepers' processes, as their executor sees them. */
#pragma once

#include <event2/event.h>

#include "common/error.h"

struct keeper_process {
    int pid;
    int pid_fd;    /* Readable once it, and with it every process of its job, is gone. */
    int socket_fd; /* Connected to it. */
};

/* From now on a keeper is started ahead of need, which takes a millisecond off each job's start. */
void keepers_stand_by(struct event_base *loop);

/* Gives a keeper that awaits its Assignment, in new namespaces. Without root they are inside a user
 * namespace in which the user is still the same. It exits if its socket is closed first. */
int keeper_start(struct keeper_process *out, struct error *err);

/* Ends one whose job has not begun. */
void keeper_dismiss(struct keeper_process process);

/* Connects to one that an earlier executor started. Fails if it is gone. */
int keeper_find(int folder_fd, int pid, struct keeper_process *out);

/* Runs `sublet-keeper --probe WHAT [CACHE]`, and fails with what it found. */
int keeper_probe(const char *what, const char *cache, struct error *err);
