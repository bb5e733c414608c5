#include "executor/cgroup_files.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "checkpoint/process/pid_list.h"
#include "checkpoint/process/process_stat.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"

enum {
    MOMENT_US = 500
};

int freezer_set(const char *cgroup, bool frozen, struct error *err)
{
    autofree char *path = xasprintf("%s/cgroup.freeze", cgroup);
    return file_set(AT_FDCWD, path, frozen ? "1" : "0", err);
}

static bool any_thread_in_state(const char *cgroup, char state)
{
    autofree char *path = xasprintf("%s/cgroup.threads", cgroup);
    autofclose FILE *threads = fopen(path, "re");
    struct process_stat stat;
    for (char line[32]; threads && fgets(line, sizeof line, threads);)
        if (process_stat_read((int)strtol(line, NULL, 10), &stat) == 0 && stat.state == state)
            return true;
    return false;
}

static int freeze_by(const char *cgroup, int64_t deadline, struct error *err)
{
    if (freezer_set(cgroup, true, err) < 0)
        return -err->code;
    autofree char *path = xasprintf("%s/cgroup.events", cgroup);
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (;;) {
        char events[256] = "";
        if (pread(fd, events, sizeof events - 1, 0) < 0)
            return error_from_errno(err, "cannot read %s", path);
        if (strstr(events, "frozen 1"))
            return 0;
        int64_t left = deadline - steady_clock_ms();
        if (left <= 0)
            return error_set(err, ETIMEDOUT,
                             "a process is stuck in the kernel and will not freeze");
        poll(&(struct pollfd){ .fd = fd, .events = POLLPRI }, 1, (int)left);
    }
}

/* A thread inside vfork() counts as frozen, but cannot be traced until its child has run on. It
 * shows as D, or as R for a moment after anything has woken it. */
int freezer_stop_all(const char *cgroup, int patience_ms, struct error *err)
{
    int64_t deadline = steady_clock_ms() + patience_ms;
    while (freeze_by(cgroup, deadline, err) == 0) {
        bool has_settled = !any_thread_in_state(cgroup, 'R');
        if (has_settled && !any_thread_in_state(cgroup, 'D'))
            return 0;
        if (steady_clock_ms() > deadline)
            return error_set(err, ETIMEDOUT, "a process stays inside vfork()");
        if (has_settled && freezer_set(cgroup, false, err) < 0)
            break;
        usleep(MOMENT_US);
    }
    return -err->code;
}

uint64_t cgroup_memory_held(const CgroupPaths *cgroup)
{
    const char *stat = cgroup ? cgroup->memory_stat_file : NULL;
    if (!stat)
        return 0;
    /* The first is v1's name, and the second v2's. */
    return cgroup_counter(stat, "rss") + cgroup_counter(stat, "anon") +
           cgroup_counter(stat, "shmem");
}

static uint64_t anonymous_bytes_of(int pid)
{
    autofree char *path = xasprintf("/proc/%d/status", pid);
    return cgroup_counter(path, "RssAnon:") << 10;
}

uint64_t cgroup_image_size(const CgroupPaths *cgroup)
{
    struct error err;
    autofree int *pids = pids_in_cgroup(cgroup->tree, &err);
    uint64_t copies =
        cgroup->memory_stat_file ? cgroup_counter(cgroup->memory_stat_file, "shmem") : 0;
    for (const int *pid = pids; pid && *pid; pid++)
        copies += anonymous_bytes_of(*pid);
    uint64_t held = cgroup_memory_held(cgroup);
    return copies > held ? copies : held;
}

unsigned long long cgroup_counter(const char *path, const char *key)
{
    autofclose FILE *file = fopen(path, "re");
    char line[256];
    size_t length = strlen(key);
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, key, length) == 0 && isblank((unsigned char)line[length]))
            return strtoull(line + length, NULL, 10);
    return 0;
}

uint64_t cgroup_tightest_limit(const char *folder, const char *file)
{
    uint64_t least = UINT64_MAX;
    for (int length = (int)strlen(folder); length > 0;) {
        autofree char *path = xasprintf("%.*s/%s", length, folder, file);
        autofree char *text = NULL;
        struct error err;
        if (file_read(AT_FDCWD, path, 64, &text, NULL, &err) < 0)
            break;
        uint64_t limit = strcmp(text, "max\n") == 0 ? UINT64_MAX : strtoull(text, NULL, 10);
        least = limit < least ? limit : least;
        while (length > 0 && folder[--length] != '/')
            continue;
    }
    return least;
}
