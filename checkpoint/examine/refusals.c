#include "checkpoint/examine/refusals.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>

#include "common/memory.h"

#define RDMA_DEVICES "/dev/infiniband/"

/* The name by which it was opened is gone, but the file lives on under another. NFS gives such a
 * name to every file that is deleted while open; most of those travel, as carried files. */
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
    if (strstr(file->info, "\ninotify wd:") || strstr(file->info, "\nfanotify ino:"))
        return error_set(err, ENOTSUP,
                         "it watches files for changes (inotify), as \"tail -f\" does");
    if (file->path[0] != '/' || file->file_system == PROC_SUPER_MAGIC)
        return 0;
    /* The next attempt has a cgroup of another name. */
    if (file->file_system == CGROUP_SUPER_MAGIC || file->file_system == CGROUP2_SUPER_MAGIC)
        return error_set(err, EAGAIN, "it has its cgroup's file %s open", file->path);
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

int refuse_risky(const struct held_file *file, bool travels, struct error *err)
{
    /* Others could take the lock while the job waits. */
    if (!travels && strstr(file->info, "\nlock:"))
        return error_set(err, EAGAIN, "it holds a lock on %s", file->path);
    if (strncmp(file->path, RDMA_DEVICES, strlen(RDMA_DEVICES)) == 0)
        return error_set(err, ENOTSUP, "it uses RDMA, through %s", file->path);
    return 0;
}

static ino_t namespace_of(int pid, const char *kind)
{
    autofree char *path = xasprintf("/proc/%d/ns/%s", pid, kind);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

int refuse_container(int pid, int root_pid, struct error *err)
{
    static const char *const kinds[] = { "mnt", "user", "pid", "net", "ipc", "uts" };
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        ino_t own = namespace_of(pid, kinds[i]);
        if (own && own != namespace_of(root_pid, kinds[i]))
            return error_set(err, ENOTSUP, "it runs a container, with a %s namespace of its own",
                             kinds[i]);
    }
    return 0;
}
