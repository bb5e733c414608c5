/* The keeper of one attempt: PID 1 of its namespaces. It is never dumped, holds the job's exit
 * status, and needs no executor to do its work. When it ends, the kernel ends all that is left. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/log.h"
#include "common/message.h"
#include "executor/keeper/custody.h"
#include "executor/keeper/probe.h"
#include "executor/keeper/sandbox.h"
#include "executor/spool_layout.h"

struct executor_link {
    int fd;           /* -1 while no executor is connected. */
    int listening_fd; /* For the next executor. */
    bool knows_running;
};

static void accept_executor(struct executor_link *link)
{
    cleanup_fd(&link->fd);
    link->fd = accept4(link->listening_fd, NULL, NULL, SOCK_CLOEXEC);
    link->knows_running = false;
}

static void take_order(struct executor_link *link, struct custody *custody)
{
    automessage ToKeeper *message = message_receive(link->fd, &to_keeper__descriptor);
    if (!message)
        cleanup_fd(&link->fd);
    else if (message->kind_case == TO_KEEPER__KIND_ORDER)
        custody_obey(custody, message->order);
}

static void report_running(struct executor_link *link, const struct custody *custody)
{
    if (link->fd < 0 || link->knows_running || !custody->running_since)
        return;
    FromKeeper message = FROM_KEEPER__INIT;
    message.running = link->knows_running = true;
    message_send(link->fd, &message);
}

static _Noreturn void keep(struct executor_link *link, struct custody *custody,
                           Assignment *assignment)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int children_fd = signalfd(-1, &children, SFD_CLOEXEC);
    custody_begin(custody, assignment);
    for (;;) {
        int timeout_ms = custody_keep_time(custody);
        report_running(link, custody);
        enum {
            REPORT,
            CHILDREN,
            ORDERS,
            EXECUTOR
        };
        struct pollfd watched[] = {
            [REPORT] = { custody->report_fd, POLLIN, 0 },
            [CHILDREN] = { children_fd, POLLIN, 0 },
            [ORDERS] = { link->fd, POLLIN, 0 },
            [EXECUTOR] = { link->listening_fd, POLLIN, 0 },
        };
        poll(watched, ARRAY_LENGTH(watched), timeout_ms);
        /* One at a time, since each may change what the others are. */
        struct signalfd_siginfo info;
        if (watched[REPORT].revents)
            custody_read_report(custody);
        else if (watched[CHILDREN].revents && read(children_fd, &info, sizeof info) > 0)
            custody_reap(custody);
        else if (watched[ORDERS].revents)
            take_order(link, custody);
        else if (watched[EXECUTOR].revents)
            accept_executor(link);
    }
}

/* `sublet-keeper --probe sandbox|checkpoints [CACHE]` writes to KEEPER_FD what does not work. */
static int probe(char **arguments)
{
    struct error err;
    if (sandbox_prepare(&err) == 0 &&
        (strcmp(arguments[0], "sandbox") == 0 || probe_checkpoints(arguments[1], &err) == 0))
        return 0;
    dprintf(KEEPER_FD, "%s", err.message);
    return 1;
}

/* Does what it can before there is a job. Returns the socket on which later executors call. */
static int prepare(const char *spool, const char *job_mount, struct custody *custody,
                   struct error *err)
{
    if (sandbox_prepare(err) < 0 || custody_prepare(custody, err) < 0 ||
        sandbox_lay_out(spool, job_mount, err) < 0)
        return -err->code;
    int fd = socket_listen_at(custody->folder_fd, ATTEMPT_SOCKET);
    return fd < 0 ? error_from_errno(err, "cannot make a socket in the spool") : fd;
}

/* `sublet-keeper SPOOL JOB_MOUNT`, in the attempt's folder. */
int main(int argc, char **argv)
{
    if (argc < 3 || getpid() != 1 || fcntl(KEEPER_FD, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("sublet-keeper: only an executor runs this\n", stderr);
        return 2;
    }
    if (strcmp(argv[1], "--probe") == 0)
        return probe(argv + 2);

    struct error err;
    struct custody custody;
    struct executor_link link = { .fd = KEEPER_FD,
                                  .listening_fd = prepare(argv[1], argv[2], &custody, &err) };
    if (link.listening_fd < 0)
        log_fatal(&err);
    const ToKeeper *first = message_receive(link.fd, &to_keeper__descriptor);
    if (!first || first->kind_case != TO_KEEPER__KIND_ASSIGNMENT)
        return 0; /* The executor thought better of it, or died. */
    keep(&link, &custody, first->assignment);
}
