#include "executor/wireup/tcp_owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/memory.h"

static int look_up(const struct sockaddr_in *from, const struct sockaddr_in *to,
                   struct inet_diag_msg *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        .header = { .nlmsg_len = sizeof question,
                    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                    .nlmsg_flags = NLM_F_REQUEST },
        .body = { .sdiag_family = AF_INET,
                  .sdiag_protocol = IPPROTO_TCP,
                  .id = { .idiag_sport = from->sin_port,
                          .idiag_dport = to->sin_port,
                          .idiag_src = { from->sin_addr.s_addr },
                          .idiag_dst = { to->sin_addr.s_addr },
                          .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
    };
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg socket;
            struct nlmsgerr error;
        };
    } answer = { 0 };
    autoclose int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || send(fd, &question, sizeof question, 0) < 0 ||
        recv(fd, &answer, sizeof answer, 0) < 0)
        return -errno;
    if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return answer.error.error < 0 ? answer.error.error : -EPROTO;
    *found = answer.socket;
    return 0;
}

int tcp_owners_are_known(int listener_fd, struct error *err)
{
    struct sockaddr_in self = { 0 }, nobody = { 0 };
    struct inet_diag_msg found;
    getsockname(listener_fd, (struct sockaddr *)&self, &(socklen_t){ sizeof self });
    errno = -look_up(&self, &nobody, &found);
    if (errno)
        return error_from_errno(err, "the kernel names no socket's owner without tcp_diag");
    return 0;
}

int tcp_peer_owner(int fd, uid_t *owner)
{
    struct sockaddr_in peer = { 0 }, self = { 0 };
    if (getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer }) < 0 ||
        getsockname(fd, (struct sockaddr *)&self, &(socklen_t){ sizeof self }) < 0)
        return -errno;
    struct inet_diag_msg found = { 0 };
    int result = look_up(&peer, &self, &found);
    if (result < 0)
        return result;
    /* A closed socket is shown as root's, and for one that is gone a listener may be shown. */
    if (found.idiag_state != TCP_ESTABLISHED)
        return -ENOTCONN;
    *owner = found.idiag_uid;
    return 0;
}
