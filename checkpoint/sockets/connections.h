/* What becomes of a job's connections.
 *
 * CRIU saves TCP between two of the job's own sockets, over loopback, which every host has, and
 * while no data is on its way: the kernel goes on delivering to a frozen job, and CRIU reads the
 * two ends at different times. Other connections within the job are kept open, which anchors it to
 * its nodes. Those that lead out of it forbid the dump, unless they may be cut. */
#pragma once

#include "checkpoint/checkpoint.h"
#include "checkpoint/examine/held_file.h"
#include "checkpoint/sockets/tcp_ends.h"

/* Starts zeroed, but for the first three. */
struct connections {
    const struct checkpoint_setup *setup;
    Manifest *manifest;
    struct kept_sockets *kept;

    void *seen; /* A tree of inodes. */
    struct tcp_socket *sockets;
    size_t count;
    struct tcp_ends ends;
    uint64_t calls; /* Links to the relay, less links from it. */
    int waited_ms;
};

/* Takes note of the file if it is a socket. These two refuse the job with -EAGAIN. */
int connections_add(struct connections *connections, const struct held_file *file,
                    struct error *err);

/* After the last of them: completes the manifest and the kept sockets. */
int connections_settle(struct connections *connections, struct error *err);

void connections_free(struct connections *connections);
