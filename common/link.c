#include "common/link.h"

#include <event2/buffer.h>
#include <string.h>
#include <sys/socket.h>

enum {
    BULK_READ_BYTES = 256 << 10,
    SMALL_MESSAGE_BYTES = 64 << 10
};

struct link {
    struct bufferevent *stream; /* NULL once freed by a handler that is still running. */
    struct event *patience;
    const struct link_handlers *handlers;
    void *owner;
    const char *(*explain)(struct bufferevent *stream); /* NULL on a plain socket. */
    size_t *budget;                                     /* May be NULL. */
    size_t borrowed;
    bool paused;
    bool delivering;
};

static bool borrow(struct link *link, size_t size)
{
    if (!link->budget || link->borrowed || size <= SMALL_MESSAGE_BYTES)
        return true;
    if (size > *link->budget)
        return false;
    *link->budget -= size;
    link->borrowed = size;
    return true;
}

static void repay(struct link *link)
{
    if (link->budget)
        *link->budget += link->borrowed;
    link->borrowed = 0;
}

/* Returns false if there is no whole frame yet. */
static bool deliver_one(struct link *link)
{
    struct evbuffer *input = bufferevent_get_input(link->stream);
    uint8_t header[FRAME_HEADER_BYTES];
    if (evbuffer_copyout(input, header, sizeof header) < (ssize_t)sizeof header)
        return false;
    size_t size = frame_length(header);
    if (size > MAX_MESSAGE_BYTES || !borrow(link, size)) {
        link->handlers->closed(link->owner, "it sent a message past the limit on size");
        return false;
    }
    if (evbuffer_get_length(input) < sizeof header + size)
        return false;

    const uint8_t *frame = evbuffer_pullup(input, (ssize_t)(sizeof header + size));
    void *message = message_unpack(link->handlers->incoming, frame + sizeof header, size);
    evbuffer_drain(input, sizeof header + size);
    repay(link);
    if (link->patience)
        event_del(link->patience);
    if (message)
        link->handlers->received(link->owner, message);
    else
        link->handlers->closed(link->owner, "it sent a malformed message");
    return true;
}

/* libevent reads a socket 4 KiB at a time, once on each turn of its loop. */
static void read_in_bulk(struct bufferevent *stream)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    struct evbuffer_iovec space;
    if (evbuffer_get_length(input) < 4096)
        return;
    evbuffer_unfreeze(input, 0);
    if (evbuffer_reserve_space(input, BULK_READ_BYTES, &space, 1) == 1) {
        ssize_t count =
            recv(bufferevent_getfd(stream), space.iov_base, space.iov_len, MSG_DONTWAIT);
        space.iov_len = count > 0 ? (size_t)count : 0;
        evbuffer_commit_space(input, &space, 1);
    }
    evbuffer_freeze(input, 0);
}

static void on_readable(struct bufferevent *stream, void *argument)
{
    struct link *link = argument;
    if (!link->explain && !link->paused)
        read_in_bulk(stream);
    link->delivering = true;
    while (link->stream && !link->paused && deliver_one(link))
        continue;
    link->delivering = false;
    if (!link->stream)
        free(link);
    else if (link->paused && evbuffer_get_length(bufferevent_get_input(stream)) > 0)
        bufferevent_disable(stream, EV_READ); /* The peer runs ahead; let its socket fill. */
}

static void on_drained(struct bufferevent *stream, void *argument)
{
    struct link *link = argument;
    if (link->handlers->drained)
        link->handlers->drained(link->owner);
}

static void on_event(struct bufferevent *stream, short events, void *argument)
{
    struct link *link = argument;
    if (!(events & (BEV_EVENT_EOF | BEV_EVENT_ERROR)))
        return;
    const char *why = events & BEV_EVENT_EOF ? "it closed the connection" : strerror(errno);
    link->handlers->closed(link->owner, (link->explain ? link->explain(stream) : NULL) ?: why);
}

struct link *link_over(struct bufferevent *stream,
                       const char *(*explain)(struct bufferevent *stream),
                       const struct link_handlers *handlers, void *owner)
{
    struct link *link = xcalloc(1, sizeof *link);
    *link =
        (struct link){ .stream = stream, .handlers = handlers, .owner = owner, .explain = explain };
    bufferevent_setcb(stream, on_readable, on_drained, on_event, link);
    bufferevent_set_max_single_write(stream, 1 << 20);
    bufferevent_enable(stream, EV_READ | EV_WRITE);
    return link;
}

struct link *link_new(struct event_base *loop, int fd, const struct link_handlers *handlers,
                      void *owner)
{
    evutil_make_socket_nonblocking(fd);
    return link_over(bufferevent_socket_new(loop, fd, LINK_STREAM_OPTIONS), NULL, handlers, owner);
}

void link_free(struct link *link)
{
    if (!link)
        return;
    repay(link);
    if (link->patience)
        event_free(link->patience);
    bufferevent_free(take_pointer(&link->stream));
    if (!link->delivering)
        free(link);
}

void link_send(struct link *link, const void *message)
{
    ProtobufCBinaryData frame = message_frame(message);
    bufferevent_write(link->stream, frame.data, frame.len);
    free(frame.data);
}

size_t link_backlog(const struct link *link)
{
    return evbuffer_get_length(bufferevent_get_output(link->stream));
}

void link_share_budget(struct link *link, size_t *bytes_left)
{
    link->budget = bytes_left;
}

void link_pause(struct link *link)
{
    link->paused = true;
}

void link_resume(struct link *link)
{
    link->paused = false;
    bufferevent_enable(link->stream, EV_READ);
    bufferevent_trigger(link->stream, EV_READ, BEV_TRIG_DEFER_CALLBACKS);
}

static void on_silence(evutil_socket_t fd, short events, void *argument)
{
    struct link *link = argument;
    link->handlers->closed(link->owner, "it stayed silent");
}

void link_expect_within(struct link *link, int seconds)
{
    if (!link->patience)
        link->patience = evtimer_new(bufferevent_get_base(link->stream), on_silence, link);
    evtimer_add(link->patience, &(struct timeval){ .tv_sec = seconds });
}
