#include "checkpoint/record_locks.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "common/message.h"

#ifdef __x86_64__

enum {
    CAN_RETAKE = true,
    RED_ZONE_BYTES = 128,
    SYSCALL_INSTRUCTION_BYTES = 2,
};

/* Lets a stopped tracee go on to its next entry to, or exit from, a system call. */
static bool step(int pid, struct user_regs_struct *registers)
{
    int status = 0;
    if (ptrace(PTRACE_SYSCALL, pid, 0, 0) < 0 || waitpid(pid, &status, __WALL) < 0)
        return false;
    errno = EINTR;
    return WIFSTOPPED(status) && WSTOPSIG(status) == (SIGTRAP | 0x80) &&
           ptrace(PTRACE_GETREGS, pid, 0, registers) == 0;
}

/* Only the process itself can take such a lock. It is waiting for CRIU in a system call, with
 * signals blocked; that call is swapped for fcntl() once, and then made again. Sets errno. */
static bool lock_as(int pid, int fd, struct flock *lock)
{
    struct user_regs_struct waiting;
    if (ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL) < 0 ||
        ptrace(PTRACE_INTERRUPT, pid, 0, 0) < 0 || waitpid(pid, NULL, __WALL) < 0 ||
        !step(pid, &waiting))
        return false;
    struct user_regs_struct call = waiting;
    call.orig_rax = SYS_fcntl;
    call.rdi = (unsigned)fd;
    call.rsi = F_SETLK;
    call.rdx = waiting.rsp - RED_ZONE_BYTES - sizeof *lock;
    struct iovec here = { lock, sizeof *lock };
    struct iovec there = { (void *)call.rdx, sizeof *lock }; // NOLINT(performance-no-int-to-ptr)
    waiting.rax = waiting.orig_rax;
    waiting.rip -= SYSCALL_INSTRUCTION_BYTES;
    if (process_vm_writev(pid, &here, 1, &there, 1, 0) < 0 ||
        ptrace(PTRACE_SETREGS, pid, 0, &call) < 0 || !step(pid, &call) ||
        ptrace(PTRACE_SETREGS, pid, 0, &waiting) < 0 || ptrace(PTRACE_DETACH, pid, 0, 0) < 0)
        return false;
    errno = -(int)call.rax;
    return call.rax == 0;
}

#else

enum {
    CAN_RETAKE = false
};

static bool lock_as(int pid, int fd, struct flock *lock)
{
    errno = ENOTSUP;
    return false;
}

#endif

int record_locks_note(Manifest *manifest, const struct held_file *file, struct error *err)
{
    /* Such as "lock: 1: POSIX  ADVISORY  WRITE 1234 00:2f:17 128 EOF". */
    for (const char *line = file->info; (line = strstr(line, ": POSIX ")) != NULL; line++) {
        char type[8];
        char first[24];
        char last[24];
        if (!CAN_RETAKE ||
            sscanf(line, ": POSIX %*s %7s %*s %*s %23s %23s", type, first, last) != 3)
            return error_set(err, EAGAIN, "it holds a lock on %s", file->path);
        RecordLock lock = RECORD_LOCK__INIT;
        lock.pid = file->pid;
        lock.fd = file->fd;
        lock.is_exclusive = strcmp(type, "WRITE") == 0;
        lock.start = strtoll(first, NULL, 10);
        lock.length = strcmp(last, "EOF") == 0 ? 0 : strtoll(last, NULL, 10) - lock.start + 1;
        manifest->locks =
            xreallocarray(manifest->locks, manifest->n_locks + 1, sizeof(RecordLock *));
        manifest->locks[manifest->n_locks++] = message_copy(&lock);
    }
    return 0;
}

int record_locks_retake(const Manifest *manifest, struct error *err)
{
    for (size_t i = 0; i < manifest->n_locks; i++) {
        const RecordLock *lock = manifest->locks[i];
        struct flock range = { .l_type = lock->is_exclusive ? F_WRLCK : F_RDLCK,
                               .l_whence = SEEK_SET,
                               .l_start = lock->start,
                               .l_len = lock->length };
        if (!lock_as(lock->pid, lock->fd, &range))
            return error_from_errno(err, "cannot give process %d its lock back", lock->pid);
    }
    return 0;
}
