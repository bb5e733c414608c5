#include "checkpoint/examine.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "checkpoint/image.h"
#include "checkpoint/process_stat.h"
#include "common/file.h"
#include "common/message.h"

enum use {
    USE_READ,
    USE_WRITE,
    USE_APPEND,
    USE_FOLDER
};

struct examination {
    const struct checkpoint_setup *setup;
    Manifest *manifest;
    void *stamped; /* A tsearch() tree of the stamps' paths. */
};

/* File systems that every node may be expected to see alike. */
static bool is_shared(const struct statfs *system)
{
    static const unsigned long shared[] = {
        NFS_SUPER_MAGIC, CEPH_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
        AFS_FS_MAGIC,    V9FS_MAGIC,       0x0BD00BD0, /* Lustre */
        0x47504653,                                    /* GPFS */
        0x19830326,                                    /* BeeGFS */
        0xAAD7AAEA,                                    /* PanFS */
        0x18031977,                                    /* Weka */
    };
    for (size_t i = 0; i < ARRAY_LENGTH(shared); i++)
        if ((uint32_t)system->f_type == shared[i])
            return true;
    return false;
}

static bool lies_in(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static bool travels(const struct checkpoint_setup *setup, const char *path)
{
    for (const char *const *folder = setup->private_folders; *folder; folder++)
        if (lies_in(path, *folder))
            return true;
    return setup->rebuilt_folder && lies_in(path, setup->rebuilt_folder);
}

static int64_t modified_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * INT64_C(1000000000) + status->st_mtim.tv_nsec;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void keep_path(void *path)
{
}

/* `link` is one of /proc, which leads to the file itself whatever has become of its name. */
static void examine_file(struct examination *examination, const char *link, enum use use)
{
    char path[PATH_MAX] = "";
    struct stat status;
    struct statfs system;
    if (readlink(link, path, sizeof path - 1) < 0 || path[0] != '/' ||
        travels(examination->setup, path) || stat(link, &status) < 0 || status.st_nlink == 0 ||
        statfs(link, &system) < 0 || S_ISCHR(status.st_mode) || system.f_type == PROC_SUPER_MAGIC ||
        system.f_type == SYSFS_MAGIC)
        return;
    bool installed = !is_shared(&system) && status.st_uid == 0 && use == USE_READ;
    Manifest *manifest = examination->manifest;
    if (!is_shared(&system) && !installed)
        MESSAGE_SET(manifest, needs_host, true);
    if (!S_ISREG(status.st_mode) || use == USE_APPEND ||
        tfind(path, &examination->stamped, compare_paths))
        return;

    FileStamp stamp = FILE_STAMP__INIT;
    stamp.path = path;
    stamp.size = (uint64_t)status.st_size;
    stamp.inode = status.st_ino;
    stamp.modified_ns = modified_ns(&status);
    stamp.has_checksum = installed; /* Settled once it is known whether the job may move. */
    FileStamp *copy = message_copy(&stamp);
    manifest->stamps = xreallocarray(manifest->stamps, manifest->n_stamps + 1, sizeof(FileStamp *));
    manifest->stamps[manifest->n_stamps++] = copy;
    tsearch(copy->path, &examination->stamped, compare_paths);
}

static enum use use_of_descriptor(int pid, const char *descriptor)
{
    autofree char *path = xasprintf("/proc/%d/fdinfo/%s", pid, descriptor);
    autofree char *info = NULL;
    struct error err;
    const char *field =
        file_read(AT_FDCWD, path, 1 << 20, &info, NULL, &err) < 0 ? NULL : strstr(info, "flags:");
    unsigned long flags = field ? strtoul(field + strlen("flags:"), NULL, 8) : O_RDWR;
    if ((flags & O_ACCMODE) == O_RDONLY)
        return USE_READ;
    return (flags & O_ACCMODE) == O_WRONLY && flags & O_APPEND ? USE_APPEND : USE_WRITE;
}

/* `kind` is "fd" or "map_files". */
static int examine_links(struct examination *examination, int pid, const char *kind,
                         struct error *err)
{
    autofree char *folder = xasprintf("/proc/%d/%s", pid, kind);
    DIR *entries = opendir(folder);
    if (!entries)
        return error_from_errno(err, "cannot look into process %d, which may be a setuid program",
                                pid);
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        autofree char *link = xasprintf("%s/%s", folder, entry->d_name);
        struct stat status;
        if (entry->d_name[0] == '.' || lstat(link, &status) < 0)
            continue;
        enum use use = USE_READ;
        if (status.st_mode & S_IWUSR) /* A link's mode tells how its file was opened. */
            use = strcmp(kind, "fd") == 0 ? use_of_descriptor(pid, entry->d_name) : USE_WRITE;
        examine_file(examination, link, use);
    }
    closedir(entries);
    return 0;
}

static int examine_process(struct examination *examination, int pid, struct error *err)
{
    /* Every way up from a process that is not in the tree ends at one whose parent is 1 or 0. */
    struct process_stat stat;
    if (pid != examination->manifest->root_pid &&
        (process_stat_read(pid, &stat) < 0 || stat.parent <= 1))
        return error_set(err, ENOTSUP, "a process that the job did not start is in its cgroup");
    autofree char *folder = xasprintf("/proc/%d/cwd", pid);
    examine_file(examination, folder, USE_FOLDER);
    if (examine_links(examination, pid, "fd", err) < 0)
        return -err->code;
    return examine_links(examination, pid, "map_files", err);
}

static bool read_checksum(const char *path, uint64_t *checksum)
{
    autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && file_checksum(fd, checksum) == 0;
}

int examine_job(const struct checkpoint_setup *setup, Manifest *manifest, struct error *err)
{
    autofree char *members = NULL;
    autofree char *members_path =
        setup->cgroup ? xasprintf("%s/cgroup.procs", setup->cgroup) : NULL;
    if (!setup->cgroup)
        members = xasprintf("%d", manifest->root_pid);
    else if (file_read(AT_FDCWD, members_path, 1 << 26, &members, NULL, err) < 0)
        return -err->code;

    struct examination examination = { .setup = setup, .manifest = manifest };
    int result = 0;
    char *rest = NULL;
    for (char *pid = strtok_r(members, "\n", &rest); pid && result == 0;
         pid = strtok_r(NULL, "\n", &rest))
        result = examine_process(&examination, (int)strtol(pid, NULL, 10), err);
    tdestroy(examination.stamped, keep_path);

    for (size_t i = 0; result == 0 && i < manifest->n_stamps; i++) {
        FileStamp *stamp = manifest->stamps[i];
        stamp->has_checksum = stamp->has_checksum && !manifest->needs_host &&
                              read_checksum(stamp->path, &stamp->checksum);
    }
    return result;
}

int examine_files_again(const Manifest *manifest, struct error *err)
{
    for (size_t i = 0; i < manifest->n_stamps; i++) {
        const FileStamp *stamp = manifest->stamps[i];
        struct stat status;
        if (stat(stamp->path, &status) < 0)
            return error_from_errno(err, "its file %s", stamp->path);
        uint64_t checksum = 0;
        bool same =
            S_ISREG(status.st_mode) && (uint64_t)status.st_size == stamp->size &&
            ((status.st_ino == stamp->inode && modified_ns(&status) == stamp->modified_ns) ||
             (stamp->has_checksum && read_checksum(stamp->path, &checksum) &&
              checksum == stamp->checksum));
        if (!same)
            return error_set(err, ESTALE, "its file %s changed while it waited", stamp->path);
    }
    return 0;
}
