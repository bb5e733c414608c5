#include "checkpoint/refusals.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "common/memory.h"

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

static bool is_network_connection(int fd)
{
    struct tcp_info tcp = { 0 };
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){ sizeof tcp }) < 0)
        return has_peer(fd);
    return tcp.tcpi_state != TCP_CLOSE && tcp.tcpi_state != TCP_LISTEN;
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

static int refuse_connection(const struct held_file *file, struct error *err)
{
    autoclose int fd = descriptor_borrow(file->pid, file->fd, err);
    if (fd < 0)
        return fd;
    int domain = socket_option(fd, SO_DOMAIN);
    if ((domain == AF_INET || domain == AF_INET6) && is_network_connection(fd))
        return error_set(err, EAGAIN, "it has a network connection open");
    if (domain == AF_UNIX && leads_outside(fd))
        return error_set(err, EAGAIN, "it has a connection to a program outside the job");
    return 0;
}

/* The name by which it was opened is gone, but the file lives on under another. NFS gives such a
 * name to every file that is deleted while open. */
static bool has_lost_its_name(const struct held_file *file)
{
    if (file->status.stx_nlink == 0)
        return false;
    if (file->file_system == NFS_SUPER_MAGIC && strncmp(basename(file->path), ".nfs", 4) == 0)
        return true;
    return strstr(file->path, " (deleted)") &&
           faccessat(AT_FDCWD, file->path, F_OK, AT_EACCESS) < 0;
}

/* Rights are checked when a file is opened, so a process may hold what it could not open now. */
static bool can_reopen(const struct held_file *file)
{
    static const int rights[] = {
        [O_RDONLY] = R_OK, [O_WRONLY] = W_OK, [O_RDWR] = R_OK | W_OK, [O_ACCMODE] = R_OK | W_OK
    };
    bool is_deleted = file->status.stx_nlink == 0;
    if (is_deleted && file->hold == HOLD_MAPPING)
        return true; /* Shared memory looks like this, and is not opened at all. */
    int wanted = file->hold == HOLD_WORKING_FOLDER ? X_OK : rights[file->flags & O_ACCMODE];
    const char *path = is_deleted || has_lost_its_name(file) ? file->link : file->path;
    return file->flags & O_PATH || faccessat(AT_FDCWD, path, wanted, AT_EACCESS) == 0;
}

int refuse_unrestorable(const struct held_file *file, bool travels, struct error *err)
{
    if (file->hold == HOLD_DESCRIPTOR && file->file_system == SOCKFS_MAGIC)
        return refuse_connection(file, err);
    if (strstr(file->info, "\ninotify wd:") || strstr(file->info, "\nfanotify ino:"))
        return error_set(err, ENOTSUP,
                         "it watches files for changes (inotify), as \"tail -f\" does");
    /* Others could take the lock while the job waits. */
    if (!travels && strstr(file->info, "\nlock:"))
        return error_set(err, EAGAIN, "it holds a lock on %s", file->path);
    if (file->path[0] != '/' || file->file_system == PROC_SUPER_MAGIC)
        return 0;
    /* Its entries come back in another order and with other inodes, which derails a walk. */
    if (travels && file->hold == HOLD_DESCRIPTOR && S_ISDIR(file->status.stx_mode))
        return error_set(err, EAGAIN, "it has the folder %s open", file->path);
    /* CRIU would give it a name of its own, which would stay if the image were never used. */
    if (!travels && has_lost_its_name(file))
        return error_set(err, EAGAIN, "it holds a file whose name is gone, %s", file->path);
    if (!can_reopen(file))
        return error_set(err, EAGAIN, "it holds %s, which its user could not open that way again",
                         file->path);
    return 0;
}
