/* A plugin of CRIU's that leaves chosen sockets out of an image, and supplies them at the restore.
 * CRIU asks a plugin only about files of a type that it does not know, so this is preloaded too,
 * and takes their type away. */
#include <criu/criu-plugin.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "socket_plugin.h"

static struct socket_row *rows;
static size_t count;
static pid_t holder;
static bool is_dumping;

static int start(int stage)
{
    const char *table = getenv(SOCKET_TABLE_FD_VARIABLE);
    const char *pid = getenv(SOCKET_HOLDER_VARIABLE);
    if (!table || !pid)
        return 0;
    int fd = (int)strtol(table, NULL, 10);
    off_t size = lseek(fd, 0, SEEK_END);
    rows = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (rows == MAP_FAILED)
        return -1;
    count = (size_t)size / sizeof *rows;
    holder = (pid_t)strtol(pid, NULL, 10);
    is_dumping = stage == CR_PLUGIN_STAGE__DUMP;
    return 0;
}

static struct socket_row *find(uint64_t key)
{
    return count ? bsearch(&(struct socket_row){ .key = key }, rows, count, sizeof *rows,
                           socket_row_compare)
                 : NULL;
}

/* Returns the row of a socket that is left out, or NULL. */
static struct socket_row *row_of(const struct stat64 *status)
{
    return is_dumping && S_ISSOCK(status->st_mode) ? find(status->st_ino) : NULL;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names.
int fstat64(int fd, struct stat64 *status)
{
    int result = fstatat64(fd, "", status, AT_EMPTY_PATH);
    if (result == 0 && row_of(status))
        status->st_mode &= ~(mode_t)S_IFMT;
    return result;
}

static int leave_out(int fd, int id)
{
    struct stat64 status;
    struct socket_row *row = fstatat64(fd, "", &status, AT_EMPTY_PATH) < 0 ? NULL : row_of(&status);
    if (!row)
        return -ENOTSUP;
    row->value = (uint32_t)id;
    return 0;
}

/* This runs in the process that is being restored, which has closed all that it inherited. */
static int supply(int id)
{
    const struct socket_row *row = find((uint32_t)id);
    if (!row)
        return -ENOTSUP;
    int holder_fd = pidfd_open(holder, 0);
    int fd = pidfd_getfd(holder_fd, (int)row->value, 0);
    close(holder_fd);
    return fd;
}

cr_plugin_desc_t CR_PLUGIN_DESC = {
    .name = "sublet-sockets",
    .init = start,
    .version = CRIU_PLUGIN_VERSION,
    .max_hooks = CR_PLUGIN_HOOK__MAX,
    .hooks = { [CR_PLUGIN_HOOK__DUMP_EXT_FILE] = __extension__(void *) leave_out,
               [CR_PLUGIN_HOOK__RESTORE_EXT_FILE] = __extension__(void *) supply },
};
