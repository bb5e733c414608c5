#include "checkpoint/examine/system_v.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/file.h"
#include "common/memory.h"

bool system_v_is_in_use(int pid, const char *kind)
{
    autofree char *namespace = xasprintf("/proc/%d/ns/ipc", pid);
    autofree char *path = xasprintf("/proc/sysvipc/%s", kind);
    autoclose int own_fd = open("/proc/self/ns/ipc", O_RDONLY | O_CLOEXEC);
    autoclose int job_fd = open(namespace, O_RDONLY | O_CLOEXEC);
    if (own_fd < 0 || setns(job_fd, CLONE_NEWIPC) < 0)
        return true;
    autofree char *table = NULL;
    struct error err;
    /* The first line has titles. */
    bool has_rows = file_read(AT_FDCWD, path, SIZE_MAX, &table, NULL, &err) == 0 &&
                    strchr(table, '\n') != strrchr(table, '\n');
    return setns(own_fd, CLONE_NEWIPC) < 0 || has_rows;
}

/* The root has never had a list of such debts, so it differs only from a process that has one. */
int refuse_semaphore_undo(int pid, int root_pid, struct error *err)
{
    if (syscall(SYS_kcmp, pid, root_pid, KCMP_SYSVSEM, 0, 0) > 0 &&
        system_v_is_in_use(root_pid, "sem"))
        return error_set(err, EAGAIN, "it has System V semaphores, and may hold one with SEM_UNDO");
    return 0;
}
