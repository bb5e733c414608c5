#include "executor/node/cgroups.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libcgroup.h>
#include <sys/sysinfo.h>

#include "common/file.h"
#include "common/log.h"
#include "common/message.h"
#include "executor/cgroup_files.h"
#include "executor/node/cgroup_bases.h"
#include "executor/node/cgroup_fence.h"
#include "executor/node/cgroup_tasks.h"

#define DUMPS "dumps"
#define SPARE "spare"

enum {
    DUMP_MEMORY_MIB = 1024
};

struct cgroups {
    struct base bases[ROLE_COUNT];
    bool limits_swap;
    uint64_t task_capacity;
};

static char *job_name(const AttemptId *id)
{
    return xasprintf("job-%u.%u", id->job, id->attempt);
}

/* `settings` are pairs of name and value, ending with NULL, and are written in that order. */
static int apply(const struct cgroups *cgroups, enum role role, const char *child,
                 const char *const *settings, struct error *err)
{
    autofree char *name = g_build_filename(cgroups->bases[role].name, child, NULL);
    struct cgroup *group = cgroup_new_cgroup(name);
    struct cgroup_controller *controller =
        cgroup_add_controller(group, cgroups->bases[role].controller);
    /* libcgroup reports failures only for values that were set after they were added. */
    for (const char *const *pair = settings; *pair; pair += 2) {
        cgroup_add_value_string(controller, pair[0], "");
        cgroup_set_value_string(controller, pair[0], pair[1]);
    }
    int result = cgroup_modify_cgroup(group);
    cgroup_free(&group);
    if (result != 0)
        return error_set(err, EIO, "cannot set %s of the cgroup %s: %s", settings[0], name,
                         cgroup_strerror(result));
    return 0;
}

/* A job may not escape its limit into swap. On v1 that takes a second limit, which comes last when
 * both are lowered. */
static int limit_memory(const struct cgroups *cgroups, const char *child, uint64_t mib,
                        struct error *err)
{
    if (!cgroups->bases[MEMORY].path)
        return 0;
    autofree char *bytes = xasprintf("%" PRIu64, mib << 20);
    const char *v1[] = { "memory.limit_in_bytes", bytes, "memory.memsw.limit_in_bytes", bytes,
                         NULL };
    const char *v2[] = { "memory.max", bytes, "memory.swap.max", "0", NULL };
    const char **settings = cgroups->bases[MEMORY].is_v1 ? v1 : v2;
    if (!cgroups->limits_swap) {
        /* This keeps a v1 cgroup that is at its limit from swapping. v2 has nothing like it. */
        v1[2] = "memory.swappiness";
        v1[3] = "0";
        v2[2] = NULL;
    }
    return apply(cgroups, MEMORY, child, settings, err);
}

/* A folder in the devices controller is made only for a fence. */
static bool is_in_every_job(const struct cgroups *cgroups, enum role role)
{
    return role != DEVICES && has_own_folders(cgroups->bases, role);
}

void cgroups_make_spare(const struct cgroups *cgroups)
{
    for (enum role role = TREE; cgroups && role < ROLE_COUNT; role++) {
        if (!is_in_every_job(cgroups, role) || !cgroups->bases[role].is_v1)
            continue;
        autofree char *spare = path_of(&cgroups->bases[role], SPARE, NULL);
        struct error ignored;
        make_cgroup(spare, &ignored);
    }
}

/* libcgroup would also switch controllers on in every ancestor, and those are not ours to change.
 */
static int make_child(const struct cgroups *cgroups, const char *child, struct error *err)
{
    for (enum role role = TREE; role < ROLE_COUNT; role++) {
        if (!is_in_every_job(cgroups, role))
            continue;
        autofree char *path = path_of(&cgroups->bases[role], child, NULL);
        autofree char *spare = path_of(&cgroups->bases[role], SPARE, NULL);
        if ((!cgroups->bases[role].is_v1 || rename(spare, path) < 0) && make_cgroup(path, err) < 0)
            return -err->code;
    }
    return 0;
}

static int bound_dumps(struct cgroups *cgroups, struct error *err)
{
    const struct base *memory = &cgroups->bases[MEMORY];
    if (make_child(cgroups, DUMPS, err) < 0)
        return -err->code;
    if (!memory->path)
        return 0;
    autofree char *swap =
        path_of(memory, DUMPS, memory->is_v1 ? "memory.memsw.limit_in_bytes" : "memory.swap.max");
    cgroups->limits_swap = access(swap, F_OK) == 0;
    autofree char *bytes = xasprintf("%dM", DUMP_MEMORY_MIB);
    const char *settings[] = { memory->is_v1 ? "memory.limit_in_bytes" : "memory.high", bytes,
                               NULL };
    return apply(cgroups, MEMORY, DUMPS, settings, err);
}

struct cgroups *cgroups_open(const struct spool *spool, const char *node, GPtrArray *shortcomings)
{
    autofree struct cgroups *cgroups = xcalloc(1, sizeof *cgroups);
    bases_open(cgroups->bases, spool, node, shortcomings);
    if (!cgroups->bases[TREE].path)
        return NULL;
    struct error err;
    if (bound_dumps(cgroups, &err) < 0)
        g_ptr_array_add(shortcomings,
                        xasprintf("dumps may use any amount of memory: %s", err.message));
    const struct base *memory = &cgroups->bases[MEMORY];
    struct sysinfo host;
    if (memory->path && !memory->is_v1 && !cgroups->limits_swap && sysinfo(&host) == 0 &&
        host.totalswap > 0)
        g_ptr_array_add(shortcomings, xstrdup("jobs can outgrow their memory into swap, which this "
                                              "kernel does not count for cgroups"));
    if (cgroups->bases[PIDS].path)
        cgroups->task_capacity = tasks_find_capacity(cgroups->bases[PIDS].path);
    return take_pointer(&cgroups);
}

static CgroupPaths *paths_of(const struct cgroups *cgroups, const char *child)
{
    if (!cgroups)
        return NULL;
    CgroupPaths *paths = xcalloc(1, sizeof *paths);
    cgroup_paths__init(paths);
    paths->tree = path_of(&cgroups->bases[TREE], child, NULL);
    paths->v1_folders = xcalloc(ROLE_COUNT, sizeof(char *));
    for (enum role role = MEMORY; role < ROLE_COUNT; role++) {
        if (!has_own_folders(cgroups->bases, role))
            continue;
        autofree char *folder = path_of(&cgroups->bases[role], child, NULL);
        if (role != DEVICES || access(folder, F_OK) == 0)
            paths->v1_folders[paths->n_v1_folders++] = take_pointer(&folder);
    }
    const struct base *memory = &cgroups->bases[MEMORY];
    if (memory->path) {
        paths->oom_file =
            path_of(memory, child, memory->is_v1 ? "memory.oom_control" : "memory.events");
        paths->memory_folder = path_of(memory, child, NULL);
        paths->memory_stat_file = path_of(memory, child, "memory.stat");
    }
    return paths;
}

CgroupPaths *cgroups_job_paths(const struct cgroups *cgroups, const AttemptId *id)
{
    autofree char *child = job_name(id);
    return paths_of(cgroups, child);
}

CgroupPaths *cgroups_dump_paths(const struct cgroups *cgroups)
{
    return paths_of(cgroups, DUMPS);
}

int cgroups_add_job(const struct cgroups *cgroups, const AttemptId *id, const char *cpus,
                    uint64_t memory_mib, struct error *err)
{
    if (!cgroups)
        return 0;
    autofree char *child = job_name(id);
    if (make_child(cgroups, child, err) < 0 || limit_memory(cgroups, child, memory_mib, err) < 0)
        return -err->code;
    return cgroups_move_job(cgroups, id, cpus, err);
}

int cgroups_limit_tasks(const struct cgroups *cgroups, const AttemptId *id,
                        const JobContext *context, unsigned cpus, unsigned node_cpus,
                        struct error *err)
{
    if (!cgroups || !cgroups->bases[PIDS].path)
        return 0;
    autofree char *child = job_name(id);
    autofree char *limit =
        xasprintf("%" PRIu64, tasks_limit_of_job(cgroups->task_capacity, context, cpus, node_cpus));
    return apply(cgroups, PIDS, child, (const char *[]){ "pids.max", limit, NULL }, err);
}

bool cgroups_limit_memory(const struct cgroups *cgroups)
{
    return cgroups && cgroups->bases[MEMORY].path;
}

uint64_t cgroups_memory_capacity(const struct cgroups *cgroups)
{
    if (!cgroups_limit_memory(cgroups))
        return UINT64_MAX;
    const struct base *base = &cgroups->bases[MEMORY];
    return cgroup_tightest_limit(base->path, base->is_v1 ? "memory.limit_in_bytes" : "memory.max");
}

bool cgroups_can_fence(const struct cgroups *cgroups)
{
    return cgroups && cgroups->bases[DEVICES].path;
}

int cgroups_fence_job(const struct cgroups *cgroups, const AttemptId *id, const GArray *forbidden,
                      struct error *err)
{
    if (forbidden->len == 0 || !cgroups_can_fence(cgroups))
        return 0;
    const struct base *base = &cgroups->bases[DEVICES];
    autofree char *child = job_name(id);
    autofree char *folder = path_of(base, child, NULL);
    return make_cgroup(folder, err) ?: fence_cgroup(folder, base->is_v1, forbidden, err);
}

int cgroups_move_job(const struct cgroups *cgroups, const AttemptId *id, const char *cpus,
                     struct error *err)
{
    if (!cgroups || !cgroups->bases[CPUSET].path)
        return 0;
    autofree char *child = job_name(id);
    return apply(cgroups, CPUSET, child, (const char *[]){ "cpuset.cpus", cpus, NULL }, err);
}

int cgroups_lower_memory(const struct cgroups *cgroups, const AttemptId *id, uint64_t memory_mib,
                         struct error *err)
{
    autofree char *child = job_name(id);
    return cgroups ? limit_memory(cgroups, child, memory_mib, err) : 0;
}

int cgroups_raise_memory(const struct cgroups *cgroups, const AttemptId *id, uint64_t memory_mib,
                         struct error *err)
{
    autofree char *child = job_name(id);
    const char *first[] = { "memory.memsw.limit_in_bytes", "-1", NULL };
    if (cgroups && cgroups->bases[MEMORY].is_v1 && cgroups->limits_swap &&
        apply(cgroups, MEMORY, child, first, err) < 0)
        return -err->code;
    return cgroups ? limit_memory(cgroups, child, memory_mib, err) : 0;
}

void cgroups_freeze_job(const struct cgroups *cgroups, const AttemptId *id)
{
    automessage CgroupPaths *paths = cgroups_job_paths(cgroups, id);
    struct error err;
    if (paths && freezer_set(paths->tree, true, &err) < 0)
        log_line("job %u: %s", id->job, err.message);
}

uint64_t cgroups_job_memory(const struct cgroups *cgroups, const AttemptId *id)
{
    automessage CgroupPaths *paths = cgroups_job_paths(cgroups, id);
    return paths && paths->memory_stat_file ? (cgroup_memory_held(paths) >> 20) + 1 : UINT32_MAX;
}

void cgroups_mark_memory(const struct cgroups *cgroups, const AttemptId *id,
                         struct memory_marks *marks)
{
    automessage CgroupPaths *paths = cgroups_job_paths(cgroups, id);
    if (!paths || !paths->memory_stat_file)
        return;
    uint64_t held = cgroup_memory_held(paths);
    uint64_t cached = cgroup_counter(paths->memory_stat_file, "active_file") +
                      cgroup_counter(paths->memory_stat_file, "inactive_file");
    marks->held = MAX(marks->held, held);
    marks->cached = MAX(marks->cached, cached);
}

uint64_t memory_marks_peak(const struct memory_marks *marks, uint64_t kernel_peak)
{
    return MAX(marks->held, kernel_peak - MIN(marks->cached, kernel_peak));
}

void cgroups_read_usage(const struct cgroups *cgroups, AttemptEnd *end)
{
    if (!cgroups)
        return;
    autofree char *child = job_name(end->id);
    autofree char *times = path_of(&cgroups->bases[TREE], child, "cpu.stat");
    int64_t cpu_ms = (int64_t)(cgroup_counter(times, "usage_usec") / 1000);
    MESSAGE_SET(end, cpu_ms, MAX(end->cpu_ms, cpu_ms));

    const struct base *memory = &cgroups->bases[MEMORY];
    autofree char *peak =
        memory->path
            ? path_of(memory, child, memory->is_v1 ? "memory.max_usage_in_bytes" : "memory.peak")
            : NULL;
    autofree char *text = NULL;
    struct error err;
    if (peak && file_read(AT_FDCWD, peak, 64, &text, NULL, &err) == 0)
        MESSAGE_SET(end, peak_memory_bytes, strtoull(text, NULL, 10));
}

bool cgroups_remove_job(const struct cgroups *cgroups, const AttemptId *id)
{
    autofree char *child = job_name(id);
    bool gone = true;
    for (enum role role = TREE; cgroups && role < ROLE_COUNT; role++) {
        autofree char *path = has_own_folders(cgroups->bases, role)
                                  ? path_of(&cgroups->bases[role], child, NULL)
                                  : NULL;
        gone = (!path || remove_cgroup(path)) && gone;
    }
    return gone;
}
