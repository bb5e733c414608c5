#include "executor/keeper/belongings.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>

#include "common/file.h"
#include "common/job_mount.h"
#include "common/memory.h"

static bool has_second_line(const char *path)
{
    autofree char *text = NULL;
    struct error err;
    return file_read(AT_FDCWD, path, SIZE_MAX, &text, NULL, &err) == 0 &&
           strchr(text, '\n') != strrchr(text, '\n');
}

static bool has_ipc(pid_t agent)
{
    autofree char *path = xasprintf("/proc/%d/ns/ipc", agent);
    autoclose int namespace_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (setns(namespace_fd, CLONE_NEWIPC) < 0)
        return true;
    static const char *const tables[] = { "/proc/sysvipc/shm", "/proc/sysvipc/sem",
                                          "/proc/sysvipc/msg" };
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
        if (has_second_line(tables[i])) /* The first has titles. */
            return true;
    return false;
}

bool has_belongings(const Assignment *assignment, pid_t agent)
{
    autofree char *processes = xasprintf("%s/cgroup.procs", assignment->job_cgroup->tree);
    autofree char *scratch = xasprintf("%s/" FILES_SCRATCH, assignment->job_mount);
    return has_second_line(processes) || !folder_is_empty(scratch) ||
           !folder_is_empty("/dev/shm") || has_ipc(agent);
}
