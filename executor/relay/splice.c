#include "executor/relay/splice.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "common/memory.h"

enum {
    BUFFER_BYTES = 128 << 10
};

/* One of the two sockets. A call on it gives a count, 0 if it is over, or -1 if it must wait. */
struct side {
    int fd;
    SSL *tls;      /* NULL for the plain one. */
    short awaited; /* What its calls that must wait are waiting for. */
};

struct direction {
    struct side *from, *to;
    char *buffer;
    size_t start, end;
    bool source_ended, sink_failed, is_closed;
};

static ssize_t transfer(struct side *side, char *data, size_t size, bool writes)
{
    short needs = writes ? POLLOUT : POLLIN;
    if (side->tls) {
        int count =
            writes ? SSL_write(side->tls, data, (int)size) : SSL_read(side->tls, data, (int)size);
        int cause = count > 0 ? SSL_ERROR_NONE : SSL_get_error(side->tls, count);
        if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE)
            return count > 0 ? count : 0;
        needs = cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else {
        ssize_t count = writes ? write(side->fd, data, size) : read(side->fd, data, size);
        if (count >= 0 || errno != EAGAIN)
            return count > 0 ? count : 0;
    }
    side->awaited = (short)(side->awaited | needs);
    return -1;
}

/* Returns whether it may be able to do more without waiting. */
static bool advance(struct direction *way)
{
    if (way->is_closed)
        return false;
    if (way->start == way->end) {
        way->start = way->end = 0;
        /* TLS gives one record at a time, and the other side is better served with many. */
        for (ssize_t count = 1; !way->source_ended && count > 0 && way->end < BUFFER_BYTES;) {
            count = transfer(way->from, way->buffer + way->end, BUFFER_BYTES - way->end, false);
            way->source_ended = count == 0;
            way->end += count > 0 ? (size_t)count : 0;
        }
    }
    if (way->start == way->end) {
        way->is_closed = way->source_ended;
        if (way->is_closed && way->to->tls)
            SSL_shutdown(way->to->tls);
        if (way->is_closed)
            shutdown(way->to->fd, SHUT_WR);
        return false;
    }
    size_t size = way->end - way->start;
    ssize_t count = way->sink_failed ? 0 : transfer(way->to, way->buffer + way->start, size, true);
    way->sink_failed = count == 0;
    if (count >= 0)
        way->start += way->sink_failed ? size : (size_t)count;
    return count >= 0;
}

void splice_streams(int plain_fd, SSL *tls)
{
    struct side plain = { .fd = plain_fd };
    struct side secure = { .fd = SSL_get_fd(tls), .tls = tls };
    fcntl(plain.fd, F_SETFL, O_NONBLOCK);
    fcntl(secure.fd, F_SETFL, O_NONBLOCK);
    SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE);
    autofree char *buffers = xreallocarray(NULL, 2, BUFFER_BYTES);
    struct direction out = { .from = &plain, .to = &secure, .buffer = buffers };
    struct direction in = { .from = &secure, .to = &plain, .buffer = buffers + BUFFER_BYTES };
    for (;;) {
        plain.awaited = secure.awaited = 0;
        bool out_moves = advance(&out);
        bool in_moves = advance(&in);
        if (out.is_closed && in.is_closed)
            return;
        struct pollfd sides[] = {
            { plain.awaited ? plain.fd : -1, plain.awaited, 0 },
            { secure.awaited ? secure.fd : -1, secure.awaited, 0 },
        };
        if (!out_moves && !in_moves)
            poll(sides, ARRAY_LENGTH(sides), -1);
    }
}
