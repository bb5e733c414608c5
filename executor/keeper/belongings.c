#include "executor/keeper/belongings.h"

#include <fcntl.h>
#include <string.h>

#include "checkpoint/examine/system_v.h"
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

bool has_belongings(const Assignment *assignment, pid_t agent)
{
    autofree char *processes = xasprintf("%s/cgroup.procs", assignment->job_cgroup->tree);
    autofree char *scratch = xasprintf("%s/" FILES_SCRATCH, assignment->job_mount);
    return has_second_line(processes) || !folder_is_empty(scratch) ||
           !folder_is_empty("/dev/shm") || system_v_is_in_use(agent, "shm") ||
           system_v_is_in_use(agent, "sem") || system_v_is_in_use(agent, "msg");
}
