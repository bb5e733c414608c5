#include "checkpoint/image/private_folders.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/memory.h"

static uint64_t tree_size(const char *folder)
{
    FTS *walk = fts_open((char *[]){ (char *)folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    uint64_t size = 0;
    for (const FTSENT *entry; (entry = fts_read(walk)) != NULL;)
        if (entry->fts_info == FTS_F) /* Each of a file's names counts for its share. */
            size += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE /
                    (entry->fts_statp->st_nlink ?: 1);
    fts_close(walk);
    return size;
}

uint64_t private_folders_disk_size(const char *const *folders)
{
    uint64_t size = 0;
    for (size_t i = 0; folders[i]; i++) {
        struct statfs system;
        if (statfs(folders[i], &system) == 0 && system.f_type != TMPFS_MAGIC)
            size += tree_size(folders[i]);
    }
    return size;
}

/* Runs tar without capabilities, with the archive as its standard input and output. */
static int run_tar(char *const *arguments, int archive_fd, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_from_errno(err, "cannot make a pipe");
    autoclose int complaints_fd = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) == 0 &&
            dup2(archive_fd, STDIN_FILENO) >= 0 && dup2(archive_fd, STDOUT_FILENO) >= 0 &&
            dup2(ends[1], STDERR_FILENO) >= 0 && close_range(STDERR_FILENO + 1, ~0U, 0) == 0)
            execvpe("tar", arguments, (char *[]){ NULL });
        perror("cannot run tar");
        _exit(127);
    }
    close(ends[1]);
    autofree char *complaints = NULL;
    fd_read_all(complaints_fd, 1 << 20, &complaints, NULL);
    cleanup_fd(&complaints_fd);
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return error_from_errno(err, "cannot run tar");
    if (status != 0)
        return error_set(err, EIO, "%.*s", complaints ? (int)strcspn(complaints, "\n") : 10,
                         complaints ?: "tar failed");
    return 0;
}

static char *archive_name(size_t index)
{
    return xasprintf("folder-%zu.tar", index);
}

int private_folders_pack(const char *const *folders, int image_fd, struct error *err)
{
    for (size_t i = 0; folders[i]; i++) {
        if (folder_is_empty(folders[i]))
            continue;
        autofree char *name = archive_name(i);
        autoclose int fd = openat(image_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (fd < 0)
            return error_from_errno(err, "cannot save %s", folders[i]);
        char *arguments[] = { "tar",
                              "--create",
                              "--file=-",
                              "--format=posix",
                              "--sparse",
                              "--numeric-owner",
                              "--blocking-factor=256",
                              "--directory",
                              (char *)folders[i],
                              ".",
                              NULL };
        if (run_tar(arguments, fd, err) < 0)
            return error_prefix(err, "cannot save %s", folders[i]);
    }
    return 0;
}

int private_folders_unpack(const char *const *folders, int image_fd, struct error *err)
{
    for (size_t i = 0; folders[i]; i++) {
        autofree char *name = archive_name(i);
        autoclose int fd = openat(image_fd, name, O_RDONLY | O_CLOEXEC);
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0)
            return error_from_errno(err, "cannot refill %s", folders[i]);
        char *arguments[] = { "tar",
                              "--extract",
                              "--file=-",
                              "--preserve-permissions",
                              "--numeric-owner",
                              "--blocking-factor=256",
                              "--directory",
                              (char *)folders[i],
                              NULL };
        if (run_tar(arguments, fd, err) < 0)
            return error_prefix(err, "cannot refill %s", folders[i]);
    }
    return 0;
}
