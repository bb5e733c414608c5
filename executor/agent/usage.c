#include "executor/agent/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/message.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_FIRST_TIME = 14, /* Its own two, and then those of the children that it has waited for. */
    STAT_LAST_TIME = 17,
    STAT_VIRTUAL_BYTES = 23,
    STAT_RESIDENT_PAGES = 24,
};

struct member {
    pid_t pid, parent;
    uint64_t ticks, virtual_bytes, resident_pages;
};

struct census {
    struct member *members; /* By pid. */
    size_t count;
};

/* Returns NULL if the process has gone. The caller frees it. */
static char *read_about(pid_t pid, const char *name)
{
    autofree char *path = xasprintf("/proc/%d/%s", pid, name);
    char *text = NULL;
    struct error ignored;
    return file_read(AT_FDCWD, path, 1 << 20, &text, NULL, &ignored) < 0 ? NULL : text;
}

static bool read_member(pid_t pid, struct member *out)
{
    autofree char *line = read_about(pid, "stat");
    char *next = line ? strrchr(line, ')') : NULL; /* The name itself may hold anything. */
    if (!next || strlen(next) < strlen(") S "))
        return false;
    next += strlen(") S");
    uint64_t fields[STAT_RESIDENT_PAGES + 1] = { 0 };
    for (int i = STAT_PARENT; i <= STAT_RESIDENT_PAGES; i++)
        fields[i] = strtoull(next, &next, 10);
    *out = (struct member){ .pid = pid,
                            .parent = (pid_t)fields[STAT_PARENT],
                            .virtual_bytes = fields[STAT_VIRTUAL_BYTES],
                            .resident_pages = fields[STAT_RESIDENT_PAGES] };
    for (int i = STAT_FIRST_TIME; i <= STAT_LAST_TIME; i++)
        out->ticks += fields[i];
    return true;
}

static int compare_pids(const void *a, const void *b)
{
    return ((const struct member *)a)->pid - ((const struct member *)b)->pid;
}

struct census *census_take(void)
{
    struct census *census = xcalloc(1, sizeof *census);
    DIR *processes = opendir("/proc");
    if (!processes)
        return census;
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        struct member member;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || !read_member(pid, &member))
            continue;
        census->members = xreallocarray(census->members, census->count + 1, sizeof member);
        census->members[census->count++] = member;
    }
    closedir(processes);
    if (census->count)
        qsort(census->members, census->count, sizeof *census->members, compare_pids);
    return census;
}

void census_free(struct census *census)
{
    free(census->members);
    free(census);
}

/* The walk is bounded, since a pid that was used again during the census could close a circle. */
static bool is_beneath(const struct census *census, const struct member *member, pid_t root)
{
    for (size_t depth = 0; member && member->pid != root && depth < census->count; depth++)
        member = bsearch(&(struct member){ .pid = member->parent }, census->members, census->count,
                         sizeof *member, compare_pids);
    return member && member->pid == root;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static void count_member(const struct member *member, TaskUsage *usage)
{
    autofree char *status = read_about(member->pid, "status");
    autofree char *traffic = read_about(member->pid, "io");
    usage->cpu_ms += member->ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    usage->resident_bytes += member->resident_pages * (uint64_t)sysconf(_SC_PAGESIZE);
    usage->virtual_bytes += member->virtual_bytes;
    usage->read_bytes += number_after(traffic, "\nread_bytes:");
    usage->written_bytes += number_after(traffic, "\nwrite_bytes:");
    uint64_t peak = number_after(status, "\nVmHWM:") << 10;
    peak = peak > usage->resident_bytes ? peak : usage->resident_bytes;
    usage->peak_bytes = peak > usage->peak_bytes ? peak : usage->peak_bytes;
}

TaskUsage *census_report(const struct census *census, pid_t root, Survey *survey)
{
    TaskUsage usage = TASK_USAGE__INIT;
    for (size_t i = 0; i < census->count; i++)
        if (is_beneath(census, &census->members[i], root))
            count_member(&census->members[i], &usage);
    survey->tasks = xreallocarray(survey->tasks, survey->n_tasks + 1, sizeof(TaskUsage *));
    survey->tasks[survey->n_tasks] = message_copy(&usage);
    return survey->tasks[survey->n_tasks++];
}
