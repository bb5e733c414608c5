#include "executor/wireup/gate.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/memory.h"
#include "executor/wireup/tcp_owner.h"

static int offered_fd = -1;
static bool taken;
static atomic_bool is_open;

int listen(int fd, int n)
{
    if (offered_fd < 0)
        return (int)syscall(SYS_listen, fd, n);
    taken = dup3(take_fd(&offered_fd), fd, O_CLOEXEC) >= 0;
    return taken ? 0 : -1;
}

int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len, int flags)
{
    if (!is_open) {
        usleep(500); /* The caller tries again at once, and may be a thread that must not block. */
        errno = EAGAIN;
        return -1;
    }
    autoclose int client = (int)syscall(SYS_accept4, fd, addr.__sockaddr__, addr_len, flags);
    if (client < 0)
        return -1;
    uid_t owner;
    if (tcp_peer_owner(client, &owner) == 0 && owner == geteuid())
        return take_fd(&client);
    errno = ECONNABORTED;
    return -1;
}

int accept(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len)
{
    return accept4(fd, addr, addr_len, 0);
}

int gate_install(int listener_fd, struct error *err)
{
    if (tcp_owners_are_known(listener_fd, err) < 0)
        return -err->code;
    setsockopt(listener_fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    offered_fd = listener_fd;
    return 0;
}

int gate_open(struct error *err)
{
    if (!taken)
        return error_set(err, ENOTSUP, "this libpmix does not take the step's listener");
    is_open = true;
    return 0;
}
