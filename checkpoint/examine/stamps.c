#include "checkpoint/examine/stamps.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <search.h>
#include <string.h>

#include "checkpoint/image/image.h"
#include "common/message.h"

/* File systems that every node may be expected to see alike. */
static bool is_shared(uint32_t file_system)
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
        if (file_system == shared[i])
            return true;
    return false;
}

static int64_t nanoseconds(struct statx_timestamp time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int compare_stamps(const void *a, const void *b)
{
    const FileStamp *first = a;
    const FileStamp *second = b;
    return strcmp(first->path, second->path) ?: (int)first->kind - (int)second->kind;
}

static void keep_stamp(void *stamp)
{
}

static FileStamp__Kind kind_of(const struct held_file *file)
{
    if (!S_ISREG(file->status.stx_mode))
        return FILE_STAMP__KIND__NODE;
    bool only_appends = (file->flags & O_ACCMODE) == O_WRONLY && file->flags & O_APPEND;
    return only_appends ? FILE_STAMP__KIND__LOG : FILE_STAMP__KIND__DATA;
}

void stamps_add(struct stamping *stamping, const struct held_file *file)
{
    const struct statx *status = &file->status;
    if (file->path[0] != '/' || status->stx_nlink == 0 || S_ISCHR(status->stx_mode) ||
        file->file_system == PROC_SUPER_MAGIC || file->file_system == SYSFS_MAGIC)
        return;
    Manifest *manifest = stamping->manifest;
    bool is_local = !is_shared(file->file_system);
    bool is_installed = is_local && S_ISREG(status->stx_mode) && status->stx_uid == 0 &&
                        (file->flags & O_ACCMODE) == O_RDONLY;
    if (is_local && !is_installed)
        MESSAGE_SET(manifest, needs_host, true);

    FileStamp stamp = FILE_STAMP__INIT;
    stamp.path = (char *)file->path;
    MESSAGE_SET(&stamp, kind, kind_of(file));
    if (tfind(&stamp, &stamping->seen, compare_stamps))
        return;
    stamp.size = status->stx_size;
    stamp.inode = status->stx_ino;
    stamp.modified_ns = nanoseconds(status->stx_mtime);
    MESSAGE_SET(&stamp, type, status->stx_mode & S_IFMT);
    if (status->stx_mask & STATX_BTIME)
        MESSAGE_SET(&stamp, born_ns, nanoseconds(status->stx_btime));
    stamp.has_checksum = is_installed; /* Settled once it is known whether the job may move. */
    FileStamp *copy = message_copy(&stamp);
    manifest->stamps = xreallocarray(manifest->stamps, manifest->n_stamps + 1, sizeof(FileStamp *));
    manifest->stamps[manifest->n_stamps++] = copy;
    tsearch(copy, &stamping->seen, compare_stamps);
}

static bool read_checksum(const char *path, uint64_t *checksum)
{
    autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && file_checksum(fd, checksum) == 0;
}

void stamps_finish(struct stamping *stamping, bool are_wanted)
{
    tdestroy(take_pointer(&stamping->seen), keep_stamp);
    Manifest *manifest = stamping->manifest;
    for (size_t i = 0; i < manifest->n_stamps; i++) {
        FileStamp *stamp = manifest->stamps[i];
        stamp->has_checksum = are_wanted && stamp->has_checksum && !manifest->needs_host &&
                              read_checksum(stamp->path, &stamp->checksum);
    }
}

/* A new file often gets the inode of one that was just deleted. */
static bool is_same_inode(const FileStamp *stamp, const struct statx *status)
{
    return status->stx_ino == stamp->inode &&
           (!stamp->has_born_ns || !(status->stx_mask & STATX_BTIME) ||
            nanoseconds(status->stx_btime) == stamp->born_ns);
}

static bool has_same_data(const FileStamp *stamp, const struct statx *status)
{
    if (status->stx_size != stamp->size)
        return false;
    if (status->stx_ino == stamp->inode && nanoseconds(status->stx_mtime) == stamp->modified_ns)
        return true;
    uint64_t checksum = 0;
    return stamp->has_checksum && read_checksum(stamp->path, &checksum) &&
           checksum == stamp->checksum;
}

static bool matches(const FileStamp *stamp, const struct statx *status)
{
    if ((status->stx_mode & S_IFMT) != (stamp->has_type ? stamp->type : S_IFREG))
        return false;
    if (stamp->kind == FILE_STAMP__KIND__DATA)
        return has_same_data(stamp, status);
    return is_same_inode(stamp, status) &&
           (stamp->kind == FILE_STAMP__KIND__NODE || status->stx_size >= stamp->size);
}

int stamps_verify(const Manifest *manifest, struct error *err)
{
    for (size_t i = 0; i < manifest->n_stamps; i++) {
        const FileStamp *stamp = manifest->stamps[i];
        const char *noun = S_ISDIR(stamp->type) ? "folder" : "file";
        struct statx status;
        /* What this host has cached of a shared file may be older than the stamp. */
        if (statx(AT_FDCWD, stamp->path, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC,
                  STATX_BASIC_STATS | STATX_BTIME, &status) < 0)
            return error_from_errno(err, "its %s %s", noun, stamp->path);
        if (!matches(stamp, &status))
            return error_set(err, ESTALE, "its %s %s changed while it waited", noun, stamp->path);
    }
    return 0;
}
