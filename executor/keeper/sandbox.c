#include "executor/keeper/sandbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/message.h"
#include "executor/cgroup_files.h"
#include "executor/spool_layout.h"

#define HOSTS_FILE "/etc/hosts"
#define NSCD_FOLDER "/var/run/nscd"
#define LAST_PID_FILE "/proc/sys/kernel/ns_last_pid"

enum {
    MAX_HOSTS_BYTES = 64 << 20,
    FIRST_JOB_PID = 1000,
    PID_STRIDE = 1009 /* A prime. */
};

int sandbox_prepare(struct error *err)
{
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_from_errno(err, "cannot detach the job's mounts");
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return error_from_errno(err, "cannot mount the job's /proc");
    if (mount("tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, NULL) < 0)
        return error_from_errno(err, "cannot mount the job's /dev/shm");
    return 0;
}

static int link_agent(int dir_fd, struct error *err)
{
    if (linkat(dir_fd, FILES_AGENT, AT_FDCWD, ATTEMPT_FILES "/" FILES_AGENT, 0) < 0)
        return error_from_errno(err, "cannot give the job its agent");
    return 0;
}

int sandbox_replace_agent(int image_fd, struct error *err)
{
    unlink(ATTEMPT_FILES "/" FILES_AGENT);
    return link_agent(image_fd, err);
}

int sandbox_lay_out(const char *spool, const char *job_mount, struct error *err)
{
    if (mkdir(ATTEMPT_FILES, 0755) < 0 || mkdir(ATTEMPT_FILES "/" FILES_SCRATCH, 0700) < 0 ||
        mkdir(ATTEMPT_FILES "/" FILES_RUN, 0700) < 0)
        return error_from_errno(err, "cannot make a job's folders in the spool");
    autoclose int spool_fd = folder_open(AT_FDCWD, spool, err);
    if (spool_fd < 0 || link_agent(spool_fd, err) < 0)
        return -err->code;
    if (mount(ATTEMPT_FILES, job_mount, NULL, MS_BIND, NULL) < 0)
        return error_from_errno(err, "cannot mount the job's files at %s", job_mount);
    /* Its clients map its cache, which no restore could give back. Without it they ask its sources.
     */
    if (mount("tmpfs", NSCD_FOLDER, "tmpfs", MS_RDONLY, NULL) < 0 && errno != ENOENT)
        return error_from_errno(err, "cannot hide " NSCD_FOLDER " from the job");
    return 0;
}

static int hand_over(int dir_fd, const char *name, const Identity *user, struct error *err)
{
    if (geteuid() == 0 && fchownat(dir_fd, name, user->uid, user->gid, 0) < 0)
        return error_from_errno(err, "cannot give the job its folder %s", name);
    return 0;
}

int sandbox_make_user_folder(int dir_fd, const char *name, const Identity *user, struct error *err)
{
    autoclose int fd = folder_make(dir_fd, name, 0700, err);
    return fd < 0 || hand_over(dir_fd, name, user, err) < 0 ? -err->code : take_fd(&fd);
}

/* The nodes of a local cluster have made-up names, which MPI's launchers look up. Each of the job's
 * gets an address of its own: a launcher takes a name for 127.0.0.1 to be the node that it is on.
 */
static int name_hosts(const Assignment *assignment, struct error *err)
{
    if (sethostname(assignment->node, strlen(assignment->node)) < 0)
        return error_from_errno(err, "cannot set the job's host name");
    autofree char *real = NULL;
    if (file_read(AT_FDCWD, HOSTS_FILE, MAX_HOSTS_BYTES, &real, NULL, err) < 0)
        return err->code == ENOENT ? 0 : -err->code;
    autofree char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    fprintf(stream, "%s\n", real);
    const JobStatus *status = assignment->launch->allocation->job->status;
    for (size_t i = 0; i < status->n_shares; i++)
        fprintf(stream, "127.0.%zu.%zu %s\n", 2 + i / 250, 1 + i % 250, status->shares[i]->node);
    fclose(stream);
    if (file_write(AT_FDCWD, ATTEMPT_HOSTS, 0444, text, length, err) < 0)
        return -err->code;
    if (mount(ATTEMPT_HOSTS, HOSTS_FILE, NULL, MS_BIND, NULL) < 0)
        return error_from_errno(err, "cannot mount the job's " HOSTS_FILE);
    return 0;
}

static int write_bytes(const char *path, mode_t mode, ProtobufCBinaryData bytes, struct error *err)
{
    return bytes.len ? file_write(AT_FDCWD, path, mode, bytes.data, bytes.len, err) : 0;
}

int sandbox_furnish(const Assignment *assignment, struct error *err)
{
    static const char *const folders[] = { ATTEMPT_FILES "/" FILES_SCRATCH,
                                           ATTEMPT_FILES "/" FILES_RUN, "/dev/shm" };
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++)
        if (hand_over(AT_FDCWD, folders[i], assignment->launch->context->identity, err) < 0)
            return -err->code;
    if (write_bytes(ATTEMPT_FILES "/" FILES_LODGING, 0444, assignment->lodging, err) < 0 ||
        write_bytes(ATTEMPT_FILES "/" FILES_SCRIPT, 0555, assignment->launch->script, err) < 0)
        return -err->code;
    return assignment->names_host ? name_hosts(assignment, err) : 0;
}

static int read_number(const char *path, struct error *err)
{
    autofree char *text = NULL;
    return file_read(AT_FDCWD, path, 64, &text, NULL, err) < 0 ? -err->code
                                                               : (int)strtol(text, NULL, 10);
}

int sandbox_offset_pids(uint32_t job_id, struct error *err)
{
    int limit = read_number("/proc/sys/kernel/pid_max", err);
    if (limit < 0)
        return limit;
    uint64_t span = limit > 2 * FIRST_JOB_PID ? (uint64_t)(limit - 2 * FIRST_JOB_PID) : 1;
    autofree char *last =
        xasprintf("%d", FIRST_JOB_PID + (int)((uint64_t)job_id * PID_STRIDE % span));
    return file_set(AT_FDCWD, LAST_PID_FILE, last, err);
}

int sandbox_last_pid(struct error *err)
{
    return read_number(LAST_PID_FILE, err);
}

/* Moving a whole process, or one named by its number as libcgroup does, takes a lock that can cost
 * tens of milliseconds. Being born into a v2 cgroup does not, nor does a thread that moves itself.
 */
pid_t sandbox_fork(const CgroupPaths *cgroup, uint64_t flags, struct error *err)
{
    autoclose int tree_fd = cgroup ? folder_open(AT_FDCWD, cgroup->tree, err) : -1;
    if (cgroup && tree_fd < 0)
        return tree_fd;
    struct clone_args arguments = {
        .flags = flags | (cgroup ? CLONE_INTO_CGROUP : 0),
        .cgroup = cgroup ? (uint64_t)tree_fd : 0,
        .exit_signal = SIGCHLD,
    };
    pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    if (pid != 0)
        return pid < 0 ? error_from_errno(err, "cannot start a process") : pid;

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    err->code = 0;
    if (chdir("/") < 0) /* Out of the spool. */
        error_from_errno(err, "cannot leave the spool");
    for (size_t i = 0; cgroup && i < cgroup->n_v1_folders && err->code == 0; i++) {
        autofree char *tasks = xasprintf("%s/tasks", cgroup->v1_folders[i]);
        file_set(AT_FDCWD, tasks, "0", err);
    }
    return 0;
}

void sandbox_await_child(pid_t pid, int patience_ms)
{
    autoclose int fd = pidfd_open(pid, 0);
    if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, patience_ms) == 1)
        waitpid(pid, NULL, 0);
    else
        kill(pid, SIGKILL);
}

void sandbox_clear(const Assignment *assignment)
{
    umount2("/dev/shm", MNT_DETACH);
    umount2(assignment->job_mount, MNT_DETACH);
}

/* Calls back with the path of this file of each process but the keeper. */
static void visit_processes(const char *file, void (*visit)(const char *path, void *context),
                            void *context)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        autofree char *path = xasprintf("/proc/%s/%s", entry->d_name, file);
        if (strtol(entry->d_name, NULL, 10) > 1)
            visit(path, context);
    }
    closedir(processes);
}

static void add_io(const char *path, void *context)
{
    AttemptEnd *end = context;
    MESSAGE_SET(end, read_bytes, end->read_bytes + cgroup_counter(path, "read_bytes:"));
    MESSAGE_SET(end, written_bytes, end->written_bytes + cgroup_counter(path, "write_bytes:"));
}

void sandbox_add_io(AttemptEnd *end)
{
    visit_processes("io", add_io, end);
}

static void set_oom_score(const char *path, void *score)
{
    struct error ignored; /* It has ended. */
    file_set(AT_FDCWD, path, score, &ignored);
}

void sandbox_offer_to_oom_killer(bool is_offered)
{
    visit_processes("oom_score_adj", set_oom_score, is_offered ? "1000" : "0");
}
