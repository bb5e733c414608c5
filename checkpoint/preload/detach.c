/* Preloaded into CRIU, so that a job may do as it likes from the instant in which it resumes.
 *
 * CRIU lets the restored threads go one by one. An early one may kill a later one, or end their
 * whole process. CRIU would then fail to detach from it, and kill the job. */
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pages.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is a reserved name.
INTERPOSED long ptrace(enum __ptrace_request request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    pid_t thread = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *);
    void *data = va_arg(arguments, void *);
    va_end(arguments);

    /* Where libc returns the word that was read, the kernel stores it. */
    long word = 0;
    bool peeks = request >= PTRACE_PEEKTEXT && request <= PTRACE_PEEKUSER;
    long result = syscall(SYS_ptrace, request, thread, address, peeks ? &word : data);
    if (result >= 0 && peeks) {
        errno = 0;
        return word;
    }
    return result < 0 && errno == ESRCH && request == PTRACE_DETACH ? 0 : result;
}
