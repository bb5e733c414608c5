/* A job's connections. Those that lead out of it cannot be saved. TCP between two of its own
 * sockets can, over loopback, which every host has, and while no data is on its way: the kernel
 * goes on delivering to a frozen job, and CRIU reads the two ends at different times. */
#pragma once

#include <stddef.h>

#include "checkpoint/held_file.h"

/* Starts zeroed. */
struct connections {
    struct tcp_end *ends;
    size_t count;
    int waited_ms;
};

/* Takes note of the file if it is a socket. These two refuse the job with -EAGAIN. */
int connections_add(struct connections *connections, const struct held_file *file,
                    struct error *err);

/* After the last of them: fails unless the other end of each is in the job too. */
int connections_check(struct connections *connections, struct error *err);

void connections_free(struct connections *connections);
