/* Preloaded into CRIU, so that it works without being root.
 *
 * When CRIU rebuilds a job's IPC namespace it writes back that namespace's limits, which only uid 0
 * may do. The job, not being root either, cannot have changed them from those of a new namespace.
 * So the writes that are refused go to /dev/null. */
#undef _FORTIFY_SOURCE /* It would define openat64(), which CRIU calls, inline. */

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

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

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names.
int openat64(int dir_fd, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    long fd = syscall(SYS_openat, dir_fd, path, flags, mode);
    if (fd < 0 && errno == EACCES && (flags & O_ACCMODE) != O_RDONLY && is_ipc_limit(path))
        fd = syscall(SYS_openat, AT_FDCWD, "/dev/null", flags, mode);
    return (int)fd;
}
