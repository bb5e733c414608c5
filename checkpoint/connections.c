#include "checkpoint/connections.h"

#include <linux/magic.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/memory.h"

enum {
    DELIVERY_PATIENCE_MS = 100 /* For the whole job. An acknowledgement is delayed by 40 ms. */
};

/* IPv4 addresses are mapped, since one end may be of either family. It has no padding. */
struct endpoint {
    uint8_t address[16];
    in_port_t port;
};

struct tcp_end {
    struct endpoint own;
    struct endpoint peer;
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static int socket_option(int fd, int name)
{
    int value = -1;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof value });
    return value;
}

static bool has_peer(int fd)
{
    struct sockaddr_storage peer;
    return getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer }) == 0;
}

/* A process outside the job's PID namespace has the number 0 in it. A connection that the other end
 * has closed leads nowhere. CRIU refuses the rarer kinds, such as datagrams, by itself. */
static bool leads_outside(int fd)
{
    struct ucred peer = { 0 };
    struct pollfd hang_up = { .fd = fd };
    return socket_option(fd, SO_TYPE) != SOCK_DGRAM && has_peer(fd) &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) == 0 &&
           peer.pid == 0 && poll(&hang_up, 1, 0) == 0;
}

/* Returns whether it is on loopback. */
static bool to_endpoint(const union address *address, struct endpoint *endpoint)
{
    struct in6_addr host = address->v6.sin6_addr;
    endpoint->port = address->v6.sin6_port;
    if (address->any.sa_family == AF_INET) {
        host =
            (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xFFFF), address->v4.sin_addr.s_addr } };
        endpoint->port = address->v4.sin_port;
    }
    memcpy(endpoint->address, &host, sizeof host);
    return IN6_IS_ADDR_LOOPBACK(&host) ||
           (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

static bool read_loopback_end(int fd, struct tcp_end *end)
{
    union address own = { .v6 = { 0 } };
    union address peer = { .v6 = { 0 } };
    return getsockname(fd, &own.any, &(socklen_t){ sizeof own }) == 0 &&
           getpeername(fd, &peer.any, &(socklen_t){ sizeof peer }) == 0 &&
           to_endpoint(&own, &end->own) && to_endpoint(&peer, &end->peer);
}

/* Once all that it sent is acknowledged it stays so, as the job is frozen. */
static bool await_delivery(struct connections *connections, int fd)
{
    for (int queued = 0; ioctl(fd, SIOCOUTQ, &queued) == 0; connections->waited_ms++) {
        if (queued == 0 || connections->waited_ms >= DELIVERY_PATIENCE_MS)
            return queued == 0;
        poll(NULL, 0, 1);
    }
    return false;
}

static int refuse_network(struct error *err)
{
    return error_set(err, EAGAIN, "it has a network connection open");
}

static int add_internet_socket(struct connections *connections, int fd, struct error *err)
{
    struct tcp_info tcp = { 0 };
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){ sizeof tcp }) < 0)
        return has_peer(fd) ? refuse_network(err) : 0;
    if (tcp.tcpi_state == TCP_CLOSE || tcp.tcpi_state == TCP_LISTEN)
        return 0;
    struct tcp_end end;
    if (tcp.tcpi_state != TCP_ESTABLISHED || !read_loopback_end(fd, &end))
        return refuse_network(err);
    if (!await_delivery(connections, fd))
        return error_set(err, EAGAIN, "it has data on its way through a network connection");
    connections->ends = xreallocarray(connections->ends, connections->count + 1, sizeof end);
    connections->ends[connections->count++] = end;
    return 0;
}

int connections_add(struct connections *connections, const struct held_file *file,
                    struct error *err)
{
    if (file->hold != HOLD_DESCRIPTOR || file->file_system != SOCKFS_MAGIC)
        return 0;
    autoclose int fd = descriptor_borrow(file->pid, file->fd, err);
    if (fd < 0)
        return fd;
    int domain = socket_option(fd, SO_DOMAIN);
    if (domain == AF_INET || domain == AF_INET6)
        return add_internet_socket(connections, fd, err);
    /* CRIU cannot save what has been sent on a connection that is yet to be accepted. */
    if (domain == AF_UNIX && socket_option(fd, SO_ACCEPTCONN) == 1 &&
        poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0)
        return error_set(err, EAGAIN, "one of its programs has yet to accept a connection");
    if (domain == AF_UNIX && leads_outside(fd))
        return error_set(err, EAGAIN, "it has a connection to a program outside the job");
    return 0;
}

static int compare_ends(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct tcp_end));
}

int connections_check(struct connections *connections, struct error *err)
{
    struct tcp_end *ends = connections->ends;
    if (ends)
        qsort(ends, connections->count, sizeof *ends, compare_ends);
    for (size_t i = 0; ends && i < connections->count; i++) {
        struct tcp_end other = { ends[i].peer, ends[i].own };
        if (!bsearch(&other, ends, connections->count, sizeof *ends, compare_ends))
            return refuse_network(err);
    }
    return 0;
}

void connections_free(struct connections *connections)
{
    free(connections->ends);
}
