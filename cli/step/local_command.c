/* The command stays in this process's group, so the terminal's keys and the shell's job control
 * treat the two as one. An interactive shell then makes a group of its own, as under any parent. */
#include "cli/step/local_command.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/step/loop.h"
#include "cli/step/tally.h"

enum {
    EXIT_NOT_RUNNABLE = 126, /* As a shell's. */
    EXIT_NOT_FOUND = 127,
};

struct holder {
    struct link *head;
    char *loss; /* Why the head is gone. */
    pid_t child;
    bool has_exited;
    int wait_status;
    int terminal_fd; /* -1 if there is none. */
};

static void lose_head(struct holder *holder, const char *why)
{
    holder->loss = xasprintf("lost the job's agent: %s", why);
    link_free(take_pointer(&holder->head));
}

static void on_message(void *holder, void *received)
{
    automessage FromAgent *message = received;
    if (message->kind_case == FROM_AGENT__KIND_ERROR)
        lose_head(holder, message->error);
}

static void on_closed(void *holder, const char *why)
{
    lose_head(holder, why);
}

static void give_terminal(const struct holder *holder, pid_t group)
{
    sighandler_t before = signal(SIGTTOU, SIG_IGN);
    tcsetpgrp(holder->terminal_fd, group);
    signal(SIGTTOU, before);
}

/* A shell that suspends itself stops only its own group, which the outer shell would not notice. */
static void follow_into_stop(const struct holder *holder)
{
    if (tcgetpgrp(holder->terminal_fd) != holder->child)
        return;
    give_terminal(holder, getpgrp());
    stop_self();
    if (tcgetpgrp(holder->terminal_fd) == getpgrp())
        give_terminal(holder, holder->child);
    killpg(holder->child, SIGCONT);
}

static void reap(struct holder *holder)
{
    int status = 0;
    if (waitpid(holder->child, &status, WNOHANG | WUNTRACED) != holder->child)
        return;
    if (WIFSTOPPED(status)) {
        follow_into_stop(holder);
        return;
    }
    holder->has_exited = true;
    holder->wait_status = status;
    if (tcgetpgrp(holder->terminal_fd) == holder->child)
        give_terminal(holder, getpgrp());
}

static void on_signal(void *owner, const struct signalfd_siginfo *info)
{
    struct holder *holder = owner;
    int signal = (int)info->ssi_signo;
    bool is_from_keyboard = info->ssi_code == SI_KERNEL && signal != SIGHUP;
    if (holder->has_exited || is_from_keyboard)
        return;
    if (signal == SIGCHLD)
        reap(holder);
    else if (signal == SIGTERM && getpgid(holder->child) == holder->child)
        kill(holder->child, SIGHUP); /* An interactive shell ignores SIGTERM. */
    else
        kill(holder->child, signal);
}

static pid_t start_child(char *const *arguments)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    execvp(arguments[0], arguments);
    int code = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
    command_complain("cannot run %s: %s", arguments[0], strerror(errno));
    _exit(code);
}

static void revoke_job(struct holder *holder, struct writer *writer, struct lease *lease)
{
    autofree char *verdict = lease_await_verdict(lease);
    writer_say(writer, "Job allocation %u has been revoked: %s", lease_job_id(lease),
               verdict ?: holder->loss ?: "it has ended");
    writer_flush(writer, &(bool){ true });
    if (!holder->has_exited) {
        kill(holder->child, SIGHUP);
        kill(holder->child, SIGCONT);
    }
}

static int attend(struct holder *holder, struct event_base *loop, struct writer *writer,
                  struct lease *lease, bool is_quiet)
{
    while (!holder->has_exited && holder->head && !lease_has_ended(lease))
        loop_turn(loop);
    if (holder->head && !lease_is_ending(lease)) {
        if (!is_quiet)
            writer_say(writer, "Relinquishing job allocation %u", lease_job_id(lease));
        lease_release(lease, &holder->head, false, holder->wait_status);
        return exit_code_of(holder->wait_status);
    }
    revoke_job(holder, writer, lease);
    while (!holder->has_exited)
        loop_turn(loop);
    return exit_code_of(holder->wait_status) ?: EXIT_FAILURE;
}

int local_command_run(struct event_base *loop, struct writer *writer, struct lease *lease,
                      char *const *arguments, bool is_quiet)
{
    static const int signals[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, 0 };
    static const struct link_handlers handlers = {
        .incoming = &from_agent__descriptor,
        .received = on_message,
        .closed = on_closed,
    };
    struct holder holder = { .terminal_fd = open("/dev/tty", O_RDWR | O_CLOEXEC) };
    signal(SIGCHLD, SIG_DFL);
    struct error err;
    holder.head = lease_call(lease, HEAD_SHARE, &handlers, &holder, &err);
    /* The job is held before the command starts, so that it ends whenever this process dies. */
    while (holder.head && link_backlog(holder.head) > 0)
        loop_turn(loop);
    struct signal_watch *watch = signal_watch_new(loop, signals, on_signal, &holder);
    if (holder.loss)
        error_set(&err, EPIPE, "%s", holder.loss);
    else if (holder.head && (holder.child = start_child(arguments)) < 0)
        error_from_errno(&err, "cannot start %s", arguments[0]);

    int code = EXIT_FAILURE;
    if (holder.child > 0) {
        code = attend(&holder, loop, writer, lease, is_quiet);
    } else {
        holder.has_exited = true;
        writer_say(writer, "error: %s", err.message);
        lease_abandon(lease);
    }
    writer_flush(writer, &(bool){ true });
    link_free(holder.head);
    signal_watch_free(watch);
    cleanup_fd(&holder.terminal_fd);
    free(holder.loss);
    return code;
}
