#include "executor/agent/input.h"

#include <event2/buffer.h>

enum {
    SHARED_WINDOW_BYTES = 8 << 20
};

struct reader {
    struct input *input;
    struct event *writable;
    size_t offset; /* In the buffer. */
    LIST_ENTRY(reader) siblings;
};

struct input {
    const struct caller *caller;
    struct evbuffer *buffer; /* What some reader has yet to get. */
    LIST_HEAD(, reader) readers;
    bool has_ended, owes_answer;
};

struct input *input_new(const struct caller *caller)
{
    struct input *input = xcalloc(1, sizeof *input);
    *input = (struct input){ .caller = caller, .buffer = evbuffer_new() };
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
    free(input);
}

/* Writes what the reader will take now. It is freed if it has had all, or has closed its end. */
static void serve(struct reader *reader)
{
    struct evbuffer *buffer = reader->input->buffer;
    while (reader->offset < evbuffer_get_length(buffer)) {
        struct evbuffer_ptr position;
        struct evbuffer_iovec piece;
        evbuffer_ptr_set(buffer, &position, reader->offset, EVBUFFER_PTR_SET);
        evbuffer_peek(buffer, -1, &position, &piece, 1);
        ssize_t count = write(event_get_fd(reader->writable), piece.iov_base, piece.iov_len);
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

static void move_window(struct input *input)
{
    size_t slowest = evbuffer_get_length(input->buffer);
    for (const struct reader *reader = LIST_FIRST(&input->readers); reader;
         reader = LIST_NEXT(reader, siblings))
        slowest = reader->offset < slowest ? reader->offset : slowest;
    evbuffer_drain(input->buffer, slowest);
    for (struct reader *reader = LIST_FIRST(&input->readers); reader;
         reader = LIST_NEXT(reader, siblings))
        reader->offset -= slowest;
    if (input->owes_answer && evbuffer_get_length(input->buffer) < SHARED_WINDOW_BYTES) {
        input->owes_answer = false;
        caller_send(input->caller, INPUT_TAKEN, input_taken, true);
    }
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
        serve(reader);
    }
    move_window(input);
}
