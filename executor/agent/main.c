/* The root of a job's tree of processes on one node. It runs as the job's user, and is not trusted.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/job_environment.h"
#include "common/job_mount.h"
#include "executor/agent/agent.h"
#include "executor/agent/callers.h"
#include "executor/agent/head.h"
#include "executor/agent/job.h"
#include "executor/agent/login.h"

static pid_t script; /* 0 if there is none. */
static bool is_stopping;

static void explain_exec_failure(const char *path)
{
    int cause = errno;
    char line[256] = "";
    autofclose FILE *file = fopen(path, "re");
    if (file && fgets(line, sizeof line, file))
        line[strcspn(line, "\n")] = '\0';
    dprintf(STDERR_FILENO, "sublet: error: cannot run the script with \"%s\": %s\n", line,
            strerror(cause));
}

static bool announce_start(void)
{
    return write(AGENT_START_FD, "", 1) == 1;
}

static _Noreturn void become_script(char **arguments, int work_dir_fd)
{
    unblock_signals();
    setpgid(0, 0);
    environment_set_number("SLURM_TASK_PID", (uint64_t)getpid());
    if (fchdir(work_dir_fd) == 0 && announce_start())
        execv(arguments[0], arguments);
    explain_exec_failure(arguments[0]);
    _exit(127);
}

/* CRIU binds the socket again by its name, which is short only if it is relative. So the agent
 * stays in its folder. */
static int listen_in_job_mount(struct error *err)
{
    autofree char *folder = xasprintf("%s/" FILES_RUN, job_mount());
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = RUN_AGENT_SOCKET };
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || chdir(folder) < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return error_from_errno(err, "cannot listen in %s", folder);
    return take_fd(&fd);
}

static void reap_children(void)
{
    static int script_status = -1;
    int status = 0;
    struct rusage usage;
    pid_t child;
    while ((child = wait4(-1, &status, WNOHANG, &usage)) > 0) {
        if (child == script && script_status < 0)
            script_status = status;
        else
            callers_reap(child, status, &usage);
    }
    if (script_status >= 0 && (!is_stopping || child < 0))
        job_end(script_status);
}

static void take_signal(const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (number == AGENT_SIGNAL_SCRIPT && script) {
        kill(script, info->ssi_int);
    } else if (number == AGENT_SIGNAL_STEPS) {
        callers_signal_steps(info->ssi_int);
    } else if (number == AGENT_SIGNAL_STOP) {
        is_stopping = true;
        if (!script)
            callers_wind_up();
    }
}

static void on_signals(evutil_socket_t fd, short events, void *unused)
{
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;)
        if (info.ssi_code == SI_QUEUE)
            take_signal(&info);
    reap_children();
}

/* Returns the listening socket. */
static int begin(char **arguments, bool *awaits_holder, struct error *err)
{
    const char *shell = arguments[0];
    if (*shell && login_environment_add(shell, err) < 0)
        return -err->code;
    autoclose int work_dir_fd = open(".", O_PATH | O_CLOEXEC);
    int listening_fd = listen_in_job_mount(err);
    if (listening_fd < 0)
        return listening_fd;
    if (!arguments[1]) {
        automessage Lodging *lodging = job_read_lodging(err);
        if (!lodging)
            return -err->code;
        *awaits_holder = lodging->share == 0;
        announce_start();
        return listening_fd;
    }
    script = fork();
    if (script == 0)
        become_script(arguments + 1, work_dir_fd);
    return script < 0 ? error_from_errno(err, "cannot start the script") : listening_fd;
}

int main(int argc, char **argv)
{
    if (argc < 2 || fcntl(AGENT_START_FD, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("sublet-agent: only a job's keeper runs this\n", stderr);
        return 2;
    }
    /* Signals meant for the whole job must not take the script's exit status with them. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* Daemonised children stay in the tree, and so in its checkpoint. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct error err;
    bool awaits_holder = false;
    int listening_fd = begin(argv + 1, &awaits_holder, &err);
    if (listening_fd < 0) {
        dprintf(AGENT_START_FD, "%s", err.message);
        return 1;
    }
    close(AGENT_START_FD);

    /* Each task costs several descriptors, and sets its own limits again. */
    allow_many_files();
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK);
    struct event_base *loop = event_base_new_with_config(config);
    int signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    event_add(event_new(loop, signal_fd, EV_READ | EV_PERSIST, on_signals, NULL), NULL);
    callers_serve(loop, listening_fd, script);
    if (awaits_holder)
        head_await_holder(loop);
    event_base_dispatch(loop);
    return 1;
}
