#include "executor/cgroup_files.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"

int freezer_set(const char *cgroup, bool frozen, struct error *err)
{
    autofree char *path = xasprintf("%s/cgroup.freeze", cgroup);
    return file_set(AT_FDCWD, path, frozen ? "1" : "0", err);
}

int freezer_stop_all(const char *cgroup, int patience_ms, struct error *err)
{
    if (freezer_set(cgroup, true, err) < 0)
        return -err->code;
    autofree char *path = xasprintf("%s/cgroup.events", cgroup);
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (int64_t deadline = steady_clock_ms() + patience_ms;;) {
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

unsigned long long cgroup_counter(const char *path, const char *key)
{
    autofclose FILE *file = fopen(path, "re");
    char line[256];
    size_t length = strlen(key);
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, key, length) == 0 && line[length] == ' ')
            return strtoull(line + length, NULL, 10);
    return 0;
}
