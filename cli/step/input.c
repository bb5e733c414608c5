#include "cli/step/input.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "cli/step/terminal.h"
#include "common/clock.h"
#include "common/memory.h"

enum {
    PORTION_BYTES = 64 << 10,
    FOREGROUND_CHECK_MS = 100 /* A shell's "fg" sends no signal to a process that runs. */
};

struct input {
    struct event *readable;
    struct event *recheck;
    int terminal_fd; /* The controlling terminal anew, since stdin must stay blocking; or -1. */
    bool is_file;
    bool has_ended;
    input_handler *deliver;
    void *owner;
};

/* Another process may have taken what made the descriptor readable. */
static ssize_t read_at_once(const struct input *input, int fd, struct iovec buffer)
{
    if (!input->is_file && input->terminal_fd < 0) {
        ssize_t count = preadv2(fd, &buffer, 1, -1, RWF_NOWAIT);
        if (count >= 0 || errno != EOPNOTSUPP)
            return count;
    }
    return readv(fd, &buffer, 1);
}

static void on_readable(evutil_socket_t fd, short events, void *argument)
{
    struct input *input = argument;
    uint8_t portion[PORTION_BYTES];
    ssize_t count = read_at_once(input, fd, (struct iovec){ portion, sizeof portion });
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        input_want(input);
    } else if (count < 0 && errno == EIO && terminal_is_anothers()) {
        struct timeval pause = timeval_from_ms(FOREGROUND_CHECK_MS);
        evtimer_add(input->recheck, &pause);
    } else {
        input->has_ended = count <= 0;
        input->deliver(input->owner, portion, count > 0 ? (size_t)count : 0);
    }
}

static void on_recheck(evutil_socket_t fd, short events, void *argument)
{
    input_want(argument);
}

/* With SIGTTIN blocked, a read from the background takes nothing and fails with EIO. */
static int open_terminal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTTIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

struct input *input_new(struct event_base *loop, int fd, input_handler *deliver, void *owner)
{
    struct stat file;
    struct input *input = xcalloc(1, sizeof *input);
    *input = (struct input){
        .recheck = evtimer_new(loop, on_recheck, input),
        .terminal_fd = tcgetpgrp(fd) >= 0 ? open_terminal() : -1,
        .is_file = fstat(fd, &file) == 0 && (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode)),
        .deliver = deliver,
        .owner = owner,
    };
    int source = input->terminal_fd >= 0 ? input->terminal_fd : fd;
    input->readable = event_new(loop, source, EV_READ, on_readable, input);
    return input;
}

void input_free(struct input *input)
{
    if (!input)
        return;
    event_free(input->readable);
    event_free(input->recheck);
    cleanup_fd(&input->terminal_fd);
    free(input);
}

void input_want(struct input *input)
{
    if (!input->has_ended)
        event_add(input->readable, NULL);
}
