#include "executor/keeper/anchor.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/message.h"
#include "executor/spool_layout.h"

enum {
    PATIENCE_S = 10
};

/* One byte, with room for one descriptor. */
struct parcel {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr header_of(struct parcel *parcel)
{
    parcel->data = (struct iovec){ &parcel->byte, 1 };
    return (struct msghdr){ .msg_iov = &parcel->data,
                            .msg_iovlen = 1,
                            .msg_control = parcel->control,
                            .msg_controllen = sizeof parcel->control };
}

int descriptors_send(int socket_fd, struct kept_sockets kept, struct error *err)
{
    setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ PATIENCE_S, 0 },
               sizeof(struct timeval));
    for (size_t i = 0; i < kept.count; i++) {
        struct parcel parcel = { 0 };
        struct msghdr header = header_of(&parcel);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        rights->cmsg_len = CMSG_LEN(sizeof(int));
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &kept.fds[i], sizeof(int));
        if (sendmsg(socket_fd, &header, MSG_NOSIGNAL) < 0)
            return error_from_errno(err, "cannot pass its sockets on");
    }
    return 0;
}

int descriptors_receive(int socket_fd, size_t count, struct kept_sockets *kept, struct error *err)
{
    if (count == 0)
        return 0;
    allow_many_files();
    setsockopt(socket_fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ PATIENCE_S, 0 },
               sizeof(struct timeval));
    kept->fds = xcalloc(count, sizeof *kept->fds);
    for (; kept->count < count; kept->count++) {
        struct parcel parcel = { 0 };
        struct msghdr header = header_of(&parcel);
        if (recvmsg(socket_fd, &header, MSG_CMSG_CLOEXEC) != 1 || !CMSG_FIRSTHDR(&header))
            return error_set(err, EMFILE, "only %zu of its %zu sockets could be kept open",
                             kept->count, count);
        memcpy(&kept->fds[kept->count], CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof(int));
    }
    return 0;
}

void anchor_hold(struct executor_link *link, int folder_fd, struct kept_sockets kept)
{
    signal(SIGCHLD, SIG_IGN);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    int anchor_fd = socket_listen_at(folder_fd, ATTEMPT_ANCHOR);
    FromKeeper state = FROM_KEEPER__INIT;
    MESSAGE_SET(&state, has_ended, true);
    for (;;) {
        executor_link_tell(link, &state);
        struct pollfd callers[] = { { link->listening_fd, POLLIN, 0 }, { anchor_fd, POLLIN, 0 } };
        poll(callers, ARRAY_LENGTH(callers), -1);
        if (callers[0].revents)
            executor_link_accept(link);
        autoclose int fd = callers[1].revents ? accept4(anchor_fd, NULL, NULL, SOCK_CLOEXEC) : -1;
        struct error ignored; /* The caller notices. */
        if (fd >= 0)
            descriptors_send(fd, kept, &ignored);
    }
}

int anchor_fetch(int image_fd, const Manifest *manifest, struct kept_sockets *kept,
                 struct error *err)
{
    size_t count = manifest_kept_sockets(manifest);
    if (count == 0)
        return 0;
    autoclose int folder_fd = folder_open(image_fd, "..", err);
    autoclose int fd = folder_fd < 0 ? -1 : socket_connect_at(folder_fd, ATTEMPT_ANCHOR);
    if (fd < 0)
        return error_set(err, ECONNRESET,
                         "its connections are gone, as they are when a node is shut down");
    return descriptors_receive(fd, count, kept, err);
}
