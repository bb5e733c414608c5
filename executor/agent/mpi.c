#include "executor/agent/mpi.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "common/job_mount.h"
#include "executor/agent/job.h"
#include "executor/wireup/wireup.h"

struct mpi {
    const struct caller *caller;
    WireupStart start; /* It owns its hosts and scratch. */
    char *program;
    size_t task_count;
    int *task_fds;   /* The tasks' ends, until each has started. */
    int *server_fds; /* The listener, and then the other ends, until the server has them. */
    struct event **watches;
    struct link *server; /* NULL until it is needed. */
    bool has_ended;
    bool owes_done;
    TaskExit **early_exits; /* Those from before there was a server. */
    size_t early_exit_count;
};

static void close_server_fds(struct mpi *mpi)
{
    for (size_t i = 0; i <= mpi->task_count; i++) {
        if (mpi->watches[i])
            event_free(take_pointer(&mpi->watches[i]));
        cleanup_fd(&mpi->server_fds[i]);
    }
}

void mpi_free(struct mpi *mpi)
{
    if (!mpi)
        return;
    close_server_fds(mpi);
    link_free(mpi->server);
    for (size_t i = 0; i < mpi->task_count; i++) {
        cleanup_fd(&mpi->task_fds[i]);
        message_free(mpi->early_exits[i]);
    }
    for (size_t i = 0; i < mpi->start.n_hosts; i++)
        free(mpi->start.hosts[i]);
    free(mpi->start.hosts);
    free(mpi->start.scratch);
    free(mpi->program);
    free(mpi->task_fds);
    free(mpi->server_fds);
    free(mpi->watches);
    free(mpi->early_exits);
    free(mpi);
}

static void on_server_message(void *owner, void *message)
{
    link_send(((struct mpi *)owner)->caller->link, message);
    message_free(message);
}

static void lose_server(void *owner, const char *why)
{
    struct mpi *mpi = owner;
    struct error err;
    error_set(&err, EPIPE, "the step's MPI server, %s, has failed: %s", mpi->program, why);
    if (mpi->owes_done)
        caller_send(mpi->caller, DONE, done, true);
    else
        caller_refuse(mpi->caller, &err);
    link_free(take_pointer(&mpi->server));
    mpi->has_ended = true;
}

static _Noreturn void become_server(const struct mpi *mpi, int agent_fd)
{
    /* Everything goes above the numbers that it will have, and then down into place. */
    int count = (int)mpi->task_count + 2;
    int *fds = xcalloc((size_t)count, sizeof *fds);
    for (int i = 0; i < count; i++)
        fds[i] =
            fcntl(i == 0 ? agent_fd : mpi->server_fds[i - 1], F_DUPFD, WIREUP_AGENT_FD + count);
    int null_fd = open("/dev/null", O_RDWR);
    for (int stream = 0; stream < 3; stream++)
        dup2(null_fd, stream);
    for (int i = 0; i < count; i++)
        dup2(fds[i], WIREUP_AGENT_FD + i);
    close_range((unsigned)(WIREUP_AGENT_FD + count), ~0U, 0);
    /* Signals stay blocked, since those meant for the job are not meant for it. */
    execve(mpi->program, (char *[]){ mpi->program, NULL },
           (char *[]){ xasprintf("TMPDIR=%s", mpi->start.scratch), NULL });
    _exit(127);
}

static void tell_server(const struct mpi *mpi, ToWireup message)
{
    message.base.descriptor = &to_wireup__descriptor;
    if (mpi->server)
        link_send(mpi->server, &message);
}

static void start_server(struct mpi *mpi)
{
    static const struct link_handlers handlers = { &from_agent__descriptor, on_server_message,
                                                   lose_server, NULL };
    if (mpi->server || mpi->has_ended)
        return;
    int ends[2] = { -1, -1 };
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid == 0)
        become_server(mpi, ends[1]);
    autoclose int agent_end = ends[0];
    cleanup_fd(&ends[1]);
    close_server_fds(mpi);
    if (pid < 0) {
        lose_server(mpi, strerror(errno));
        return;
    }
    mpi->server = link_new(mpi->caller->loop, take_fd(&agent_end), &handlers, mpi);
    tell_server(mpi, (ToWireup){ .kind_case = TO_WIREUP__KIND_START, .start = &mpi->start });
    for (size_t i = 0; i < mpi->early_exit_count; i++)
        mpi_note_exit(mpi, mpi->early_exits[i]);
}

static void on_stirring(evutil_socket_t fd, short events, void *argument)
{
    struct mpi *mpi = argument;
    char byte = 0;
    /* A task that merely exits closes its socket, which wakes this too. */
    if (fd == mpi->server_fds[0] || recv(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0)
        start_server(mpi);
}

static int make_sockets(struct mpi *mpi, struct error *err)
{
    mpi->server_fds[0] = wireup_listen(err);
    if (mpi->server_fds[0] < 0)
        return -err->code;
    for (size_t i = 0; i < mpi->task_count; i++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
            return error_from_errno(err, "cannot make a socket for MPI");
        mpi->task_fds[i] = ends[0];
        mpi->server_fds[i + 1] = ends[1];
    }
    for (size_t i = 0; i <= mpi->task_count; i++) {
        mpi->watches[i] =
            event_new(mpi->caller->loop, mpi->server_fds[i], EV_READ, on_stirring, mpi);
        event_add(mpi->watches[i], NULL);
    }
    return 0;
}

static int *no_fds(size_t count)
{
    return memset(xcalloc(count, sizeof(int)), -1, count * sizeof(int));
}

int mpi_offer(const struct caller *caller, const Lodging *lodging, const RunTasks *run,
              struct mpi **out, struct error *err)
{
    const JobStatus *status = lodging->allocation->job->status;
    struct mpi *mpi = xcalloc(1, sizeof *mpi);
    *mpi = (struct mpi){
        .caller = caller,
        .start = WIREUP_START__INIT,
        .program = xstrdup(lodging->wireup_program),
        .task_count = run->n_tasks,
        .task_fds = no_fds(run->n_tasks),
        .server_fds = no_fds(run->n_tasks + 1),
        .watches = xcalloc(run->n_tasks + 1, sizeof(struct event *)),
        .early_exits = xcalloc(run->n_tasks, sizeof(TaskExit *)),
    };
    WireupStart *start = &mpi->start;
    start->layout = run->layout;
    start->node = run->node;
    start->job = status->id;
    start->scratch = xasprintf("%s/" FILES_SCRATCH, job_mount());
    start->hosts = xcalloc(run->layout->n_nodes, sizeof(char *));
    for (; start->n_hosts < run->layout->n_nodes; start->n_hosts++)
        start->hosts[start->n_hosts] =
            xstrdup(status->shares[run->layout->nodes[start->n_hosts]->share]->node);
    *out = mpi;
    return make_sockets(mpi, err);
}

void mpi_enter(const struct mpi *mpi, unsigned task)
{
    /* A copy, which has a low number and stays open across the exec. */
    wireup_enter(&mpi->start, task, mpi->server_fds[0], dup(mpi->task_fds[task]));
}

void mpi_note_start(struct mpi *mpi, unsigned task)
{
    cleanup_fd(&mpi->task_fds[task]);
}

void mpi_note_exit(struct mpi *mpi, const TaskExit *task_exit)
{
    if (mpi->server)
        tell_server(mpi,
                    (ToWireup){ .kind_case = TO_WIREUP__KIND_EXIT, .exit = (TaskExit *)task_exit });
    else if (!mpi->has_ended)
        mpi->early_exits[mpi->early_exit_count++] = message_copy(task_exit);
}

bool mpi_take_over_done(struct mpi *mpi)
{
    mpi->owes_done = mpi->server != NULL;
    return mpi->owes_done;
}

void mpi_deliver(struct mpi *mpi, const Exchange *gathered)
{
    start_server(mpi);
    tell_server(
        mpi, (ToWireup){ .kind_case = TO_WIREUP__KIND_GATHERED, .gathered = (Exchange *)gathered });
}
