/* Writes to descriptors that may block, in order, without holding up the event loop.
 *
 * The standard streams are shared with other processes and cannot be made non-blocking, so a thread
 * writes to them. It starts with the first write. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

struct writer;

/* It lasts as long as the process, since its thread may be stuck in a write. */
struct writer *writer_new(struct event_base *loop, struct error *err);

/* Bytes from malloc(), which change hands. */
struct piece {
    void *data;
    size_t size;
};

/* Both pieces leave in one system call, so that no other process's output comes between them. */
void writer_write(struct writer *writer, int fd, struct piece first, struct piece second);

/* Prints "COMMAND: ..." as a line on stderr. */
void writer_say(struct writer *writer, const char *format, ...) PRINTF_LIKE(2);

/* Whether the backlog is above `most` bytes. If so, the loop wakes when it has fallen to half. */
bool writer_exceeds(struct writer *writer, size_t most);

/* The errno of the first write that failed, or 0. A failure wakes the loop. */
int writer_failure(struct writer *writer);

/* Runs the loop until all is written. Once *is_urgent, it waits for a second at most. */
void writer_flush(struct writer *writer, const bool *is_urgent);
