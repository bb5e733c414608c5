#include "checkpoint/sockets/connections.h"

#include <linux/magic.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <search.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "checkpoint/sockets/loose_sockets.h"
#include "common/cluster_dir.h"
#include "common/job_mount.h"
#include "common/job_state.h"
#include "common/message.h"

enum {
    DELIVERY_PATIENCE_MS = 100 /* For the whole job. An acknowledgement is delayed by 40 ms. */
};

struct tcp_socket {
    int fd; /* Borrowed from the job. */
    uint8_t state;
    bool has_backlog;
    bool is_cut;
};

static int socket_option(int fd, int name)
{
    int value = -1;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof value });
    return value;
}

static bool has_event(int fd, short events)
{
    return poll(&(struct pollfd){ fd, events, 0 }, 1, 0) > 0;
}

static bool has_peer(int fd)
{
    struct sockaddr_storage peer;
    return getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer }) == 0;
}

static bool may_cut(const struct checkpoint_setup *setup)
{
    return setup->is_forced && setup->insistence >= FIRM;
}

/* A process outside the job's PID namespace has the number 0 in it. A connection that the other end
 * has closed leads nowhere. CRIU refuses the rarer kinds, such as datagrams, by itself. */
static bool leads_outside(int fd)
{
    struct ucred peer = { 0 };
    return socket_option(fd, SO_TYPE) != SOCK_DGRAM && has_peer(fd) &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) == 0 &&
           peer.pid == 0 && !has_event(fd, 0);
}

/* Whether that end is bound to a socket of this name, in any folder. */
static bool is_named(int fd, bool of_peer, const char *name)
{
    struct sockaddr_un address = { 0 };
    socklen_t size = sizeof address - 1;
    if (of_peer)
        getpeername(fd, (struct sockaddr *)&address, &size);
    else
        getsockname(fd, (struct sockaddr *)&address, &size);
    return strcmp(basename(address.sun_path), name) == 0;
}

/* The scheduler's commands ask again when they lose a connection. */
static bool is_made_again(const struct checkpoint_setup *setup, int fd)
{
    return is_named(fd, true, SCHEDULER_SOCKET) && setup->insistence >= FIRM;
}

static int add_unix_socket(struct connections *connections, int fd, struct error *err)
{
    const struct checkpoint_setup *setup = connections->setup;
    /* CRIU cannot save what has been sent on a connection that is yet to be accepted. */
    if (socket_option(fd, SO_ACCEPTCONN) == 1 && has_event(fd, POLLIN))
        return error_set(err, EAGAIN, "one of its programs has yet to accept a connection");
    if (!leads_outside(fd))
        return 0;
    bool calls = is_named(fd, true, RELAY_SOCKET);
    if (calls || is_named(fd, false, RUN_AGENT_SOCKET)) {
        if (!setup->is_one_of_many)
            return error_set(err, EAGAIN, "it has a step whose srun or tasks are outside the job");
        if (!has_event(fd, POLLRDHUP))
            connections->calls += calls ? 1 : UINT64_MAX;
        return loose_socket_add(connections->manifest, fd, connections->kept, err);
    }
    if (is_made_again(setup, fd) || may_cut(setup))
        return loose_socket_add(connections->manifest, fd, NULL, err);
    return error_set(err, EAGAIN, "it has a connection to a program outside the job");
}

static int refuse_network(struct error *err)
{
    return error_set(err, EAGAIN, OUTSIDE_CONNECTION);
}

/* Takes the descriptor if it is for TCP. */
static int add_internet_socket(struct connections *connections, int *fd, struct error *err)
{
    struct tcp_info tcp = { 0 };
    if (getsockopt(*fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){ sizeof tcp }) < 0)
        return has_peer(*fd) && !may_cut(connections->setup) ? refuse_network(err) : 0;
    if (tcp.tcpi_state == TCP_SYN_SENT && !may_cut(connections->setup))
        return refuse_network(err);
    struct tcp_socket socket = { .fd = take_fd(fd), .state = tcp.tcpi_state };
    socket.has_backlog = socket.state == TCP_LISTEN && has_event(socket.fd, POLLIN);
    if (socket.has_backlog)
        tcp_ends_add_backlog(&connections->ends, socket.fd);
    if (socket.state == TCP_ESTABLISHED)
        tcp_ends_add(&connections->ends, tcp_end_of(socket.fd));
    connections->sockets =
        xreallocarray(connections->sockets, connections->count + 1, sizeof socket);
    connections->sockets[connections->count++] = socket;
    return 0;
}

static int compare_inodes(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static bool is_new(struct connections *connections, uint64_t inode)
{
    if (tfind(&inode, &connections->seen, compare_inodes))
        return false;
    tsearch(memcpy(xcalloc(1, sizeof inode), &inode, sizeof inode), &connections->seen,
            compare_inodes);
    return true;
}

int connections_add(struct connections *connections, const struct held_file *file,
                    struct error *err)
{
    if (file->hold != HOLD_DESCRIPTOR || file->file_system != SOCKFS_MAGIC ||
        !is_new(connections, file->status.stx_ino))
        return 0;
    autoclose int fd = descriptor_borrow(file->pid, file->fd, err);
    if (fd < 0)
        return fd;
    int domain = socket_option(fd, SO_DOMAIN);
    if (domain == AF_INET || domain == AF_INET6)
        return add_internet_socket(connections, &fd, err);
    return domain == AF_UNIX ? add_unix_socket(connections, fd, err) : 0;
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

static bool criu_can_save(struct connections *connections, const struct tcp_socket *socket)
{
    if (socket->state != TCP_ESTABLISHED)
        return socket->state == TCP_CLOSE || (socket->state == TCP_LISTEN && !socket->has_backlog);
    struct tcp_end end = tcp_end_of(socket->fd);
    return tcp_end_is_on_loopback(&end) && await_delivery(connections, socket->fd);
}

/* For a job that is wholly on this node. */
static int cut_outsiders(struct connections *connections, struct error *err)
{
    if (!may_cut(connections->setup))
        return tcp_ends_balance(&connections->ends) ? refuse_network(err) : 0;
    tcp_ends_sort(&connections->ends);
    for (size_t i = 0; i < connections->count; i++) {
        struct tcp_socket *socket = &connections->sockets[i];
        struct tcp_end end = tcp_end_of(socket->fd);
        socket->is_cut = socket->state == TCP_SYN_SENT || socket->state == TCP_CLOSE_WAIT ||
                         (socket->state == TCP_ESTABLISHED &&
                          !tcp_ends_have_other_end(&connections->ends, &end));
    }
    return 0;
}

int connections_settle(struct connections *connections, struct error *err)
{
    const struct checkpoint_setup *setup = connections->setup;
    struct tcp_socket *sockets = connections->sockets;
    bool keeps = setup->is_one_of_many;
    if (keeps)
        connections->kept->balance = tcp_ends_balance(&connections->ends) + connections->calls;
    else if (cut_outsiders(connections, err) < 0)
        return -err->code;
    for (size_t i = 0; !keeps && i < connections->count; i++) {
        keeps = !sockets[i].is_cut && !criu_can_save(connections, &sockets[i]);
        if (keeps && (setup->insistence < UTMOST || setup->must_move))
            return error_set(err, EAGAIN, "it has a network connection that cannot leave its node");
    }
    for (size_t i = 0; i < connections->count; i++) {
        if (!keeps && !sockets[i].is_cut) {
            if (sockets[i].state == TCP_ESTABLISHED)
                MESSAGE_SET(connections->manifest, uses_tcp, true);
        } else if (loose_socket_add(connections->manifest, sockets[i].fd,
                                    sockets[i].is_cut ? NULL : connections->kept, err) < 0) {
            return -err->code;
        }
        cleanup_fd(&sockets[i].fd);
    }
    return 0;
}

void connections_free(struct connections *connections)
{
    for (size_t i = 0; i < connections->count; i++)
        cleanup_fd(&connections->sockets[i].fd);
    free(connections->sockets);
    free(connections->ends.items);
    tdestroy(connections->seen, free);
}
