#include "executor/node/cgroup_bases.h"

#include <fcntl.h>
#include <libcgroup.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "executor/cgroup_files.h"
#include "executor/node/cgroup_fence.h"
#include "executor/node/cgroups.h"

#define DAEMON "daemon"

enum {
    REMOVAL_PATIENCE_MS = 30 * 1000
};

static const struct {
    const char *controller, *lack;
} roles[] = {
    [TREE] = { "", "jobs are not confined to their CPUs, memory and GPUs, and displaced ones start "
                   "again from the top" },
    [MEMORY] = { "memory", "memory limits are not enforced" },
    [CPUSET] = { "cpuset", "jobs are not confined to their CPUs" },
    [PIDS] = { "pids", "a job may start any number of processes" },
    [DEVICES] = { "devices", "jobs can open GPUs that are not theirs" },
};

char *path_of(const struct base *base, const char *child, const char *file)
{
    return g_build_filename(base->path, child, file, NULL);
}

bool has_own_folders(const struct base bases[ROLE_COUNT], enum role role)
{
    for (enum role earlier = TREE; earlier < role; earlier++)
        if (g_strcmp0(bases[earlier].path, bases[role].path) == 0)
            return false;
    return bases[role].path != NULL;
}

int make_cgroup(const char *path, struct error *err)
{
    if (mkdir(path, 0755) < 0 && errno != EEXIST)
        return error_from_errno(err, "cannot make the cgroup %s", path);
    return 0;
}

static bool is_v2(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

static char *find_mount(enum role role)
{
    char *mount = NULL;
    if (role != TREE && cgroup_get_subsys_mount_point(roles[role].controller, &mount) == 0)
        return mount;
    if (role != TREE && role != DEVICES)
        return NULL;
    static const char *const places[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++)
        if (is_v2(places[i]))
            return xstrdup(places[i]);
    return NULL;
}

/* The cgroup of this process in the hierarchy of a v1 controller, or for "" in the v2 tree. */
static char *own_cgroup(const char *controller)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (*controller ? g_strv_contains((const char *const *)controllers, controller)
                        : !*fields[1])
            return xstrdup(fields[2]);
    }
    return xstrdup("/");
}

static GStrv listed_bases(const struct spool *spool)
{
    autofree char *text = NULL;
    struct error err;
    return g_strsplit(
        file_read(spool->fd, SPOOL_CGROUPS, 1 << 16, &text, NULL, &err) < 0 ? "" : g_strchomp(text),
        "\n", -1);
}

static int set_file(const char *cgroup, const char *file, const char *value, struct error *err)
{
    autofree char *path = g_build_filename(cgroup, file, NULL);
    return file_set(AT_FDCWD, path, value, err);
}

static bool has_file(const char *cgroup, const char *file)
{
    autofree char *path = g_build_filename(cgroup, file, NULL);
    return access(path, F_OK) == 0;
}

static bool lists_controller(const char *cgroup, const char *file, const char *controller)
{
    autofree char *path = g_build_filename(cgroup, file, NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_auto(GStrv) names = g_strsplit_set(text ?: "", " \n", -1);
    return g_strv_contains((const char *const *)names, controller);
}

/* Returns whether an earlier executor's base can serve again. An idle one on a host with only v2
 * is given up, because systemd removes a scope once it is empty and kills whatever enters late. */
static bool take_over(const char *path)
{
    if (!has_file(path, DAEMON))
        return access(path, F_OK) == 0;
    autofree char *events = g_build_filename(path, "cgroup.events", NULL);
    if (!cgroup_counter(events, "populated"))
        return !remove_cgroup(path);
    struct error ignored; /* Entering keeps it from becoming empty, unless it has just gone. */
    return set_file(path, DAEMON "/cgroup.procs", "0", &ignored) == 0 || has_file(path, DAEMON);
}

/* Jobs may be running in a cgroup that an earlier executor made somewhere else. */
static int locate(struct base *base, enum role role, const struct base *tree, const char *leaf,
                  GStrv listed, struct error *err)
{
    autofree char *mount = find_mount(role);
    if (!mount)
        return error_set(err, ENOENT, "this host has no %s",
                         role == TREE ? "cgroup v2 tree" : "such cgroup controller");
    base->is_v1 = !is_v2(mount);
    if (role != TREE && !base->is_v1) {
        base->path = xstrdup(tree->path);
        base->name = base->path + (tree->name - tree->path);
        return 0;
    }
    size_t length = strlen(mount);
    for (char **path = listed; *path && !base->path; path++)
        if (strncmp(*path, mount, length) == 0 && (*path)[length] == '/' && take_over(*path))
            base->path = xstrdup(*path);
    autofree char *own = own_cgroup(base->is_v1 ? roles[role].controller : "");
    if (!base->path)
        base->path = g_build_filename(mount, own, leaf, NULL);
    base->name = base->path + length;
    return 0;
}

/* A v2 cgroup can hand a controller to its children only while it has no process of its own. The
 * executor moves first: otherwise the kernel would accept cpuset, take the cgroup for one that
 * holds threads, and let no job into its children. */
static int enable_v2_controller(const struct base *base, const char *controller, struct error *err)
{
    autofree char *daemon = path_of(base, DAEMON, NULL);
    g_autofree char *above = g_path_get_dirname(base->path);
    autofree char *change = xasprintf("+%s", controller);
    if (make_cgroup(daemon, err) < 0 || set_file(daemon, "cgroup.procs", "0", err) < 0)
        return -err->code;
    if (!lists_controller(above, "cgroup.controllers", controller))
        return error_set(err, ENOENT, "the cgroup %s has not been given the %s controller", above,
                         controller);
    int result = set_file(above, "cgroup.subtree_control", change, err);
    if (result == -EBUSY)
        return error_set(err, EBUSY,
                         "the cgroup %s holds other processes; an executor needs the root cgroup "
                         "or one to itself, as systemd's Delegate=yes gives",
                         above);
    return result < 0 ? result : set_file(base->path, "cgroup.subtree_control", change, err);
}

/* A v1 cpuset starts with no CPU and no memory node. */
static int fill_v1_cpuset(const struct base *base, struct error *err)
{
    static const char *const files[] = { "cpuset.cpus", "cpuset.mems" };
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        autofree char *above = path_of(base, "..", files[i]);
        autofree char *here = path_of(base, files[i], NULL);
        autofree char *value = NULL;
        if (file_read(AT_FDCWD, above, 1 << 16, &value, NULL, err) < 0 ||
            file_set(AT_FDCWD, here, value, err) < 0)
            return -err->code;
    }
    autofree char *inherit = path_of(base, "cgroup.clone_children", NULL);
    return file_set(AT_FDCWD, inherit, "1", err);
}

/* Containers often forbid BPF. */
static int try_v2_fence(const struct base *base, struct error *err)
{
    autofree char *trial = path_of(base, "trial", NULL);
    g_autoptr(GArray) nothing = g_array_new(false, false, sizeof(struct device_number));
    int result = make_cgroup(trial, err) ?: fence_cgroup(trial, false, nothing, err);
    rmdir(trial);
    return result;
}

static int set_up_base(const struct base *base, enum role role, struct error *err)
{
    if (make_cgroup(base->path, err) < 0)
        return -err->code;
    if (role == DEVICES)
        return base->is_v1 ? 0 : try_v2_fence(base, err);
    if (role != TREE && !base->is_v1)
        return enable_v2_controller(base, roles[role].controller, err);
    return role == CPUSET ? fill_v1_cpuset(base, err) : 0;
}

static bool is_a_base(const struct base bases[ROLE_COUNT], const char *path)
{
    for (enum role role = TREE; role < ROLE_COUNT; role++)
        if (g_strcmp0(bases[role].path, path) == 0)
            return true;
    return false;
}

/* They are listed before they are made, and stay listed while they exist, so that none is ever left
 * behind unlisted, whenever the executor is killed. The one in the tree comes first. */
static int list_bases(const struct base bases[ROLE_COUNT], GStrv listed, const struct spool *spool,
                      struct error *err)
{
    g_autoptr(GString) text = g_string_new("");
    for (enum role role = TREE; role < ROLE_COUNT; role++)
        if (has_own_folders(bases, role))
            g_string_append_printf(text, "%s\n", bases[role].path);
    for (char **path = listed; *path; path++)
        if (!is_a_base(bases, *path) && access(*path, F_OK) == 0)
            g_string_append_printf(text, "%s\n", *path);
    if (file_write(spool->fd, SPOOL_CGROUPS ".new", 0600, text->str, text->len, err) < 0)
        return -err->code;
    if (renameat(spool->fd, SPOOL_CGROUPS ".new", spool->fd, SPOOL_CGROUPS) < 0)
        return error_from_errno(err, "cannot list the cgroups in the spool");
    return 0;
}

void bases_open(struct base bases[ROLE_COUNT], const struct spool *spool, const char *node,
                GPtrArray *shortcomings)
{
    if (geteuid() != 0) {
        g_ptr_array_add(shortcomings, xasprintf("without root, %s", roles[TREE].lack));
        return;
    }
    cgroup_init();
    autofree char *leaf = xasprintf("sublet-%s-%.8s", node, spool->identity);
    g_auto(GStrv) listed = listed_bases(spool);
    for (enum role role = TREE; role < ROLE_COUNT && (role == TREE || bases[TREE].path); role++) {
        struct base *base = &bases[role];
        base->controller = roles[role].controller;
        struct error err;
        if (locate(base, role, &bases[TREE], leaf, listed, &err) < 0 ||
            list_bases(bases, listed, spool, &err) < 0 || set_up_base(base, role, &err) < 0) {
            g_ptr_array_add(shortcomings, xasprintf("%s: %s", roles[role].lack, err.message));
            if (base->is_v1 && base->path)
                rmdir(base->path);
            free(take_pointer(&base->path));
        }
    }
}

static GPtrArray *list_children(const char *path)
{
    GPtrArray *children = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (g_file_test(child, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(children, take_pointer(&child));
    }
    return children;
}

bool remove_cgroup(const char *path)
{
    /* In a read-only tree rmdir() fails even for what is not there. */
    if (rmdir(path) == 0 || access(path, F_OK) < 0)
        return true;
    struct error ignored; /* Only v2 has it; the processes of a v1 folder are in a v2 one too. */
    set_file(path, "cgroup.kill", "1", &ignored);
    g_autoptr(GPtrArray) children = list_children(path);
    for (unsigned i = 0; i < children->len; i++)
        remove_cgroup(children->pdata[i]);
    return rmdir(path) == 0;
}

/* A v2 cgroup that hands controllers down takes no process, so the one above a base gets back the
 * state that it had. The root is exempt from that rule, and others may rely on what it hands down.
 */
static void withdraw_v2_controllers(const char *base, const char *above)
{
    g_autoptr(GPtrArray) children = list_children(above);
    bool is_root = !has_file(above, "cgroup.type");
    for (enum role role = MEMORY; role < ROLE_COUNT && !is_root && children->len == 1; role++) {
        autofree char *change = xasprintf("-%s", roles[role].controller);
        struct error ignored; /* systemd may be removing both. */
        if (lists_controller(base, "cgroup.subtree_control", roles[role].controller) &&
            set_file(base, "cgroup.subtree_control", change, &ignored) == 0)
            set_file(above, "cgroup.subtree_control", change, &ignored);
    }
}

/* On a host with only v2, a process that opened the cgroups is inside them, and goes back to where
 * it came from. */
static int vacate(const char *base, struct error *err)
{
    if (!has_file(base, DAEMON))
        return 0;
    g_autofree char *above = g_path_get_dirname(base);
    withdraw_v2_controllers(base, above);
    autofree char *mount = find_mount(TREE);
    autofree char *own = own_cgroup("");
    g_autofree char *here = g_build_filename(mount, own, NULL);
    g_autofree char *daemon = g_build_filename(base, DAEMON, NULL);
    return g_strcmp0(here, daemon) == 0 ? set_file(above, "cgroup.procs", "0", err) : 0;
}

int cgroups_remove_all(const struct spool *spool, struct error *err)
{
    g_auto(GStrv) listed = listed_bases(spool);
    int64_t deadline = steady_clock_ms() + REMOVAL_PATIENCE_MS;
    for (char **base = listed; *base; base++) {
        if (vacate(*base, err) < 0)
            return -err->code;
        while (!remove_cgroup(*base)) {
            if (steady_clock_ms() > deadline)
                return error_set(err, EBUSY, "a process in the cgroup %s will not die", *base);
            g_usleep(2000);
        }
    }
    unlinkat(spool->fd, SPOOL_CGROUPS, 0);
    return 0;
}
