#include "checkpoint/sockets/loose_sockets.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "checkpoint/criu.h"
#include "common/file.h"
#include "common/job_environment.h"
#include "common/message.h"

static bool is_hung_up(int fd)
{
    return poll(&(struct pollfd){ fd, POLLRDHUP, 0 }, 1, 0) > 0;
}

int loose_socket_add(Manifest *manifest, int fd, struct kept_sockets *kept, struct error *err)
{
    struct stat status;
    int copy = -1;
    if (fstat(fd, &status) < 0 || (kept && (copy = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0))
        return error_from_errno(err, "cannot keep its sockets open");
    if (kept) {
        kept->fds = xreallocarray(kept->fds, kept->count + 1, sizeof *kept->fds);
        kept->fds[kept->count++] = copy;
    }
    LooseSocket socket = LOOSE_SOCKET__INIT;
    socket.inode = status.st_ino;
    socket.is_nonblocking = (fcntl(fd, F_GETFL) & O_NONBLOCK) != 0;
    socket.is_kept = kept != NULL;
    socket.was_hung_up = is_hung_up(fd);
    manifest->sockets =
        xreallocarray(manifest->sockets, manifest->n_sockets + 1, sizeof(LooseSocket *));
    manifest->sockets[manifest->n_sockets++] = message_copy(&socket);
    return 0;
}

static struct socket_row *share_rows(size_t count, struct error *err)
{
    environment_set_number(SOCKET_HOLDER_VARIABLE, (uint64_t)getpid());
    return criu_share_memory(SOCKET_TABLE_FD_VARIABLE, count * sizeof(struct socket_row), err);
}

int loose_sockets_leave_out(const Manifest *manifest, struct socket_row **rows, struct error *err)
{
    if (manifest->n_sockets == 0)
        return 0;
    if (!(*rows = share_rows(manifest->n_sockets, err)))
        return -err->code;
    for (size_t i = 0; i < manifest->n_sockets; i++)
        (*rows)[i].key = manifest->sockets[i]->inode;
    qsort(*rows, manifest->n_sockets, sizeof **rows, socket_row_compare);
    return 0;
}

void loose_sockets_note_ids(Manifest *manifest, const struct socket_row *rows)
{
    for (size_t i = 0; i < manifest->n_sockets; i++) {
        const struct socket_row *row =
            bsearch(&(struct socket_row){ .key = manifest->sockets[i]->inode }, rows,
                    manifest->n_sockets, sizeof *rows, socket_row_compare);
        manifest->sockets[i]->criu_id = (uint32_t)row->value;
    }
}

/* A peer that closes with data unread resets the connection. */
static int make_reset_socket(const LooseSocket *socket, struct error *err)
{
    int ends[2];
    int flags = SOCK_CLOEXEC | (socket->is_nonblocking ? SOCK_NONBLOCK : 0);
    if (socketpair(AF_UNIX, SOCK_STREAM | flags, 0, ends) < 0 ||
        (socket->has_unread ? fd_write_all(ends[1], socket->unread.data, socket->unread.len)
                            : write(ends[0], "", 1)) < 0)
        return error_from_errno(err, "cannot make a socket");
    close(ends[1]);
    return ends[0];
}

int loose_sockets_supply(const Manifest *manifest, struct kept_sockets kept, struct error *err)
{
    if (manifest->n_sockets == 0)
        return 0;
    struct socket_row *rows = share_rows(manifest->n_sockets, err);
    if (!rows)
        return -err->code;
    for (size_t i = 0, next = 0; i < manifest->n_sockets; i++) {
        const LooseSocket *socket = manifest->sockets[i];
        if (socket->is_kept &&
            (next == kept.count || (!socket->was_hung_up && is_hung_up(kept.fds[next]))))
            return error_set(err, ECONNRESET, "one of its connections broke while it waited");
        int fd = socket->is_kept ? kept.fds[next++] : make_reset_socket(socket, err);
        if (fd < 0)
            return fd;
        rows[i] = (struct socket_row){ socket->criu_id, (uint64_t)fd };
    }
    qsort(rows, manifest->n_sockets, sizeof *rows, socket_row_compare);
    return 0;
}
