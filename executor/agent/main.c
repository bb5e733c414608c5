/* The root of a job's tree of processes. It runs as the job's user, and is not trusted. */
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/memory.h"
#include "executor/agent/agent.h"
#include "executor/agent/login.h"

static _Noreturn void give_up(const struct error *err)
{
    dprintf(AGENT_START_FD, "%s", err->message);
    _exit(1);
}

static void explain_exec_failure(const char *script)
{
    int cause = errno;
    char line[256] = "";
    autofclose FILE *file = fopen(script, "re");
    if (file && fgets(line, sizeof line, file))
        line[strcspn(line, "\n")] = '\0';
    dprintf(STDERR_FILENO, "sublet: error: cannot run the script with \"%s\": %s\n", line,
            strerror(cause));
}

static _Noreturn void become_script(char **arguments)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    setenv("SLURM_TASK_PID", xasprintf("%d", getpid()), 1);
    if (write(AGENT_START_FD, "", 1) == 1)
        execv(arguments[0], arguments);
    explain_exec_failure(arguments[0]);
    _exit(127);
}

static _Noreturn void end_like(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        prctl(PR_SET_DUMPABLE, 0); /* Its core would overwrite the script's. */
        kill(getpid(), WTERMSIG(status));
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

static _Noreturn void tend(pid_t script)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, AGENT_RELAY_SIGNAL);
    for (;;) {
        siginfo_t info;
        if (sigwaitinfo(&awaited, &info) == AGENT_RELAY_SIGNAL && info.si_code == SI_QUEUE)
            kill(script, info.si_value.sival_int);
        int status = 0;
        for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
            if (child == script)
                end_like(status);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3 || fcntl(AGENT_START_FD, F_SETFD, FD_CLOEXEC) < 0) {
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
    if (*argv[1] && login_environment_add(argv[1], &err) < 0)
        give_up(&err);
    pid_t script = fork();
    if (script == 0)
        become_script(argv + 2);
    if (script < 0) {
        error_from_errno(&err, "cannot start the script");
        give_up(&err);
    }
    close(AGENT_START_FD);
    tend(script);
}
