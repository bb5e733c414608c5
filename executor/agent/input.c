#include "executor/agent/input.h"

#include <event2/buffer.h>
#include <fcntl.h>
#include <sys/param.h>

#include "common/job_mount.h"
#include "executor/agent/job.h"

enum {
    SHARED_WINDOW_BYTES = 8 << 20,
    MAX_SPILL_BYTES = 256 << 20,
    PIECE_BYTES = 64 << 10,
    STALL_US = 200 * 1000, /* A task that has read nothing for this long is left behind. */
};

struct reader {
    struct input *input;
    struct event *writable;
    uint64_t offset; /* In the whole input, as are all offsets here. */
    LIST_ENTRY(reader) siblings;
};

struct input {
    const struct caller *caller;
    uint64_t slowest; /* The lowest offset of a reader. */
    int spill_fd;     /* A ring with the bytes from there to the buffer's start, or -1. */
    uint64_t buffer_start;
    struct evbuffer *buffer;
    struct event *stall;
    LIST_HEAD(, reader) readers;
    bool is_shared_with_nodes, is_stalled, has_warned, has_ended, owes_answer;
};

static void on_stall(evutil_socket_t fd, short events, void *argument);

struct input *input_new(const struct caller *caller, bool is_shared_with_nodes)
{
    struct input *input = xcalloc(1, sizeof *input);
    *input = (struct input){ .caller = caller,
                             .spill_fd = -1,
                             .buffer = evbuffer_new(),
                             .is_shared_with_nodes = is_shared_with_nodes };
    input->stall = evtimer_new(caller->loop, on_stall, input);
    return input;
}

static void reader_free(struct reader *reader)
{
    int fd = event_get_fd(reader->writable);
    event_free(reader->writable);
    close(fd);
    LIST_REMOVE(reader, siblings);
    free(reader);
}

void input_free(struct input *input)
{
    if (!input)
        return;
    for (struct reader *reader = LIST_FIRST(&input->readers), *next; reader; reader = next) {
        next = LIST_NEXT(reader, siblings);
        reader_free(reader);
    }
    evbuffer_free(input->buffer);
    event_free(input->stall);
    cleanup_fd(&input->spill_fd);
    free(input);
}

static uint64_t end_of(const struct input *input)
{
    return input->buffer_start + evbuffer_get_length(input->buffer);
}

/* Writes some of what comes next for the reader, and returns as write() does. */
static ssize_t write_next(const struct reader *reader)
{
    static char spilled[PIECE_BYTES];
    const struct input *input = reader->input;
    int fd = event_get_fd(reader->writable);
    if (reader->offset < input->buffer_start) {
        uint64_t place = reader->offset % MAX_SPILL_BYTES;
        uint64_t size = MIN(input->buffer_start - reader->offset, MAX_SPILL_BYTES - place);
        ssize_t count = pread(input->spill_fd, spilled, MIN(size, sizeof spilled), (off_t)place);
        errno = EIO;
        return count > 0 ? write(fd, spilled, (size_t)count) : -1;
    }
    struct evbuffer_ptr position;
    struct evbuffer_iovec piece;
    evbuffer_ptr_set(input->buffer, &position, reader->offset - input->buffer_start,
                     EVBUFFER_PTR_SET);
    evbuffer_peek(input->buffer, -1, &position, &piece, 1);
    return write(fd, piece.iov_base, piece.iov_len);
}

/* Writes what the reader will take now. It is freed if it has had all, or has closed its end. */
static void serve(struct reader *reader)
{
    while (reader->offset < end_of(reader->input)) {
        ssize_t count = write_next(reader);
        if (count < 0 && errno == EAGAIN)
            event_add(reader->writable, NULL);
        else if (count < 0)
            reader_free(reader);
        if (count < 0)
            return;
        reader->offset += (size_t)count;
    }
    if (reader->input->has_ended)
        reader_free(reader);
}

static bool is_full(const struct input *input)
{
    return evbuffer_get_length(input->buffer) >= SHARED_WINDOW_BYTES;
}

/* Moves the start of the buffer to the file. */
static int spill_piece(struct input *input, struct error *err)
{
    uint64_t place = input->buffer_start % MAX_SPILL_BYTES;
    uint64_t room = MAX_SPILL_BYTES - (input->buffer_start - input->slowest);
    if (room == 0)
        return error_set(err, EFBIG, "%d MiB are kept for it already", MAX_SPILL_BYTES >> 20);
    if (input->spill_fd < 0) {
        autofree char *path = xasprintf("%s/" FILES_SCRATCH "/stdin-XXXXXX", job_mount());
        input->spill_fd = mkostemp(path, O_CLOEXEC);
        if (input->spill_fd < 0 || unlink(path) < 0)
            return error_from_errno(err, "no file can be made to keep it in");
    }
    struct evbuffer_iovec piece;
    evbuffer_peek(input->buffer, -1, NULL, &piece, 1);
    size_t size = MIN(piece.iov_len, MIN(room, MAX_SPILL_BYTES - place));
    ssize_t count = pwrite(input->spill_fd, piece.iov_base, size, (off_t)place);
    if (count <= 0)
        return error_from_errno(err, "no more can be kept for it");
    evbuffer_drain(input->buffer, (size_t)count);
    input->buffer_start += (size_t)count;
    return 0;
}

static void spill(struct input *input)
{
    struct error err;
    while (is_full(input)) {
        if (spill_piece(input, &err) == 0)
            continue;
        autofree char *warning = xasprintf(
            "stdin waits for a task that is not reading it, and %s. If only task 0 reads, give -i0",
            err.message);
        if (!input->has_warned)
            caller_send(input->caller, WAITING, waiting, warning);
        input->has_warned = true;
        return;
    }
}

static void move_window(struct input *input)
{
    uint64_t slowest = end_of(input);
    bool is_wanted = input->is_shared_with_nodes;
    for (const struct reader *reader = LIST_FIRST(&input->readers); reader;
         reader = LIST_NEXT(reader, siblings)) {
        slowest = MIN(slowest, reader->offset);
        is_wanted |= reader->offset == end_of(input);
    }
    if (slowest > input->slowest) {
        input->slowest = slowest;
        input->is_stalled = false;
        evtimer_del(input->stall);
    }
    if (slowest >= input->buffer_start) {
        evbuffer_drain(input->buffer, slowest - input->buffer_start);
        input->buffer_start = slowest;
        cleanup_fd(&input->spill_fd);
    }
    if (input->is_stalled && is_wanted && !input->has_ended)
        spill(input);
    if (is_full(input) && !input->is_stalled && !evtimer_pending(input->stall, NULL))
        evtimer_add(input->stall, &(struct timeval){ .tv_usec = STALL_US });
    if (input->owes_answer && !is_full(input)) {
        input->owes_answer = false;
        caller_send(input->caller, INPUT_TAKEN, input_taken, true);
    }
}

static void on_stall(evutil_socket_t fd, short events, void *argument)
{
    struct input *input = argument;
    input->is_stalled = true;
    move_window(input);
}

static void on_writable(evutil_socket_t fd, short events, void *argument)
{
    struct input *input = ((struct reader *)argument)->input;
    serve(argument);
    move_window(input);
}

void input_add_reader(struct input *input, int fd)
{
    struct reader *reader = xcalloc(1, sizeof *reader);
    reader->input = input;
    reader->writable = event_new(input->caller->loop, fd, EV_WRITE, on_writable, reader);
    LIST_INSERT_HEAD(&input->readers, reader, siblings);
}

void input_feed(struct input *input, ProtobufCBinaryData data)
{
    input->has_ended |= data.len == 0;
    input->owes_answer = true;
    if (data.len)
        evbuffer_add(input->buffer, data.data, data.len);
    for (struct reader *reader = LIST_FIRST(&input->readers), *next; reader; reader = next) {
        next = LIST_NEXT(reader, siblings);
        if (!event_pending(reader->writable, EV_WRITE, NULL))
            serve(reader);
    }
    move_window(input);
}
