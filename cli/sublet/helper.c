#include "cli/sublet/helper.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "common/cluster_dir.h"
#include "common/memory.h"

#define DAEMON_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static pid_t spawn(const char *const argv[], const posix_spawn_file_actions_t *actions,
                   const posix_spawnattr_t *attributes, char *const environment[],
                   struct error *err)
{
    /* Were it ignored by whoever ran us, the child's status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid;
    int code = posix_spawnp(&pid, argv[0], actions, attributes, (char *const *)argv, environment);
    return code ? error_set(err, code, "cannot run %s: %s", argv[0], strerror(code)) : pid;
}

int helper_run(const char *const argv[], struct error *err)
{
    pid_t pid = spawn(argv, NULL, NULL, environ, err);
    if (pid < 0)
        return pid;
    int status;
    if (waitpid(pid, &status, 0) < 0)
        return error_from_errno(err, "cannot wait for %s", argv[0]);
    if (WIFSIGNALED(status))
        return error_set(err, EINTR, "%s was killed by signal %d", argv[0], WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return error_set(err, ECANCELED, "%s failed", basename(argv[0]));
    return 0;
}

pid_t helper_detach(const char *const argv[], int log_fd, struct error *err)
{
    cleanup_with(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log_fd, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    cleanup_with(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    const char *zone = getenv("TZ");
    autofree char *zone_entry = zone ? xasprintf("TZ=%s", zone) : NULL;
    char *environment[] = { DAEMON_PATH, zone_entry, NULL };
    return spawn(argv, &actions, &attributes, environment, err);
}
