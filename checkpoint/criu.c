#include "checkpoint/criu.h"

#include <criu/criu.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "checkpoint/preload/privileges.h"
#include "checkpoint/user_rights.h"
#include "common/job_environment.h"
#include "common/memory.h"

enum {
    /* Bits of CRIU's --cpu-cap, which libcriu does not name. Without the second, a job would resume
     * on a CPU that lacks instructions it has chosen to use, and die later. */
    COMPARE_FPU = 1 << 0,
    COMPARE_INSTRUCTIONS = 1 << 2,
    MAX_DELETED_FILE_BYTES =
        1 << 30, /* Files that are open but deleted are copied into the image. */
};

/* libcriu's callback takes no context. */
static struct {
    const char *moment;
    criu_hook *function;
    void *context;
    struct error *err;
    bool failed;
} hook;

static void set_folder_variable(const char *name, int fd, const char *suffix)
{
    autofree char *value = xasprintf("/proc/self/fd/%d%s", fd, suffix);
    fcntl(fd, F_SETFD, 0);
    setenv(name, value, 1);
}

int criu_take_rights(const struct checkpoint_setup *setup, struct error *err)
{
    /* With CAP_SETUID, CRIU would make itself root again. */
    static const int capabilities[] = {
        CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_CHECKPOINT_RESTORE, CAP_NET_ADMIN,
        CAP_NET_RAW,   CAP_SETPCAP,    CAP_SYS_CHROOT,
    };
    autofree char *freezer = setup->cgroup ? xasprintf("%s/cgroup.freeze", setup->cgroup) : NULL;
    int freezer_fd = freezer ? open(freezer, O_RDWR) : -1; /* CRIU inherits it. */
    if (freezer && freezer_fd < 0)
        return error_from_errno(err, "cannot open %s", freezer);
    if (user_rights_assume(setup->user, capabilities, ARRAY_LENGTH(capabilities), err) < 0)
        return -err->code;
    /* CRIU reaches the folders through this process's /proc entry. The user's own processes still
     * cannot, because they lack its capabilities. */
    prctl(PR_SET_DUMPABLE, 1);
    clearenv();
    setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", 1);
    set_folder_variable("CRIU_LIBS_DIR", setup->tools_fd, "/criu-plugins");
    autofree char *libraries =
        xasprintf("/proc/self/fd/%d/criu-preload.so /proc/self/fd/%d/criu-plugins/sockets.so",
                  setup->tools_fd, setup->tools_fd);
    setenv("LD_PRELOAD", libraries, 1);
    set_folder_variable("XDG_RUNTIME_DIR", setup->cache_fd, "");
    autofree char *freezer_number = xasprintf("%d", freezer_fd);
    if (freezer)
        setenv(FREEZER_FD_VARIABLE, freezer_number, 1);
    return 0;
}

void *criu_share_memory(const char *variable, size_t size, struct error *err)
{
    autoclose int fd = memfd_create(variable, 0);
    void *memory = fd < 0 || ftruncate(fd, (off_t)size) < 0
                       ? MAP_FAILED
                       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        error_from_errno(err, "cannot share memory with CRIU");
        return NULL;
    }
    environment_set_number(variable, (uint64_t)take_fd(&fd));
    return memory;
}

static int on_notification(char *moment, criu_notify_arg_t argument)
{
    if (strcmp(moment, hook.moment) != 0)
        return 0;
    hook.failed = hook.function(hook.context, hook.err) < 0;
    return hook.failed ? -1 : 0;
}

/* CRIU is allowed connections, locks, and to link files whose names are gone, because the
 * examination has refused those that reach beyond the job and its private folders. */
static int set_options(const struct checkpoint_setup *setup, const Manifest *manifest,
                       const char *log, struct error *err)
{
    autofree char *program = xasprintf("/proc/self/fd/%d/criu", setup->tools_fd);
    if (criu_init_opts() < 0 || criu_set_service_binary(program) < 0 ||
        criu_set_log_file(log) < 0 || criu_set_network_lock(CRIU_NETWORK_LOCK_SKIP) < 0)
        return error_set(err, ENOMEM, "cannot set CRIU's options");
    criu_set_images_dir_fd(setup->image_fd);
    criu_set_work_dir_fd(setup->work_fd);
    criu_set_log_level(CRIU_LOG_WARN);
    criu_set_unprivileged(true);
    criu_set_manage_cgroups_mode(CRIU_CG_MODE_IGNORE);
    criu_set_cpu_cap(COMPARE_FPU | COMPARE_INSTRUCTIONS);
    criu_set_ghost_limit(MAX_DELETED_FILE_BYTES);
    criu_set_tcp_established(manifest->uses_tcp);
    criu_set_file_locks(true);
    criu_set_link_remap(true);
    criu_set_notify_cb(on_notification);
    return 0;
}

/* Refusals for which CRIU would advise an option that users cannot give, and that is not safe. */
static const char *put_plainly(const char *complaint)
{
    static const char *const phrases[][2] = {
        { "Connected TCP socket", "it has a network connection open" },
        { "In-flight connection", "it has a network connection open" },
        { "External socket", "it has a connection to a program outside the job" },
        { "half of stream unix connection", "it has a connection to a program outside the job" },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(phrases); i++)
        if (strstr(complaint, phrases[i][0]))
            return phrases[i][1];
    return NULL;
}

/* CRIU's first error is the cause; those after it are consequences. */
static int explain_failure(const struct checkpoint_setup *setup, const char *log, struct error *err)
{
    if (hook.failed)
        return -err->code;
    int fd = openat(setup->work_fd, log, O_RDONLY | O_CLOEXEC);
    autofclose FILE *lines = fd < 0 ? NULL : fdopen(fd, "r");
    autofree char *line = NULL;
    for (size_t size = 0; lines && getline(&line, &size, lines) > 0;) {
        const char *origin = strstr(line, "Error (");
        const char *text = origin ? strstr(origin, "): ") : NULL;
        /* As while a child that has changed its folder has yet to close its parent's sockets. */
        if (text && strstr(text, "Can't resolve name for socket"))
            return error_set(err, EAGAIN,
                             "it has a socket whose name is relative to another folder");
        if (text && put_plainly(text))
            return error_set(err, ENOTSUP, "%s", put_plainly(text));
        if (text)
            return error_set(err, EIO, "CRIU says \"%.*s\"", (int)strcspn(text + 3, "\n"),
                             text + 3);
    }
    return error_set(err, EOWNERDEAD, "CRIU ended without a word");
}

static void set_hook(const char *moment, criu_hook *function, void *context, struct error *err)
{
    hook.moment = moment;
    hook.function = function;
    hook.context = context;
    hook.err = err;
}

int criu_dump_tree(const struct checkpoint_setup *setup, const Manifest *manifest,
                   criu_hook *before_killing, void *context, struct error *err)
{
    if (set_options(setup, manifest, "dump.log", err) < 0)
        return -err->code;
    criu_set_pid(manifest->root_pid);
    if (setup->cgroup)
        criu_set_freeze_cgroup(setup->cgroup);
    set_hook("post-dump", before_killing, context, err);
    return criu_dump() < 0 ? explain_failure(setup, "dump.log", err) : 0;
}

int criu_restore_tree(const struct checkpoint_setup *setup, const Manifest *manifest,
                      criu_hook *before_resuming, void *context, struct error *err)
{
    if (set_options(setup, manifest, "restore.log", err) < 0)
        return -err->code;
    set_hook("post-restore", before_resuming, context, err);
    return criu_restore() <= 0 ? explain_failure(setup, "restore.log", err) : 0;
}
