#include "common/daemon/tcp.h"

#include <event2/util.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include "common/memory.h"

enum {
    SILENCE_LIMIT_S = 30
};

int tcp_address_parse(const char *text, struct tcp_address *out, struct error *err)
{
    struct tcp_address address = { .length = sizeof address.storage };
    if (evutil_parse_sockaddr_port(text, (struct sockaddr *)&address.storage, &address.length) < 0)
        return error_set(err, EINVAL, "\"%s\" is not an address such as 10.0.0.1:6817", text);
    *out = address;
    return 0;
}

char *tcp_address_format(const struct tcp_address *address)
{
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getnameinfo((const struct sockaddr *)&address->storage, (socklen_t)address->length, host,
                sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    return xasprintf(address->storage.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

struct tcp_address tcp_local_address(int fd)
{
    struct tcp_address address = { 0 };
    socklen_t length = sizeof address.storage;
    getsockname(fd, (struct sockaddr *)&address.storage, &length);
    address.length = (int)length;
    return address;
}

void tcp_address_clear_port(struct tcp_address *address)
{
    if (address->storage.ss_family == AF_INET6)
        ((struct sockaddr_in6 *)&address->storage)->sin6_port = 0;
    else
        ((struct sockaddr_in *)&address->storage)->sin_port = 0;
}

static int fail_at(const char *action, const struct tcp_address *address, struct error *err)
{
    int cause = errno;
    autofree char *text = tcp_address_format(address);
    errno = cause;
    return error_from_errno(err, "cannot %s %s", action, text);
}

int tcp_listen(const struct tcp_address *address, struct error *err)
{
    autoclose int fd =
        socket(address->storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || evutil_make_listen_socket_reuseable(fd) < 0 ||
        bind(fd, (const struct sockaddr *)&address->storage, (socklen_t)address->length) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return fail_at("listen on", address, err);
    return take_fd(&fd);
}

int tcp_connect(const struct tcp_address *address, int flags, struct error *err)
{
    autoclose int fd = socket(address->storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd < 0)
        return fail_at("connect to", address, err);
    tcp_tune(fd);
    if (connect(fd, (const struct sockaddr *)&address->storage, (socklen_t)address->length) < 0 &&
        (errno != EINPROGRESS || !(flags & SOCK_NONBLOCK)))
        return fail_at("connect to", address, err);
    return take_fd(&fd);
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static void limit_stalls(int fd, int seconds)
{
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, seconds * 1000);
    struct timeval limit = { .tv_sec = seconds };
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

void tcp_tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, SILENCE_LIMIT_S / 3);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, SILENCE_LIMIT_S / 6);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 4);
    limit_stalls(fd, SILENCE_LIMIT_S);
}

void tcp_allow_stalls(int fd)
{
    limit_stalls(fd, 0);
}
