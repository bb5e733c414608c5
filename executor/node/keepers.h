/* Keepers' processes, as their executor sees them. */
#pragma once

#include "common/error.h"

struct keeper_process {
    int pid;
    int pid_fd;    /* Readable once it, and with it every process of its job, is gone. */
    int socket_fd; /* Connected to it. */
};

/* Starts a keeper in new namespaces, to listen in the attempt's folder. Without root they are
 * inside a user namespace in which the user is still the same. */
int keeper_start(int folder_fd, struct keeper_process *out, struct error *err);

/* Connects to one that an earlier executor started. Fails if it is gone. */
int keeper_find(int folder_fd, int pid, struct keeper_process *out);

/* Runs `sublet-keeper --probe WHAT [CACHE]`, and fails with what it found. */
int keeper_probe(const char *what, const char *cache, struct error *err);
