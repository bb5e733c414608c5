#include "checkpoint/examine/carried_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "checkpoint/preload/carried.h"
#include "common/memory.h"

#define NFS_PREFIX ".nfs"
#define JAVA_COUNTERS "/tmp/hsperfdata_*/[1-9]*"

enum {
    NFS_DIGITS = 24,
    MAX_NAMES = 2000 /* They must fit in a variable. */
};

struct carried_name {
    char *path;
    dev_t device;
    uint64_t inode;
    uint32_t links;
};

static bool is_deleted_on_nfs(const struct held_file *file)
{
    const char *name = basename(file->path);
    if (file->file_system != NFS_SUPER_MAGIC || strncmp(name, NFS_PREFIX, strlen(NFS_PREFIX)) != 0)
        return false;
    const char *digits = name + strlen(NFS_PREFIX);
    return strspn(digits, "0123456789abcdef") == NFS_DIGITS && !digits[NFS_DIGITS];
}

/* Tools such as jstat only read them, and must go on seeing the VM's own. */
static bool is_java_counters(const struct held_file *file)
{
    return (file->flags & O_ACCMODE) == O_RDWR &&
           fnmatch(JAVA_COUNTERS, file->path, FNM_PATHNAME) == 0;
}

bool carried_files_add(struct carried_files *files, const struct held_file *file)
{
    const struct statx *status = &file->status;
    if (!S_ISREG(status->stx_mode) || status->stx_nlink == 0 ||
        !(is_deleted_on_nfs(file) || is_java_counters(file)))
        return false;
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->names[i].path, file->path) == 0)
            return true;
    /* Another host may have given it a name that this one has not heard of. */
    struct statx fresh;
    if (files->count == MAX_NAMES ||
        statx(AT_FDCWD, file->link, AT_STATX_FORCE_SYNC, STATX_NLINK, &fresh) < 0)
        return false;
    files->names = xreallocarray(files->names, files->count + 1, sizeof *files->names);
    files->names[files->count++] = (struct carried_name){
        .path = xstrdup(file->path),
        .device = makedev(status->stx_dev_major, status->stx_dev_minor),
        .inode = status->stx_ino,
        .links = fresh.stx_nlink,
    };
    return true;
}

/* A restore on NFS leaves a name for each time that the file was opened. */
static bool has_no_other_name(const struct carried_files *files, const struct carried_name *name)
{
    uint32_t known = 0;
    for (size_t i = 0; i < files->count; i++)
        known += files->names[i].device == name->device && files->names[i].inode == name->inode;
    return known >= name->links;
}

int carried_files_settle(const struct carried_files *files, struct error *err)
{
    for (size_t i = 0; i < files->count; i++)
        if (!has_no_other_name(files, &files->names[i]))
            return error_set(err, EAGAIN, "it holds %s, which has another name too",
                             files->names[i].path);
    if (files->count == 0)
        return 0;
    autofree char *list = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&list, &length);
    for (size_t i = 0; i < files->count; i++)
        fprintf(stream, CARRIED_FILE_FORMAT, (uintmax_t)files->names[i].device,
                (uintmax_t)files->names[i].inode);
    fclose(stream);
    if (setenv(CARRIED_FILES_VARIABLE, list, 1) < 0)
        return error_from_errno(err, "cannot list its deleted files");
    return 0;
}

void carried_files_free(struct carried_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->names[i].path);
    free(files->names);
}
