#include "cli/step/loop.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/timerfd.h>

#include "cli/command.h"
#include "common/memory.h"

struct signal_watch {
    struct event *readable;
    signal_handler *handler;
    void *owner;
};

struct countdown {
    struct event *tick;
    unsigned seconds;
    bool paused;
    void (*expired)(void *owner);
    void *owner;
};

static sigset_t only(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

struct event_base *loop_new(struct error *err)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) {
            error_from_errno(err, "cannot open /dev/null");
            return NULL;
        }
    }
    sigset_t broken_pipe = only(SIGPIPE);
    sigprocmask(SIG_BLOCK, &broken_pipe, NULL);

    /* Unlike epoll, poll takes a file or /dev/null as stdin, and needs no setting up. */
    struct event_config *config = event_config_new();
    event_config_require_features(config, EV_FEATURE_FDS);
    event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK);
    struct event_base *loop = event_base_new_with_config(config);
    event_config_free(config);
    if (!loop)
        error_from_errno(err, "cannot make an event loop");
    return loop;
}

void loop_turn(struct event_base *loop)
{
    event_base_loop(loop, EVLOOP_ONCE);
}

/* A process that cannot have a descriptor for signals or time is as lost as one without memory. */
static struct event *watch_descriptor(struct event_base *loop, int fd, event_callback_fn readable,
                                      void *argument)
{
    if (fd < 0) {
        command_complain("cannot wait for signals or time: %s", strerror(errno));
        exit(EXIT_FAILURE);
    }
    struct event *event = event_new(loop, fd, EV_READ | EV_PERSIST, readable, argument);
    event_add(event, NULL);
    return event;
}

static void close_descriptor(struct event *event)
{
    int fd = event_get_fd(event);
    event_free(event);
    close(fd);
}

static void on_signal(evutil_socket_t fd, short events, void *argument)
{
    struct signal_watch *watch = argument;
    struct signalfd_siginfo signal;
    if (read(fd, &signal, sizeof signal) == sizeof signal)
        watch->handler(watch->owner, &signal);
}

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct signal_watch *signal_watch_new(struct event_base *loop, const int *signals,
                                      signal_handler *handler, void *owner)
{
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++)
        if (*signals != SIGHUP || !is_ignored(SIGHUP))
            sigaddset(&set, *signals);
    sigprocmask(SIG_BLOCK, &set, NULL);

    struct signal_watch *watch = xcalloc(1, sizeof *watch);
    *watch = (struct signal_watch){ .handler = handler, .owner = owner };
    watch->readable =
        watch_descriptor(loop, signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), on_signal, watch);
    return watch;
}

void signal_watch_free(struct signal_watch *watch)
{
    if (watch)
        close_descriptor(watch->readable);
    free(watch);
}

void stop_self(void)
{
    sigset_t stop = only(SIGTSTP);
    sigset_t before;
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void on_tick(evutil_socket_t fd, short events, void *argument)
{
    struct countdown *countdown = argument;
    uint64_t elapsed = 0;
    if (read(fd, &elapsed, sizeof elapsed) < 0 || countdown->paused || --countdown->seconds > 0)
        return;
    event_del(countdown->tick);
    countdown->expired(countdown->owner);
}

struct countdown *countdown_new(struct event_base *loop, unsigned seconds,
                                void (*expired)(void *owner), void *owner)
{
    struct countdown *countdown = xcalloc(1, sizeof *countdown);
    *countdown = (struct countdown){ .seconds = seconds ?: 1, .expired = expired, .owner = owner };
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    countdown->tick = watch_descriptor(loop, fd, on_tick, countdown);
    timerfd_settime(fd, 0, &(struct itimerspec){ .it_interval.tv_sec = 1, .it_value.tv_sec = 1 },
                    NULL);
    return countdown;
}

void countdown_pause(struct countdown *countdown, bool paused)
{
    if (countdown)
        countdown->paused = paused;
}

void countdown_free(struct countdown *countdown)
{
    if (countdown)
        close_descriptor(countdown->tick);
    free(countdown);
}
