/* The thread is waiting for CRIU in a system call, with signals blocked. It is held at the entry to
 * that call, which is swapped for another and then made again. */
#include "checkpoint/process/puppet.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "common/memory.h"

#ifdef __x86_64__

enum {
    RED_ZONE_BYTES = 128,
    STACK_ALIGNMENT = 16,
    SYSCALL_INSTRUCTION_BYTES = 2,
};

struct puppet {
    int tid;
    int failure;
    struct user_regs_struct waiting;
    size_t bytes_put;
};

/* Lets a stopped tracee go on to its next entry to, or exit from, a system call. */
static bool step(int tid, struct user_regs_struct *registers)
{
    int status = 0;
    if (ptrace(PTRACE_SYSCALL, tid, 0, 0) < 0 || waitpid(tid, &status, __WALL) < 0)
        return false;
    errno = EINTR;
    return WIFSTOPPED(status) && WSTOPSIG(status) == (SIGTRAP | 0x80) &&
           ptrace(PTRACE_GETREGS, tid, 0, registers) == 0;
}

struct puppet *puppet_take(int tid)
{
    struct puppet *puppet = xcalloc(1, sizeof *puppet);
    puppet->tid = tid;
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL) < 0 ||
        ptrace(PTRACE_INTERRUPT, tid, 0, 0) < 0 || waitpid(tid, NULL, __WALL) < 0 ||
        !step(tid, &puppet->waiting))
        puppet->failure = errno;
    return puppet;
}

uint64_t puppet_put(struct puppet *puppet, const void *data, size_t size)
{
    puppet->bytes_put += size + STACK_ALIGNMENT - size % STACK_ALIGNMENT;
    uint64_t address = puppet->waiting.rsp - RED_ZONE_BYTES - puppet->bytes_put;
    struct iovec here = { (void *)data, size };
    struct iovec there = { (void *)address, size }; // NOLINT(performance-no-int-to-ptr)
    if (!puppet->failure && process_vm_writev(puppet->tid, &here, 1, &there, 1, 0) < 0)
        puppet->failure = errno;
    return address;
}

long puppet_call(struct puppet *puppet, long number, const uint64_t arguments[6])
{
    struct user_regs_struct call = puppet->waiting;
    call.orig_rax = (uint64_t)number;
    call.rdi = arguments[0];
    call.rsi = arguments[1];
    call.rdx = arguments[2];
    call.r10 = arguments[3];
    call.r8 = arguments[4];
    call.r9 = arguments[5];
    struct user_regs_struct again = puppet->waiting;
    again.rax = again.orig_rax;
    again.rip -= SYSCALL_INSTRUCTION_BYTES;
    int tid = puppet->tid;
    if (!puppet->failure &&
        (ptrace(PTRACE_SETREGS, tid, 0, &call) < 0 || !step(tid, &call) ||
         ptrace(PTRACE_SETREGS, tid, 0, &again) < 0 || !step(tid, &puppet->waiting)))
        puppet->failure = errno;
    puppet->bytes_put = 0;
    return puppet->failure ? -puppet->failure : (long)call.rax;
}

int puppet_release(struct puppet *puppet)
{
    autofree struct puppet *taken = puppet;
    return taken->failure ?: ptrace(PTRACE_DETACH, taken->tid, 0, 0) < 0 ? errno : 0;
}

#else

struct puppet *puppet_take(int tid)
{
    return xcalloc(1, 1);
}

uint64_t puppet_put(struct puppet *puppet, const void *data, size_t size)
{
    return 0;
}

long puppet_call(struct puppet *puppet, long number, const uint64_t arguments[6])
{
    return -ENOTSUP;
}

int puppet_release(struct puppet *puppet)
{
    free(puppet);
    return 0;
}

#endif
