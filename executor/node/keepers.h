/* Keepers' processes, as their executor sees them. */
#pragma once

#include "common/error.h"

struct keeper_process {
    int pid;
    int pid_fd;    /* Readable once it, and with it every process of its job, is gone. */
    int socket_fd; /* Connected to it. */
};

/* Starts a keeper in new namespaces, to await its Assignment. Without root they are inside a user
 * namespace in which the user is still the same. It keeps to the folder even if that is renamed,
 * and exits if its socket is closed first. */
int keeper_start(const char *folder, const char *spool, const char *job_mount,
                 struct keeper_process *out, struct error *err);

/* Ends one whose job has not begun. */
void keeper_dismiss(struct keeper_process process);

/* Connects to one that an earlier executor started. Fails if it is gone. */
int keeper_find(int folder_fd, int pid, struct keeper_process *out);

/* Runs `sublet-keeper --probe WHAT [CACHE]`, and fails with what it found. */
int keeper_probe(const char *what, const char *cache, struct error *err);
