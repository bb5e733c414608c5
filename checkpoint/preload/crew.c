/* Helpers for a process that CRIU is rebuilding. They cannot be pthreads: glibc would set a signal
 * handler over the job's, and a thread may linger after it has been joined. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pages.h"

enum {
    MOST_HELPERS = 5,
    MOST_HELPERS_IN_JOB = 32,
    STACK_BYTES = 128 << 10
};

/* The numbers after this one stay free for those who restore a job, and there are more of them than
 * helpers can use up between two calls. */
static bool rewind_pids(void)
{
    int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC);
    bool is_done = fd >= 0 && write(fd, "1", 1) == 1;
    close(fd);
    return is_done;
}

/* It ends without a signal, so CRIU does not hear of it. */
static pid_t hire(crew_work *work, void *context, char *stack)
{
    pid_t pid = -1;
    if (++preload_ledger->helpers <= MOST_HELPERS_IN_JOB && rewind_pids())
        pid = clone(work, stack + STACK_BYTES, CLONE_VM | CLONE_FILES, context);
    if (pid < 0)
        preload_ledger->helpers--;
    return pid;
}

bool crew_run(crew_work *work, void *context, size_t wanted_helpers)
{
    size_t wanted = wanted_helpers < MOST_HELPERS ? wanted_helpers : MOST_HELPERS, hired = 0;
    char *stacks = mmap(NULL, wanted * STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    pid_t pids[MOST_HELPERS];
    while (stacks != MAP_FAILED && hired < wanted &&
           (pids[hired] = hire(work, context, stacks + hired * STACK_BYTES)) > 0)
        hired++;
    bool all_succeeded = work(context) == 0;
    for (size_t i = 0; i < hired; i++) {
        int status = -1;
        /* A helper may overwrite errno, so that cannot tell an interruption. */
        while (waitpid(pids[i], &status, __WCLONE) < 0 && kill(pids[i], 0) == 0)
            continue;
        all_succeeded &= status == 0;
        preload_ledger->helpers--;
    }
    if (stacks != MAP_FAILED)
        munmap(stacks, wanted * STACK_BYTES);
    return all_succeeded;
}
