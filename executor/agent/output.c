#include "executor/agent/output.h"

enum {
    CHUNK_BYTES = 256 << 10,
    MAX_BACKLOG_BYTES = 256 << 10,
    MAX_PIPE_BYTES = 1 << 20, /* More than this cannot have been waiting; it comes from a child. */
};

struct output {
    const struct caller *caller;
    uint32_t rank, stream;
    struct event *readable;
    bool has_ended;
    void (*ended)(struct step *step);
};

/* Returns how much it sent. */
static size_t pass_on(struct output *output)
{
    static uint8_t chunk[CHUNK_BYTES];
    ssize_t count = read(event_get_fd(output->readable), chunk, sizeof chunk);
    if (count <= 0) {
        output->has_ended = count == 0 || errno != EAGAIN;
        return 0;
    }
    Output message = OUTPUT__INIT;
    message.rank = output->rank;
    message.stream = output->stream;
    message.data = (ProtobufCBinaryData){ (size_t)count, chunk };
    caller_send(output->caller, OUTPUT, output, &message);
    return (size_t)count;
}

static void on_readable(evutil_socket_t fd, short events, void *argument)
{
    struct output *output = argument;
    pass_on(output);
    if (output->has_ended || link_backlog(output->caller->link) > MAX_BACKLOG_BYTES)
        event_del(output->readable);
    if (output->has_ended)
        output->ended(output->caller->step);
}

struct output *output_new(const struct caller *caller, uint32_t rank, uint32_t stream, int fd,
                          void (*ended)(struct step *step))
{
    struct output *output = xcalloc(1, sizeof *output);
    *output = (struct output){ .caller = caller, .rank = rank, .stream = stream, .ended = ended };
    output->readable = event_new(caller->loop, fd, EV_READ | EV_PERSIST, on_readable, output);
    event_add(output->readable, NULL);
    return output;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    int fd = event_get_fd(output->readable);
    event_free(output->readable);
    close(fd);
    free(output);
}

bool output_is_open(const struct output *output)
{
    return output && !output->has_ended;
}

void output_resume(struct output *output)
{
    if (output_is_open(output))
        event_add(output->readable, NULL);
}

void output_flush(struct output *output)
{
    for (size_t total = 0, count = 1; output && count > 0 && total <= MAX_PIPE_BYTES;
         total += count)
        count = pass_on(output);
}
