#include "checkpoint/process/process_stat.h"

#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/memory.h"

int process_stat_read(int pid, struct process_stat *out)
{
    autofree char *path = xasprintf("/proc/%d/stat", pid);
    autofree char *line = NULL;
    struct error err;
    if (file_read(AT_FDCWD, path, 1 << 16, &line, NULL, &err) < 0)
        return -err.code;
    const char *name_end = strrchr(line, ')'); /* The name itself may hold anything. */
    if (!name_end || strlen(name_end) < strlen(") S 1"))
        return -ESRCH;
    *out = (struct process_stat){ name_end[2], (int)strtol(name_end + 4, NULL, 10) };
    return 0;
}
