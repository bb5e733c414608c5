#include "cli/sublet/daemon.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "cli/sublet/helper.h"
#include "common/cluster_dir.h"
#include "common/memory.h"

/* By default systemd would bound the tasks of all the node's jobs together. */
#define SYSTEMD_SCOPE                                                                              \
    "systemd-run", "--scope", "--quiet", "--collect", "--description=Sublet executor",             \
        "--property=Delegate=yes", "--property=TasksMax=infinity"

enum {
    STOP_PATIENCE_MS = 10000,
    LOG_TAIL_BYTES = 4096,
    LOG_TAIL_LINES = 10
};

static char *pid_path(const struct local_cluster *cluster, const char *name)
{
    return xasprintf("%s/%s.pid", cluster->path, name);
}

static char *log_path(const struct local_cluster *cluster, const char *name)
{
    return xasprintf("%s/" LOG_DIR "/%s.log", cluster->path, name);
}

static char *spool_path(const struct local_cluster *cluster, const char *node)
{
    return xasprintf("%s/" SPOOL_DIR "/%s", cluster->path, node);
}

pid_t daemon_pid(const struct local_cluster *cluster, const char *name, struct error *err)
{
    autofree char *path = pid_path(cluster, name);
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return 0;
    /* Only a write lock stands in the way of this one, and only the file's owner can take that. */
    struct flock lock = { .l_type = F_RDLCK, .l_whence = SEEK_SET };
    if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0)
        return error_from_errno(err, "cannot examine %s", path);
    if (lock.l_type == F_UNLCK)
        return 0;
    if (lock.l_pid <= 0)
        return error_set(err, ESRCH, "%s is held from outside this container or job", path);
    return lock.l_pid;
}

static pid_t start(const struct local_cluster *cluster, const char *name, const char *const argv[],
                   struct error *err)
{
    autofree char *path = log_path(cluster, name);
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_from_errno(err, "cannot write %s", path);
    return helper_detach(argv, fd, err);
}

pid_t daemon_start_scheduler(const struct local_cluster *cluster, int port, struct error *err)
{
    autofree char *program = helper_program(SCHEDULER_PROGRAM);
    autofree char *config = local_cluster_path(cluster, CONFIG_FILE);
    autofree char *address = xasprintf("127.0.0.1:%d", port);
    autofree char *key = local_cluster_path(cluster, KEY_FILE);
    autofree char *pid_file = pid_path(cluster, SCHEDULER_NAME);
    const char *argv[] = { program, "--dir", cluster->path, "--config",   config,   "--listen",
                           address, "--key", key,           "--pid-file", pid_file, NULL };
    return start(cluster, SCHEDULER_NAME, argv, err);
}

pid_t daemon_start_relay(const struct local_cluster *cluster, int port, struct error *err)
{
    autofree char *program = helper_program(RELAY_PROGRAM);
    autofree char *spools = local_cluster_path(cluster, SPOOL_DIR);
    autofree char *address = xasprintf("127.0.0.1:%d", port + 1);
    autofree char *key = local_cluster_path(cluster, KEY_FILE);
    autofree char *pid_file = pid_path(cluster, RELAY_NAME);
    const char *argv[] = { program, "--dir", cluster->path, "--spools",   spools,   "--listen",
                           address, "--key", key,           "--pid-file", pid_file, NULL };
    return start(cluster, RELAY_NAME, argv, err);
}

/* On cgroup v2 an executor can hand controllers down only from a cgroup with no foreign process in
 * it. Where systemd runs the tree, it has to be asked for one. */
static bool needs_systemd_scope(void)
{
    struct statfs tree;
    return geteuid() == 0 && access("/run/systemd/system", F_OK) == 0 &&
           statfs("/sys/fs/cgroup", &tree) == 0 && tree.f_type == CGROUP2_SUPER_MAGIC;
}

pid_t daemon_start_executor(const struct local_cluster *cluster, const char *node, size_t index,
                            int port, struct error *err)
{
    autofree char *program = helper_program(EXECUTOR_PROGRAM);
    autofree char *address = xasprintf("127.0.0.1:%d", port);
    autofree char *key = local_cluster_path(cluster, KEY_FILE);
    autofree char *relay = xasprintf("127.0.0.1:%d", port + 1);
    autofree char *spool = spool_path(cluster, node);
    autofree char *job_mount = local_cluster_path(cluster, JOB_MOUNT_DIR);
    autofree char *neighbour = xasprintf("%zu", index);
    autofree char *pid_file = pid_path(cluster, node);
    const char *scope[] = { SYSTEMD_SCOPE };
    const char *argv[] = { SYSTEMD_SCOPE, program,   "--node",      node,      "--scheduler",
                           address,       "--key",   key,           "--spool", spool,
                           "--job-mount", job_mount, "--neighbour", neighbour, "--pid-file",
                           pid_file,      "--relay", relay,         NULL };
    return start(cluster, node, argv + (needs_systemd_scope() ? 0 : ARRAY_LENGTH(scope)), err);
}

int daemon_become_doctor(struct error *err)
{
    autofree char *program = helper_program(EXECUTOR_PROGRAM);
    const char *scope[] = { SYSTEMD_SCOPE };
    const char *argv[] = { SYSTEMD_SCOPE, program, "--doctor", NULL };
    const char **command = argv + (needs_systemd_scope() ? 0 : ARRAY_LENGTH(scope));
    execvp(command[0], (char *const *)command);
    return error_from_errno(err, "cannot run %s", command[0]);
}

static bool signal_and_wait(int pidfd, int signal)
{
    struct pollfd ended = { .fd = pidfd, .events = POLLIN };
    pidfd_send_signal(pidfd, signal, NULL, 0);
    return TEMP_FAILURE_RETRY(poll(&ended, 1, STOP_PATIENCE_MS)) > 0;
}

static int end_process(const struct local_cluster *cluster, const char *name, struct error *err)
{
    pid_t pid = daemon_pid(cluster, name, err);
    if (pid <= 0)
        return pid;
    autoclose int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0)
        return errno == ESRCH ? 0 : error_from_errno(err, "cannot stop %s", name);
    /* It may have died, and its number have gone to a stranger, before we had the descriptor. */
    if (daemon_pid(cluster, name, err) != pid)
        return 0;
    if (signal_and_wait(pidfd, SIGTERM) || signal_and_wait(pidfd, SIGKILL))
        return 0;
    return error_set(err, ETIMEDOUT, "%s (pid %d) does not end even on SIGKILL", name, pid);
}

int daemon_stop(const struct local_cluster *cluster, const char *name, struct error *err)
{
    if (end_process(cluster, name, err) < 0)
        return -err->code;
    if (strcmp(name, SCHEDULER_NAME) == 0)
        unlinkat(cluster->dir_fd, SCHEDULER_SOCKET, 0);
    if (strcmp(name, RELAY_NAME) == 0)
        unlinkat(cluster->dir_fd, RELAY_SOCKET, 0);
    autofree char *path = pid_path(cluster, name);
    if (unlink(path) < 0 && errno != ENOENT)
        return error_from_errno(err, "cannot remove %s", path);
    return 0;
}

int daemon_clean_node(const struct local_cluster *cluster, const char *node, struct error *err)
{
    autofree char *program = helper_program(EXECUTOR_PROGRAM);
    autofree char *spool = spool_path(cluster, node);
    struct stat status;
    if (stat(spool, &status) < 0 || !S_ISDIR(status.st_mode))
        return 0;
    const char *argv[] = { program, "--spool", spool, "--clean", NULL };
    return helper_run(argv, err) < 0 ? error_prefix(err, "cannot clean up %s", node) : 0;
}

int daemon_visit_nodes(const struct local_cluster *cluster, daemon_visitor *visit,
                       struct error *err)
{
    autofree char *path = local_cluster_path(cluster, SPOOL_DIR);
    DIR *spools = opendir(path);
    if (!spools)
        return errno == ENOENT ? 0 : error_from_errno(err, "cannot list %s", path);
    int failure = 0;
    int sum = 0;
    for (const struct dirent *entry; (entry = readdir(spools));) {
        int result = entry->d_name[0] == '.' ? 0 : visit(cluster, entry->d_name, err);
        if (result < 0)
            failure = result;
        else
            sum += result;
    }
    closedir(spools);
    return failure ?: sum;
}

void daemon_show_log(const struct local_cluster *cluster, const char *name)
{
    autofree char *path = log_path(cluster, name);
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = lseek(fd, 0, SEEK_END);
    char tail[LOG_TAIL_BYTES];
    ssize_t length =
        pread(fd, tail, sizeof tail, size > LOG_TAIL_BYTES ? size - LOG_TAIL_BYTES : 0);
    if (length <= 0)
        return;
    ssize_t first = length - 1;
    for (int lines = 0; first > 0; first--)
        if (tail[first - 1] == '\n' && ++lines == LOG_TAIL_LINES)
            break;
    fprintf(stderr, "sublet: the end of %s:\n%.*s", path, (int)(length - first), tail + first);
}
