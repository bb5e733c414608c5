#include "checkpoint/binding/stale_cpus.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "checkpoint/process/mappings.h"
#include "checkpoint/process/process_variables.h"
#include "checkpoint/process/puppet.h"
#include "common/message.h"

static bool is_told_to_pin(int pid)
{
    static const char *const settings[] = { "OMP_PROC_BIND=", "OMP_PLACES=", "GOMP_CPU_AFFINITY=",
                                            "KMP_AFFINITY=", NULL };
    static const char *const refusals[] = { "OMP_PROC_BIND=f", "OMP_PROC_BIND=F",
                                            "KMP_AFFINITY=none", "KMP_AFFINITY=disabled", NULL };
    return process_has_variable(pid, settings, refusals);
}

CpuMemory *stale_cpus_find(int pid)
{
    /* Python's wheels bring copies with names such as libgomp-a34b3233.so.1. */
    static const char *const openmp[] = { "libgomp", "libomp", "libiomp", "libnvomp", NULL };
    static const char *const hwloc[] = { "libhwloc", NULL };
    static const char *const libc[] = { "libc.so", "libc-2.", NULL };
    CpuMemory memory = CPU_MEMORY__INIT;
    bool has_openmp = false, has_hwloc = false;
    autofclose FILE *mappings = mappings_open(pid);
    for (struct mapping mapping; mappings_next(mappings, &mapping);) {
        has_openmp |= starts_with_any(mapping.name, openmp);
        has_hwloc |= starts_with_any(mapping.name, hwloc);
        if (mapping.is_code && starts_with_any(mapping.name, libc)) {
            memory.libc_start = memory.libc_start ?: mapping.start;
            memory.libc_end = mapping.end;
        }
    }
    memory.pins_threads = has_openmp && is_told_to_pin(pid);
    return (has_openmp || has_hwloc) && memory.libc_end ? message_copy(&memory) : NULL;
}

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define JUMP(test, value, if_so, if_not)                                                           \
    BPF_JUMP(BPF_JMP | (test) | BPF_K, (uint32_t)(value), if_so, if_not)

/* A filter passes on to other programs, but their C library lies at another random address. */
int stale_cpus_disarm(int pid, const CpuMemory *memory, struct error *err)
{
    enum {
        CALLER_LOW = offsetof(struct seccomp_data, instruction_pointer),
        CALLER_HIGH = CALLER_LOW + sizeof(uint32_t),
    };
    const struct sock_filter filter[] = {
        LOAD(offsetof(struct seccomp_data, arch)),
        JUMP(BPF_JEQ, AUDIT_ARCH_X86_64, 0, 13),
        LOAD(offsetof(struct seccomp_data, nr)),
        JUMP(BPF_JEQ, SYS_sched_setaffinity, 0, 11),

        LOAD(CALLER_HIGH),
        JUMP(BPF_JGT, memory->libc_start >> 32, 3, 0),
        JUMP(BPF_JEQ, memory->libc_start >> 32, 0, 8),
        LOAD(CALLER_LOW),
        JUMP(BPF_JGE, memory->libc_start, 0, 6),

        LOAD(CALLER_HIGH),
        JUMP(BPF_JGT, memory->libc_end >> 32, 4, 0),
        JUMP(BPF_JEQ, memory->libc_end >> 32, 0, 2),
        LOAD(CALLER_LOW),
        JUMP(BPF_JGE, memory->libc_end, 1, 0),

        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO), /* With the number 0, which is success. */
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct puppet *puppet = puppet_take(pid);
    struct {
        uint64_t length, address;
    } program = { ARRAY_LENGTH(filter), puppet_put(puppet, filter, sizeof filter) };
    long result = PUPPET_CALL(puppet, SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                              SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
                                  SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                              puppet_put(puppet, &program, sizeof program));
    errno = puppet_release(puppet) ?: (int)-result;
    return errno ? error_from_errno(err, "cannot keep process %d off its old CPUs", pid) : 0;
}
