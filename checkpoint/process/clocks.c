#include "checkpoint/process/clocks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>

#include "common/file.h"
#include "common/message.h"

#define OFFSETS_FILE "/proc/self/timens_offsets"

int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now = { 0 };
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static bool kernel_has_time_namespaces(void)
{
    return access(OFFSETS_FILE, F_OK) == 0;
}

static int enter(const char *namespace, struct error *err)
{
    autoclose int fd = open(namespace, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || setns(fd, CLONE_NEWTIME) < 0)
        return error_from_errno(err, "cannot enter the job's time namespace");
    return 0;
}

int clocks_join(int pid, struct error *err)
{
    autofree char *namespace = xasprintf("/proc/%d/ns/time", pid);
    return kernel_has_time_namespaces() ? enter(namespace, err) : 0;
}

void clocks_note(Manifest *manifest)
{
    MESSAGE_SET(manifest, monotonic_ns, clock_read_ns(CLOCK_MONOTONIC));
    MESSAGE_SET(manifest, boottime_ns, clock_read_ns(CLOCK_BOOTTIME));
}

/* Offsets count from the host's clocks, and the caller's may have an offset already. */
static int set_clock(clockid_t clock, const char *name, int64_t reading_ns, struct error *err)
{
    autofree char *offsets = NULL;
    if (file_read(AT_FDCWD, OFFSETS_FILE, 1 << 10, &offsets, NULL, err) < 0)
        return -err->code;
    char *field = strstr(offsets, name);
    if (!field)
        return error_set(err, EPROTO, OFFSETS_FILE " does not list the %s clock", name);
    int64_t offset = strtoll(field + strlen(name), &field, 10) * NS_PER_SECOND;
    offset += strtoll(field, NULL, 10) + reading_ns - clock_read_ns(clock);
    int64_t fraction = (offset % NS_PER_SECOND + NS_PER_SECOND) % NS_PER_SECOND;
    autofree char *line =
        xasprintf("%d %" PRId64 " %" PRId64, clock, (offset - fraction) / NS_PER_SECOND, fraction);
    return file_set(AT_FDCWD, OFFSETS_FILE, line, err);
}

int clocks_resume(const Manifest *manifest, struct error *err)
{
    if (!manifest->has_monotonic_ns)
        return 0;
    if (!kernel_has_time_namespaces()) {
        /* A leap forward is no worse than a long stop. */
        if (clock_read_ns(CLOCK_MONOTONIC) >= manifest->monotonic_ns &&
            clock_read_ns(CLOCK_BOOTTIME) >= manifest->boottime_ns)
            return 0;
        return error_set(err, ENOTSUP,
                         "its clocks would go back, as this kernel has no time namespaces");
    }
    if (unshare(CLONE_NEWTIME) < 0)
        return error_from_errno(err, "cannot make a time namespace");
    if (set_clock(CLOCK_MONOTONIC, "monotonic", manifest->monotonic_ns, err) < 0 ||
        set_clock(CLOCK_BOOTTIME, "boottime", manifest->boottime_ns, err) < 0)
        return error_prefix(err, "cannot set its clocks");
    return enter("/proc/self/ns/time_for_children", err);
}
