#include "executor/keeper/belongings.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>

#include "checkpoint/process_stat.h"
#include "common/file.h"
#include "common/job_mount.h"
#include "common/memory.h"

static bool has_processes(pid_t agent)
{
    DIR *processes = opendir("/proc");
    bool found = !processes;
    for (const struct dirent *entry; !found && (entry = readdir(processes)) != NULL;) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        struct process_stat stat;
        found = pid > 1 && pid != agent && process_stat_read(pid, &stat) == 0 && stat.state != 'Z';
    }
    if (processes)
        closedir(processes);
    return found;
}

static bool has_ipc(pid_t agent)
{
    autofree char *path = xasprintf("/proc/%d/ns/ipc", agent);
    autoclose int namespace_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (setns(namespace_fd, CLONE_NEWIPC) < 0)
        return true;
    static const char *const tables[] = { "/proc/sysvipc/shm", "/proc/sysvipc/sem",
                                          "/proc/sysvipc/msg" };
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
        autofree char *table = NULL;
        struct error err;
        if (file_read(AT_FDCWD, tables[i], SIZE_MAX, &table, NULL, &err) == 0 &&
            strchr(table, '\n') != strrchr(table, '\n'))
            return true; /* There is a line below the titles. */
    }
    return false;
}

int find_belongings(const Assignment *assignment, pid_t agent, struct error *err)
{
    autofree char *scratch = xasprintf("%s/" FILES_SCRATCH, assignment->job_mount);
    const char *what = NULL;
    if (has_processes(agent))
        what = "a process";
    else if (!folder_is_empty(scratch))
        what = "files in $TMPDIR";
    else if (!folder_is_empty("/dev/shm") || has_ipc(agent))
        what = "shared memory or semaphores";
    return what ? error_set(err, ENOTSUP, "it has %s on node %s, and only its first node is saved",
                            what, assignment->node)
                : 0;
}
