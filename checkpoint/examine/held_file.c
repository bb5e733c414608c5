#include "checkpoint/examine/held_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/vfs.h>

#include "common/file.h"
#include "common/memory.h"

enum {
    MAX_FDINFO_BYTES = 1 << 26
};

struct visit {
    int pid;
    held_file_visitor *function;
    void *context;
};

int64_t number_after(const char *text, const char *label)
{
    const char *field = strstr(text, label);
    return field ? strtoll(field + strlen(label), NULL, 0) : 0;
}

int descriptor_borrow(int pid, int fd, struct error *err)
{
    autoclose int process_fd = pidfd_open(pid, 0);
    int copy = process_fd < 0 ? -1 : pidfd_getfd(process_fd, fd, 0);
    return copy < 0 ? error_from_errno(err, "cannot reach descriptor %d of process %d", fd, pid)
                    : copy;
}

static int visit_link(const struct visit *visit, struct held_file *file, struct error *err)
{
    struct statfs system;
    file->pid = visit->pid;
    if (readlink(file->link, file->path, sizeof file->path - 1) < 0)
        return error_from_errno(err, "cannot look into process %d", visit->pid);
    if (statx(AT_FDCWD, file->link, 0, STATX_BASIC_STATS | STATX_BTIME, &file->status) < 0 ||
        statfs(file->link, &system) < 0) {
        /* Such as the entry in /proc of a process that has ended, which CRIU copes with. */
        if (errno == ENOENT || errno == ESRCH)
            return 0;
        return error_from_errno(err, "cannot examine its file %s", file->path);
    }
    file->file_system = (uint32_t)system.f_type;
    return visit->function(visit->context, file, err);
}

static int visit_descriptor(const struct visit *visit, const char *name, struct error *err)
{
    autofree char *link = xasprintf("/proc/%d/fd/%s", visit->pid, name);
    autofree char *info_path = xasprintf("/proc/%d/fdinfo/%s", visit->pid, name);
    autofree char *info = NULL;
    if (file_read(AT_FDCWD, info_path, MAX_FDINFO_BYTES, &info, NULL, err) < 0)
        return -err->code;
    struct held_file file = {
        .hold = HOLD_DESCRIPTOR,
        .fd = (int)strtol(name, NULL, 10),
        .info = info,
        .flags = (int)number_after(info, "flags:"),
        .link = link,
    };
    return visit_link(visit, &file, err);
}

static int visit_mapping(const struct visit *visit, const char *name, struct error *err)
{
    autofree char *link = xasprintf("/proc/%d/map_files/%s", visit->pid, name);
    struct stat status;
    if (lstat(link, &status) < 0)
        return error_from_errno(err, "cannot look into process %d", visit->pid);
    struct held_file file = { .hold = HOLD_MAPPING, .fd = -1, .info = "", .link = link };
    /* A link's mode tells how its file was opened. */
    file.flags = status.st_mode & S_IWUSR ? O_RDWR : O_RDONLY;
    return visit_link(visit, &file, err);
}

static int visit_folder(const struct visit *visit, const char *name,
                        int (*visit_entry)(const struct visit *, const char *, struct error *),
                        struct error *err)
{
    autofree char *folder = xasprintf("/proc/%d/%s", visit->pid, name);
    DIR *entries = opendir(folder);
    if (!entries)
        return error_from_errno(err, "cannot look into process %d, which may be a setuid program",
                                visit->pid);
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(entries)) != NULL;)
        if (entry->d_name[0] != '.')
            result = visit_entry(visit, entry->d_name, err);
    closedir(entries);
    return result;
}

int held_files_visit(int pid, held_file_visitor *visit, void *context, struct error *err)
{
    struct visit each = { pid, visit, context };
    if (visit_folder(&each, "fd", visit_descriptor, err) < 0 ||
        visit_folder(&each, "map_files", visit_mapping, err) < 0)
        return -err->code;
    autofree char *link = xasprintf("/proc/%d/cwd", pid);
    struct held_file folder = { .hold = HOLD_WORKING_FOLDER, .fd = -1, .info = "", .link = link };
    return visit_link(&each, &folder, err);
}
