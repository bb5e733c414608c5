#include "checkpoint/process/pid_list.h"

#include <dirent.h>

#include "common/memory.h"

static void append(int **pids, size_t *count, const char *text)
{
    int pid = (int)strtol(text, NULL, 10);
    if (pid <= 0)
        return;
    *pids = xreallocarray(*pids, *count + 2, sizeof **pids);
    (*pids)[(*count)++] = pid;
    (*pids)[*count] = 0;
}

int *pids_in_cgroup(const char *cgroup, struct error *err)
{
    autofree char *path = xasprintf("%s/cgroup.procs", cgroup);
    autofclose FILE *lines = fopen(path, "re");
    if (!lines) {
        error_from_errno(err, "cannot read %s", path);
        return NULL;
    }
    int *pids = xcalloc(1, sizeof *pids);
    size_t count = 0;
    for (char line[32]; fgets(line, sizeof line, lines);)
        append(&pids, &count, line);
    return pids;
}

int *pids_of_threads(int pid, struct error *err)
{
    autofree char *path = xasprintf("/proc/%d/task", pid);
    DIR *entries = opendir(path);
    if (!entries) {
        error_from_errno(err, "cannot list the threads of process %d", pid);
        return NULL;
    }
    int *pids = xcalloc(1, sizeof *pids);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;)
        append(&pids, &count, entry->d_name);
    closedir(entries);
    return pids;
}
