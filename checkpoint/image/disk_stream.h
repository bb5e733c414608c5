/* Writing or reading whole files from start to end at the speed of the disk. Large ones go around
 * the page cache, through a fixed ring of buffers. A stream serves one file at a time.
 * Functions return 0 or a negative errno. */
#pragma once

#include "disk_queue.h"

enum {
    DISK_STREAM_BYTES = DISK_QUEUE_DEPTH * DISK_REQUEST_BYTES /* Its memory. */
};

struct disk_stream;

struct disk_stream *disk_stream_new(void);         /* NULL if there is no memory. */
void disk_stream_free(struct disk_stream *stream); /* Accepts NULL. */

static inline void disk_stream_cleanup(struct disk_stream **stream)
{
    disk_stream_free(*stream);
}

/* Until this is called, between two files, all writes go through the page cache and one small
 * buffer.
 */
void disk_stream_expect_large(struct disk_stream *stream);

/* Puts exactly this many bytes at data, or takes them from there. */
typedef int disk_stream_mover(void *context, void *data, size_t size);

/* Starts on an empty file, which stays the caller's. */
void disk_stream_begin_writing(struct disk_stream *stream, int fd);

/* Adds so many bytes from the source. */
int disk_stream_write(struct disk_stream *stream, uint64_t size, disk_stream_mover *source,
                      void *context);

/* Must follow each beginning, and repeats any failure since. Does not sync. */
int disk_stream_end_writing(struct disk_stream *stream);

/* Hands the first so many bytes of a file to the sink, in whole blocks but for the last. */
int disk_stream_read(struct disk_stream *stream, int fd, uint64_t size, disk_stream_mover *sink,
                     void *context);
