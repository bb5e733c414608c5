#include "disk_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    STEP_BYTES = 256 << 10, /* What a mover handles stays in the CPU's cache. */
    ALLOCATION_BYTES = 32 << 20,
    /* So much of small files is written to the page cache, where a prompt restore finds it. */
    CACHED_BYTES = 32 << 20
};

struct disk_stream {
    char *ring; /* Holds a file's byte at its offset modulo the ring's size. */
    struct disk_queue queue;
    bool expects_large;
    uint64_t cached;
    struct output {
        int fd, failure;
        uint64_t filled, queued, allocated;
    } output;
};

struct disk_stream *disk_stream_new(void)
{
    struct disk_stream *stream = calloc(1, sizeof *stream);
    if (stream && (stream->ring = aligned_alloc(HUGE_PAGE_BYTES, DISK_STREAM_BYTES)) != NULL)
        return stream;
    free(stream);
    return NULL;
}

/* A disk takes only so many pieces of memory in one request. */
void disk_stream_expect_large(struct disk_stream *stream)
{
    if (stream->expects_large)
        return;
    stream->expects_large = true;
    madvise(stream->ring, DISK_STREAM_BYTES, MADV_DONTNEED);
    madvise(stream->ring, DISK_STREAM_BYTES, MADV_HUGEPAGE);
}

void disk_stream_free(struct disk_stream *stream)
{
    if (!stream)
        return;
    disk_queue_release(&stream->queue);
    free(stream->ring);
    free(stream);
}

static struct disk_request ring_request(const struct disk_stream *stream, int fd, bool writes,
                                        uint64_t offset, size_t size)
{
    return (struct disk_request){ fd, writes, offset, stream->ring + offset % DISK_STREAM_BYTES,
                                  size };
}

void disk_stream_begin_writing(struct disk_stream *stream, int fd)
{
    stream->output = (struct output){ .fd = fd };
}

/* A write that lengthens a file is not left to go on by itself. If there is no room ahead, there
 * may still be for what the file needs. */
static void allocate_ahead(struct output *output)
{
    if (output->allocated > output->queued)
        return;
    fallocate(output->fd, 0, (off_t)output->allocated, ALLOCATION_BYTES);
    output->allocated += ALLOCATION_BYTES;
}

/* Sends off the full buffers, and waits until the next one is free. Nothing leaves before the ring
 * has filled once, since only then is the file known to be large. */
static int make_room(struct disk_stream *stream)
{
    struct output *output = &stream->output;
    if (output->filled < DISK_STREAM_BYTES || output->filled - output->queued < DISK_REQUEST_BYTES)
        return 0;
    if (output->queued == 0)
        disk_set_direct(output->fd, true);
    for (; output->queued < output->filled; output->queued += DISK_REQUEST_BYTES) {
        allocate_ahead(output);
        struct disk_request request =
            ring_request(stream, output->fd, true, output->queued, DISK_REQUEST_BYTES);
        disk_queue_push(&stream->queue, &request);
    }
    const struct disk_request *oldest = NULL;
    return disk_queue_pop(&stream->queue, &oldest);
}

static int write_through_cache(struct disk_stream *stream, uint64_t size, disk_stream_mover *source,
                               void *context)
{
    struct output *output = &stream->output;
    while (size > 0 && !output->failure) {
        struct disk_request request = { output->fd, true, output->filled, stream->ring,
                                        MIN(size, STEP_BYTES) };
        output->failure = source(context, request.data, request.size) ?: disk_request_run(&request);
        output->queued = output->filled += request.size;
        size -= request.size;
    }
    return output->failure;
}

int disk_stream_write(struct disk_stream *stream, uint64_t size, disk_stream_mover *source,
                      void *context)
{
    if (!stream->expects_large)
        return write_through_cache(stream, size, source, context);
    struct output *output = &stream->output;
    while (size > 0 && !output->failure) {
        size_t step = MIN(size, STEP_BYTES - output->filled % STEP_BYTES);
        output->failure = source(context, stream->ring + output->filled % DISK_STREAM_BYTES, step);
        output->filled += step;
        size -= step;
        output->failure = output->failure ?: make_room(stream);
    }
    return output->failure;
}

static int write_rest(struct disk_stream *stream)
{
    const struct output *output = &stream->output;
    size_t size = output->filled - output->queued;
    bool is_cached =
        size % DISK_ALIGNMENT != 0 || (output->queued == 0 && stream->cached + size < CACHED_BYTES);
    stream->cached += is_cached ? size : 0;
    disk_set_direct(output->fd, !is_cached);
    struct disk_request request = ring_request(stream, output->fd, true, output->queued, size);
    return disk_request_run(&request);
}

int disk_stream_end_writing(struct disk_stream *stream)
{
    const struct output *output = &stream->output;
    int drained = disk_queue_drain(&stream->queue);
    int result = output->failure ?: drained ?: write_rest(stream);
    if (result == 0 && output->allocated && ftruncate(output->fd, (off_t)output->filled) < 0)
        return -errno;
    return result;
}

static int read_through_cache(struct disk_stream *stream, int fd, uint64_t offset, uint64_t end,
                              disk_stream_mover *sink, void *context)
{
    int result = 0;
    for (; result == 0 && offset < end; offset += STEP_BYTES) {
        struct disk_request request = { fd, false, offset, stream->ring,
                                        MIN(end - offset, STEP_BYTES) };
        result = disk_request_run(&request) ?: sink(context, stream->ring, request.size);
    }
    return result;
}

static int read_directly(struct disk_stream *stream, int fd, uint64_t end, disk_stream_mover *sink,
                         void *context)
{
    struct disk_queue *queue = &stream->queue;
    int result = 0;
    disk_stream_expect_large(stream);
    disk_set_direct(fd, true);
    for (uint64_t offset = 0; result == 0 && (offset < end || queue->length > 0);) {
        if (offset < end && queue->length < DISK_QUEUE_DEPTH) {
            struct disk_request request =
                ring_request(stream, fd, false, offset, MIN(end - offset, DISK_REQUEST_BYTES));
            disk_queue_push(queue, &request);
            offset += request.size;
            continue;
        }
        const struct disk_request *done = NULL;
        result = disk_queue_pop(queue, &done) ?: sink(context, done->data, done->size);
    }
    disk_queue_drain(queue);
    disk_set_direct(fd, false);
    return result;
}

int disk_stream_read(struct disk_stream *stream, int fd, uint64_t size, disk_stream_mover *sink,
                     void *context)
{
    uint64_t direct = size < DISK_STREAM_BYTES ? 0 : size - size % DISK_ALIGNMENT;
    int result = direct ? read_directly(stream, fd, direct, sink, context) : 0;
    return result ?: read_through_cache(stream, fd, direct, size, sink, context);
}
