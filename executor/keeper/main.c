/* The keeper of one attempt: PID 1 of its namespaces. It is never dumped, holds the job's exit
 * status, and needs no executor to do its work. When it ends, the kernel ends all that is left. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "common/log.h"
#include "common/message.h"
#include "executor/keeper/custody.h"
#include "executor/keeper/probe.h"
#include "executor/keeper/sandbox.h"
#include "executor/spool_layout.h"

static void take_order(struct custody *custody)
{
    automessage ToKeeper *message = executor_link_receive(&custody->link);
    if (message && message->kind_case == TO_KEEPER__KIND_ORDER)
        custody_obey(custody, message->order);
}

static _Noreturn void keep(struct custody *custody, Assignment *assignment)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int children_fd = signalfd(-1, &children, SFD_CLOEXEC);
    custody_begin(custody, assignment);
    for (;;) {
        int timeout_ms = custody_keep_time(custody);
        custody_report(custody);
        enum {
            REPORT,
            CHILDREN,
            ORDERS,
            EXECUTOR,
            CEILING /* It only wakes the loop. */
        };
        struct pollfd watched[] = {
            [REPORT] = { custody->report_fd, POLLIN, 0 },
            [CHILDREN] = { children_fd, POLLIN, 0 },
            [ORDERS] = { custody->link.fd, POLLIN, 0 },
            [EXECUTOR] = { custody->link.listening_fd, POLLIN, 0 },
            [CEILING] = { custody->ceiling.fd, POLLIN, 0 },
        };
        poll(watched, ARRAY_LENGTH(watched), timeout_ms);
        /* One at a time, since each may change what the others are. */
        struct signalfd_siginfo info;
        if (watched[REPORT].revents)
            custody_read_report(custody);
        else if (watched[CHILDREN].revents && read(children_fd, &info, sizeof info) > 0)
            custody_reap(custody);
        else if (watched[ORDERS].revents)
            take_order(custody);
        else if (watched[EXECUTOR].revents)
            executor_link_accept(&custody->link);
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
    if (sandbox_prepare(&err) < 0 || custody_prepare(&custody, &err) < 0 ||
        sandbox_lay_out(argv[1], argv[2], &err) < 0)
        log_fatal(&err);
    const ToKeeper *first = executor_link_receive(&custody.link);
    if (!first || first->kind_case != TO_KEEPER__KIND_ASSIGNMENT)
        return 0; /* The executor thought better of it, or died. */
    keep(&custody, first->assignment);
}
