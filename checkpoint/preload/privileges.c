/* Preloaded into CRIU, so that it works without being root. It stands in for two kinds of file
 * that only uid 0 may write, once opening them has been refused:
 *
 * - The job's freezer. CRIU gets a descriptor that was opened for it; giving the file to the user
 *   instead would let a displaced job be thawed on its owner's CPUs.
 * - The limits of an IPC namespace, which CRIU writes back when it rebuilds one. The job cannot
 *   have changed them from those of a new namespace, so the writes go to /dev/null.
 *
 * It also links an open file by way of /proc, which unlike AT_EMPTY_PATH takes no capability. */
#undef _FORTIFY_SOURCE /* It would define these functions inline. */

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pages.h"
#include "privileges.h"

static bool is_ipc_limit(const char *path)
{
    static const char *const prefixes[] = {
        "sys/kernel/sem",         "sys/kernel/msg", "sys/kernel/shm",
        "sys/kernel/auto_msgmni", "sys/fs/mqueue/",
    };
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static int open_or_stand_in(int dir_fd, const char *path, int flags, va_list arguments)
{
    bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    int fd =
        (int)syscall(SYS_openat, dir_fd, path, flags, has_mode ? va_arg(arguments, mode_t) : 0);
    if (fd >= 0 || errno != EACCES || (flags & O_ACCMODE) == O_RDONLY)
        return fd;
    const char *freezer = getenv(FREEZER_FD_VARIABLE);
    if (freezer && strcmp(basename(path), "cgroup.freeze") == 0)
        return dup((int)strtol(freezer, NULL, 10));
    return is_ipc_limit(path) ? (int)syscall(SYS_openat, AT_FDCWD, "/dev/null", flags, 0) : fd;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names.

INTERPOSED int open64(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = open_or_stand_in(AT_FDCWD, path, flags, arguments);
    va_end(arguments);
    return fd;
}

INTERPOSED int openat64(int dir_fd, const char *path, int flags, ...)
{
    int fd = -1;
    if (premap_stand_in(dir_fd, path, &fd))
        return fd;
    va_list arguments;
    va_start(arguments, flags);
    fd = open_or_stand_in(dir_fd, path, flags, arguments);
    va_end(arguments);
    if (fd >= 0)
        pages_notice_open(fd, path, flags);
    return fd;
}

INTERPOSED int linkat(int from_fd, const char *from, int to_fd, const char *to, int flags)
{
    char link[32];
    if (!(flags & AT_EMPTY_PATH) || *from)
        return (int)syscall(SYS_linkat, from_fd, from, to_fd, to, flags);
    snprintf(link, sizeof link, "/proc/self/fd/%d", from_fd);
    return (int)syscall(SYS_linkat, AT_FDCWD, link, to_fd, to, AT_SYMLINK_FOLLOW);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
