#include "executor/keeper/ceiling.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include "common/file.h"
#include "common/log.h"
#include "common/memory.h"
#include "executor/cgroup_files.h"

#define V1_USAGE "memory.usage_in_bytes"

/* The kernel's counts lag, and it holds a job just beneath the bound. */
enum {
    REACHED_PERCENT = 90
};

static int watch_v1(int folder_fd, uint64_t mib, struct error *err)
{
    autoclose int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    autoclose int usage_fd = openat(folder_fd, V1_USAGE, O_RDONLY | O_CLOEXEC);
    autofree char *threshold = xasprintf("%d %d %" PRIu64, fd, usage_fd, mib << 20);
    return file_set(folder_fd, "cgroup.event_control", threshold, err) ?: take_fd(&fd);
}

static int watch_v2(const char *folder, struct error *err)
{
    autoclose int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    autofree char *events = xasprintf("%s/memory.events", folder);
    if (fd < 0 || inotify_add_watch(fd, events, IN_MODIFY) < 0)
        return error_from_errno(err, "cannot watch %s", events);
    return take_fd(&fd);
}

static int apply(struct ceiling *ceiling, const char *folder, struct error *err)
{
    autoclose int folder_fd = folder_open(AT_FDCWD, folder, err);
    if (folder_fd < 0)
        return folder_fd;
    bool is_v1 = faccessat(folder_fd, V1_USAGE, F_OK, 0) == 0;
    autofree char *high = ceiling->mib ? xasprintf("%" PRIu64 "M", ceiling->mib) : xstrdup("max");
    if (!is_v1 && file_set(folder_fd, "memory.high", high, err) < 0)
        return -err->code;
    if (ceiling->mib == 0)
        return 0;
    int fd = is_v1 ? watch_v1(folder_fd, ceiling->mib, err) : watch_v2(folder, err);
    ceiling->fd = fd < 0 ? -1 : fd;
    return fd;
}

void ceiling_set(struct ceiling *ceiling, const CgroupPaths *cgroup, uint64_t mib)
{
    if (mib == ceiling->mib || !cgroup || !cgroup->memory_folder)
        return;
    ceiling->mib = mib;
    cleanup_fd(&ceiling->fd);
    struct error err;
    if (apply(ceiling, cgroup->memory_folder, &err) < 0)
        log_line("a job waits for its memory, as it cannot have a ceiling: %s", err.message);
}

bool ceiling_is_reached(const struct ceiling *ceiling, const CgroupPaths *cgroup)
{
    if (ceiling->mib == 0 || ceiling->fd < 0)
        return ceiling->mib != 0;
    for (char events[4096]; read(ceiling->fd, events, sizeof events) > 0;)
        continue;
    /* On v1 the page cache must count, or there would be no further notice once it had passed. */
    autofree char *path = xasprintf("%s/" V1_USAGE, cgroup->memory_folder);
    autofree char *usage = NULL;
    struct error err;
    uint64_t used = file_read(AT_FDCWD, path, 64, &usage, NULL, &err) == 0
                        ? strtoull(usage, NULL, 10)
                        : cgroup_memory_held(cgroup);
    return used >= (ceiling->mib << 20) / 100 * REACHED_PERCENT;
}
