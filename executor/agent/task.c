#include "executor/agent/task.h"

#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/stat.h>
#include <utmp.h>

#include "common/job_environment.h"
#include "common/job_process.h"
#include "common/memory.h"
#include "executor/agent/job.h"
#include "executor/agent/mpi.h"

enum {
    LONE_TASK_PIPE_BYTES = 256 << 10
};

/* Both sides of each standard stream. */
struct plumbing {
    struct task_ends agent;
    int task_fds[3];
    int task_terminal_fd;
};

static void close_task_side(struct plumbing *plumbing)
{
    for (int stream = 0; stream < 3; stream++)
        cleanup_fd(&plumbing->task_fds[stream]);
    cleanup_fd(&plumbing->task_terminal_fd);
}

static void close_agent_side(struct plumbing *plumbing)
{
    for (int stream = 0; stream < 3; stream++)
        cleanup_fd(&plumbing->agent.fds[stream]);
    cleanup_fd(&plumbing->agent.terminal_fd);
}

static int lay_terminal(struct plumbing *plumbing, const WindowSize *size)
{
    struct winsize window = { (uint16_t)size->rows, (uint16_t)size->columns, 0, 0 };
    struct task_ends *agent = &plumbing->agent;
    if (openpty(&agent->terminal_fd, &plumbing->task_terminal_fd, NULL, NULL, &window) < 0)
        return -1;
    fcntl(agent->terminal_fd, F_SETFL, O_NONBLOCK);
    agent->fds[STDIN_FILENO] = dup(agent->terminal_fd);
    agent->fds[STDOUT_FILENO] = dup(agent->terminal_fd);
    return agent->fds[STDOUT_FILENO];
}

static int lay_pipes(struct plumbing *plumbing, const Task *task, bool is_alone)
{
    const char *paths[] = { task->stdin_path, task->stdout_path, task->stderr_path };
    for (int stream = 0; stream < 3; stream++) {
        int ends[2];
        if (paths[stream])
            continue;
        if (pipe2(ends, O_CLOEXEC) < 0)
            return -1;
        plumbing->task_fds[stream] = ends[stream != STDIN_FILENO];
        plumbing->agent.fds[stream] = ends[stream == STDIN_FILENO];
        fcntl(plumbing->agent.fds[stream], F_SETFL, O_NONBLOCK);
    }
    /* Many large pipes would use up the user's allowance, after which all new ones are tiny. */
    if (is_alone && !task->stdout_path)
        fcntl(plumbing->agent.fds[STDOUT_FILENO], F_SETPIPE_SZ, LONE_TASK_PIPE_BYTES);
    return 0;
}

static void describe_task(const struct task_launch *launch)
{
    const RunTasks *run = launch->run;
    const StepNode *node = run->layout->nodes[run->node];
    const char *mount = job_mount();
    environment_replace(run->context->environment, run->context->n_environment);
    environment_describe_node(launch->lodging, mount);
    environment_set("PWD", run->work_dir);
    environment_set_number("SLURM_CPUS_ON_NODE", node->n_cpus);
    environment_set_number("SLURM_NODEID", run->node);
    environment_set_number("SLURM_PROCID", node->ranks[launch->index]);
    environment_set_number("SLURM_LOCALID", launch->index);
    environment_set_number("SLURM_TASK_PID", (uint64_t)getpid());
    autofree char *ranks = NULL;
    size_t length = 0;
    FILE *list = xmemstream(&ranks, &length);
    for (size_t i = 0; i < node->n_ranks; i++)
        fprintf(list, "%s%u", i ? "," : "", node->ranks[i]);
    fclose(list);
    environment_set("SLURM_GTIDS", ranks);
}

/* Returns only if it fails. */
static int become_task(const struct task_launch *launch, const struct plumbing *plumbing,
                       struct error *err)
{
    const JobContext *context = launch->run->context;
    const Task *task = launch->run->tasks[launch->index];
    if (plumbing->task_terminal_fd >= 0 ? login_tty(plumbing->task_terminal_fd) < 0
                                        : setpgid(0, 0) < 0)
        return error_from_errno(err, "cannot give the task a process group");
    for (int stream = 0; stream < 3; stream++)
        if (plumbing->task_fds[stream] >= 0)
            dup2(plumbing->task_fds[stream], stream);
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    umask(context->umask & ACCESSPERMS);
    struct stream_paths paths = { task->stdin_path, task->stdout_path, task->stderr_path };
    if (process_enter_folder(launch->run->work_dir, err) < 0 ||
        (plumbing->task_terminal_fd < 0 && process_open_streams(paths, task->truncates, err) < 0))
        return -err->code;

    describe_task(launch);
    if (launch->mpi)
        mpi_enter(launch->mpi, launch->index);
    if (binding_enter(launch->plan, launch->index, err) < 0)
        return -err->code;
    size_t count = task->n_arguments ?: context->n_arguments;
    char **arguments = xcalloc(count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++)
        arguments[i] = task->n_arguments ? task->arguments[i] : context->arguments[i];
    process_inherit_limits(context);
    unblock_signals();
    execvp(arguments[0], arguments);
    if (errno == ENOENT && *arguments[0] && !strchr(arguments[0], '/')) {
        autofree char *here = xasprintf("./%s", arguments[0]);
        execvp(here, arguments);
    }
    return error_from_errno(err, "cannot run %s", arguments[0]);
}

pid_t task_start(const struct task_launch *launch, struct task_ends *out, struct error *err)
{
    const RunTasks *run = launch->run;
    cleanup_with(
        close_task_side) struct plumbing plumbing = { { { -1, -1, -1 }, -1 }, { -1, -1, -1 }, -1 };
    uint32_t rank = run->layout->nodes[run->node]->ranks[launch->index];
    bool has_terminal = run->terminal && rank == 0;
    int laid = has_terminal ? lay_terminal(&plumbing, run->terminal)
                            : lay_pipes(&plumbing, run->tasks[launch->index], run->n_tasks == 1);
    pid_t pid = laid < 0 ? -1 : fork();
    if (pid == 0) {
        become_task(launch, &plumbing, err);
        dprintf(STDERR_FILENO, "srun: error: task %u: %s\n", rank, err->message);
        _exit(err->code); /* As in Slurm: 2 for a missing program, 13 for a forbidden one. */
    }
    if (pid < 0) {
        close_agent_side(&plumbing);
        return error_from_errno(err, "cannot start task %u", rank);
    }
    /* From this side too, so that a signal sent at once finds the group. */
    if (!has_terminal)
        setpgid(pid, pid);
    if (launch->mpi)
        mpi_note_start(launch->mpi, launch->index);
    *out = plumbing.agent;
    return pid;
}
