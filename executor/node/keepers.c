#include "executor/node/keepers.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <linux/capability.h>

#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/memory.h"
#include "executor/spool_layout.h"

struct birth {
    const char *program;
    char *const *arguments;
    const char *folder;
    int fd;
    const char *uid_map, *gid_map; /* NULL for root. */
    int failure;                   /* An errno. */
};

static int write_file(const char *path, const char *text)
{
    autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fd_write_all(fd, text, strlen(text));
}

/* The capabilities of a new user namespace would be lost in exec(), since the user is not root
 * there. */
static int enter_user_namespace(const struct birth *birth)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    uint32_t admin = CAP_TO_MASK(CAP_SYS_ADMIN);
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { { admin, admin, admin } };
    if (write_file("/proc/self/uid_map", birth->uid_map) < 0 ||
        write_file("/proc/self/setgroups", "deny") < 0 ||
        write_file("/proc/self/gid_map", birth->gid_map) < 0 ||
        syscall(SYS_capset, &header, sets) < 0)
        return -1;
    return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_ADMIN, 0, 0);
}

/* Runs in the executor's memory, so it allocates nothing and takes no lock. */
static int become_keeper(void *argument)
{
    struct birth *birth = argument;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    if ((!birth->uid_map || enter_user_namespace(birth) == 0) && setsid() >= 0 &&
        chdir(birth->folder) == 0 && dup2(birth->fd, KEEPER_FD) >= 0 &&
        fcntl(KEEPER_FD, F_SETFD, 0) == 0 && close_range(KEEPER_FD + 1, ~0U, 0) == 0 &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve(birth->program, birth->arguments, environ);
    birth->failure = errno;
    return 1;
}

static int spawn(char *const *arguments, const char *folder, int fd, int *pid_fd, struct error *err)
{
    autofree char *program = helper_program("sublet-keeper");
    bool is_root = geteuid() == 0;
    autofree char *uid_map = is_root ? NULL : xasprintf("%u %u 1", geteuid(), geteuid());
    autofree char *gid_map = is_root ? NULL : xasprintf("%u %u 1", getegid(), getegid());
    struct birth birth = { program, arguments, folder, fd, uid_map, gid_map, 0 };

    _Alignas(16) char stack[64 << 10];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int flags = CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWUTS | (is_root ? 0 : CLONE_NEWUSER);
    int pid = clone(become_keeper, stack + sizeof stack,
                    flags | CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD, &birth, pid_fd);
    int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pid < 0)
        return error_set(err, cause, "cannot make %snamespaces for a job: %s",
                         is_root ? "" : "user ", strerror(cause));
    if (birth.failure) {
        waitpid(pid, NULL, 0);
        cleanup_fd(pid_fd);
        return error_set(err, birth.failure, "cannot run %s: %s", program, strerror(birth.failure));
    }
    return pid;
}

int keeper_start(const char *folder, const char *spool, const char *job_mount,
                 struct keeper_process *out, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(err, "cannot make a socket");
    autoclose int socket_fd = ends[0];
    autoclose int keeper_end = ends[1];
    int pid_fd = -1;
    int pid = spawn((char *[]){ "sublet-keeper", (char *)spool, (char *)job_mount, NULL }, folder,
                    keeper_end, &pid_fd, err);
    if (pid < 0)
        return pid;
    *out = (struct keeper_process){ pid, pid_fd, take_fd(&socket_fd) };
    return 0;
}

void keeper_dismiss(struct keeper_process process)
{
    close(process.socket_fd);
    kill(process.pid, SIGKILL);
    waitpid(process.pid, NULL, 0);
    close(process.pid_fd);
}

int keeper_find(int folder_fd, int pid, struct keeper_process *out)
{
    /* If the keeper still listens afterwards, the number was still its own. */
    autoclose int pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    int socket_fd = pid_fd < 0 ? -ESRCH : socket_connect_at(folder_fd, ATTEMPT_SOCKET);
    if (socket_fd < 0)
        return socket_fd;
    *out = (struct keeper_process){ pid, take_fd(&pid_fd), socket_fd };
    return 0;
}

int keeper_probe(const char *what, const char *cache, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_from_errno(err, "cannot make a pipe");
    autoclose int report_fd = ends[0];
    autoclose int pid_fd = -1;
    int pid = spawn((char *[]){ "sublet-keeper", "--probe", (char *)what, (char *)cache, NULL },
                    "/", ends[1], &pid_fd, err);
    close(ends[1]);
    if (pid < 0)
        return pid;
    autofree char *report = NULL;
    fd_read_all(report_fd, sizeof err->message, &report, NULL);
    int status = 0;
    if (waitpid(pid, &status, 0) < 0 || status != 0)
        return error_set(err, ENOTSUP, "%s", report && *report ? report : "the trial crashed");
    return 0;
}
