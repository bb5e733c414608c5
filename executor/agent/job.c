#include "executor/agent/job.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/job_mount.h"
#include "common/message.h"

const char *job_mount(void)
{
    static const char *mount;
    if (!mount)
        mount = xstrdup(getenv(JOB_MOUNT_VARIABLE) ?: "");
    return mount;
}

Lodging *job_read_lodging(struct error *err)
{
    autofree char *path = xasprintf("%s/" FILES_LODGING, job_mount());
    return message_load(AT_FDCWD, path, &lodging__descriptor, err);
}

void job_end(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(wait_status));
        prctl(PR_SET_DUMPABLE, 0); /* Nobody wants the agent's core. */
        kill(getpid(), WTERMSIG(wait_status));
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    }
    _exit(WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 1);
}

void unblock_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
