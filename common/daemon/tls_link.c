#include "common/daemon/tls_link.h"

#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>

static const char *explain_failure(struct bufferevent *stream)
{
    for (unsigned long error; (error = bufferevent_get_openssl_error(stream)) != 0;)
        if (ERR_GET_LIB(error) == ERR_LIB_SSL)
            return "TLS failed; do both hosts have the same cluster key?";
    return NULL;
}

struct link *link_new_tls(struct event_base *loop, int fd, SSL_CTX *context, bool accepting,
                          const struct link_handlers *handlers, void *owner)
{
    evutil_make_socket_nonblocking(fd);
    struct bufferevent *stream = bufferevent_openssl_socket_new(
        loop, fd, SSL_new(context),
        accepting ? BUFFEREVENT_SSL_ACCEPTING : BUFFEREVENT_SSL_CONNECTING, LINK_STREAM_OPTIONS);
    return link_over(stream, explain_failure, handlers, owner);
}
