#include "checkpoint/process/timers.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>

#include "checkpoint/process/clocks.h"
#include "common/file.h"
#include "common/message.h"

/* <linux/timerfd.h> has it, but cannot be included beside libc's headers. */
#define SET_TICKS _IOW('T', 0, uint64_t)

/* Some programs say "never" with the latest time that there is. */
static int64_t add_ns(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* The label is followed by "SECONDS, NANOSECONDS". */
static int64_t time_after(const char *info, const char *label)
{
    const char *field = strstr(info, label) ?: "";
    return add_ns(number_after(field, label) * NS_PER_SECOND, number_after(field, ","));
}

static struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){ ns / NS_PER_SECOND, ns % NS_PER_SECOND };
}

int timers_note(Manifest *manifest, const struct held_file *file, struct error *err)
{
    if (strcmp(file->path, "anon_inode:[timerfd]") != 0)
        return 0;
    autoclose int fd = descriptor_borrow(file->pid, file->fd, err);
    if (fd < 0)
        return fd;
    /* A periodic timer that is due stands still until somebody asks about it. */
    timerfd_gettime(fd, &(struct itimerspec){ 0 });
    autofree char *info_path = xasprintf("/proc/self/fdinfo/%d", fd);
    autofree char *info = NULL;
    if (file_read(AT_FDCWD, info_path, 1 << 16, &info, NULL, err) < 0)
        return -err->code;

    Timer timer = TIMER__INIT;
    timer.pid = file->pid;
    timer.fd = file->fd;
    timer.flags = (int32_t)number_after(info, "settime flags:");
    timer.ticks = (uint64_t)number_after(info, "ticks:");
    timer.interval_ns = time_after(info, "it_interval: (");
    timer.value_ns = time_after(info, "it_value: (");
    if (timer.value_ns == 0 && timer.ticks > 0)
        timer.value_ns = timer.interval_ns; /* It has come due again since. */
    if (timer.value_ns > 0 && timer.flags & TFD_TIMER_ABSTIME)
        timer.value_ns =
            add_ns(timer.value_ns, clock_read_ns((clockid_t)number_after(info, "clockid:")));
    manifest->timers = xreallocarray(manifest->timers, manifest->n_timers + 1, sizeof(Timer *));
    manifest->timers[manifest->n_timers++] = message_copy(&timer);
    return 0;
}

static int reset_timer(const Timer *timer, struct error *err)
{
    autoclose int fd = descriptor_borrow(timer->pid, timer->fd, err);
    if (fd < 0)
        return fd;
    struct itimerspec setting = { .it_interval = to_timespec(timer->interval_ns),
                                  .it_value = to_timespec(timer->value_ns) };
    if (timerfd_settime(fd, timer->flags, &setting, NULL) < 0 ||
        (timer->ticks > 0 && ioctl(fd, SET_TICKS, &timer->ticks) < 0))
        return error_from_errno(err, "cannot set a timer of process %d", timer->pid);
    return 0;
}

int timers_reset(const Manifest *manifest, struct error *err)
{
    for (size_t i = 0; i < manifest->n_timers; i++)
        if (reset_timer(manifest->timers[i], err) < 0)
            return -err->code;
    return 0;
}
