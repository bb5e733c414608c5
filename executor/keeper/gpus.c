#include "executor/keeper/gpus.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "checkpoint/gpu/cuda.h"
#include "checkpoint/gpu/gpu_files.h"
#include "common/file.h"
#include "common/message.h"
#include "executor/cgroup_files.h"
#include "executor/keeper/sandbox.h"

/* As sandbox_fork(). *fd is each side's end of a socket between the two. */
static pid_t fork_with_socket(const CgroupPaths *cgroup, int *fd, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(err, "cannot make a socket");
    autoclose int parent_end = ends[0];
    autoclose int child_end = ends[1];
    pid_t pid = sandbox_fork(cgroup, 0, err);
    if (pid == 0 && err->code)
        _exit(1);
    if (pid >= 0)
        *fd = take_fd(pid == 0 ? &child_end : &parent_end);
    return pid;
}

static _Noreturn void answer(int fd, int result, struct error *err)
{
    err->code = -result;
    fd_write_all(fd, err, sizeof *err);
    _exit(0);
}

static int await_answer(int fd, struct error *err)
{
    if (fd_read_exactly(fd, err, sizeof *err) < 0)
        return error_set(err, EIO, "a process that worked on its GPUs was killed");
    return -err->code;
}

/* Spares a job that would be refused anyway two copies of its GPU memory. */
static int examine_apart(struct checkpoint_setup setup, const Manifest *facts, struct error *err)
{
    autoclose int fd = -1;
    setup.overlooks_gpus = true;
    pid_t pid = fork_with_socket(NULL, &fd, err);
    if (pid == 0)
        answer(fd, checkpoint_examine(&setup, facts, &(struct kept_sockets){ 0 }, err), err);
    int result = pid < 0 ? pid : await_answer(fd, err);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return result;
}

/* The helper has left the job's cgroup when this returns. */
static int call_driver(const Assignment *assignment, const struct checkpoint_setup *setup,
                       bool saves, CudaState *state, struct error *err)
{
    if (freezer_set(assignment->job_cgroup->tree, false, err) < 0)
        return -err->code;
    autoclose int fd = -1;
    pid_t pid = fork_with_socket(assignment->job_cgroup, &fd, err);
    if (pid == 0)
        cuda_become_helper(setup, fd);
    if (pid < 0)
        return pid;
    int result = saves ? cuda_save(fd, state, err) : cuda_resume(fd, state, err);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return result;
}

static int add_harm(struct error *err, const struct error *harm)
{
    struct error cause = *err;
    return error_set(err, ENOTRECOVERABLE, "%s; then %s", cause.message, harm->message);
}

int gpus_refuse_in_part(const Assignment *assignment, struct error *err)
{
    automessage CudaState *state = NULL;
    if (gpu_files_find(assignment->job_cgroup->tree, &state, err) < 0)
        return -err->code;
    return state ? error_set(err, ENOTSUP, "it has several nodes, and uses a GPU on node %s",
                             assignment->node)
                 : 0;
}

int gpus_empty(const Assignment *assignment, struct checkpoint_setup *setup, Manifest *facts,
               struct error *err)
{
    if (setup->is_one_of_many)
        return gpus_refuse_in_part(assignment, err);
    if (gpu_files_find(setup->cgroup, &facts->cuda, err) < 0)
        return -err->code;
    if (!facts->cuda)
        return 0;
    if (examine_apart(*setup, facts, err) < 0 ||
        call_driver(assignment, setup, true, facts->cuda, err) < 0)
        return -err->code;
    if (freezer_stop_all(setup->cgroup, FREEZE_PATIENCE_MS, err) < 0 ||
        (facts->last_pid = sandbox_last_pid(err)) < 0) {
        struct error harm;
        return call_driver(assignment, setup, false, facts->cuda, &harm) < 0 ? add_harm(err, &harm)
                                                                             : -err->code;
    }
    setup->room_needed = cgroup_image_size(assignment->job_cgroup);
    return 0;
}

int gpus_prepare_refill(const Assignment *assignment, const struct checkpoint_setup *setup,
                        const Manifest *manifest, int *fd, struct error *err)
{
    *fd = -1;
    if (!manifest->cuda)
        return 0;
    pid_t pid = fork_with_socket(NULL, fd, err);
    if (pid < 0)
        err->code = ENOTRECOVERABLE;
    if (pid != 0)
        return pid < 0 ? -err->code : 0;
    if (fd_read_exactly(*fd, &(char){ 0 }, 1) < 0)
        _exit(0);
    answer(*fd, call_driver(assignment, setup, false, manifest->cuda, err), err);
}

int gpus_refill(int fd, struct error *err)
{
    if (fd < 0)
        return 0;
    send(fd, "", 1, MSG_NOSIGNAL);
    return await_answer(fd, err);
}

int gpus_undo(int fd, struct error *err)
{
    struct error harm;
    return err->code != EOWNERDEAD && gpus_refill(fd, &harm) < 0 ? add_harm(err, &harm)
                                                                 : -err->code;
}
