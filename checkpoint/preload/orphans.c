/* Preloaded into CRIU, so that a job's orphans come back as children of its first process.
 *
 * CRIU has a stand-in fork an orphan into its session and then exit, before it makes the first
 * process a subreaper again. The orphan would pass to PID 1, where the next dump cannot reach it.
 * So the first process, which is CRIU's own child, becomes one as soon as it has its session. */
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pages.h"

static pid_t criu;

__attribute__((constructor)) static void note_criu(void)
{
    criu = getpid();
}

INTERPOSED pid_t setsid(void)
{
    if (getppid() == criu && prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return -1;
    return (pid_t)syscall(SYS_setsid);
}
