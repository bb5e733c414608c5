#include "executor/relay/agents.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/clock.h"
#include "common/memory.h"
#include "executor/spool_layout.h"

enum {
    FIRST_PAUSE_NS = 100 * 1000,
    LONGEST_PAUSE_NS = 50 * 1000 * 1000,
    /* A launch may wait this long for displaced jobs to be dumped. */
    LAUNCH_PATIENCE_MS = 10 * 60 * 1000,
    /* What a caller sent before it hung up may hold or release the job, which else would linger. */
    ABSENT_CALLER_PATIENCE_MS = 5000,
};

/* The name lies in the user's own folder, so it is neither followed nor trusted. */
static int try_connect(const char *folder, uint32_t uid)
{
    autofree char *run = xasprintf("%s/" ATTEMPT_FILES "/" FILES_RUN, folder);
    autoclose int run_fd = open(run, O_PATH | O_DIRECTORY | O_CLOEXEC);
    autoclose int name_fd =
        run_fd < 0 ? -1 : openat(run_fd, RUN_AGENT_SOCKET, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat home, name;
    if (name_fd < 0 || fstat(run_fd, &home) < 0 || fstat(name_fd, &name) < 0)
        return -errno;
    if ((uid != 0 && uid != home.st_uid) || name.st_uid != home.st_uid || !S_ISSOCK(name.st_mode))
        return -EPERM;
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", name_fd);
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -errno;
    return take_fd(&fd);
}

/* The keeper locks the folder before it examines the job, so no such call comes in behind that. */
static int connect_briefly(const char *folder, const Call *call, struct error *err)
{
    autoclose int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd >= 0 && flock(folder_fd, LOCK_SH | LOCK_NB) < 0)
        return error_set(err, EBUSY, "job %u is being checkpointed", call->job);
    int fd = folder_fd < 0 ? -ENOENT : try_connect(folder, call->uid);
    if (fd == -EPERM)
        return error_set(err, EPERM, "job %u belongs to another user", call->job);
    if (fd < 0)
        return error_set(err, ESRCH, "job %u is not running on node %s", call->job, call->node);
    return fd;
}

static bool has_later_attempt(const char *spools, const Call *call)
{
    autofree char *path = xasprintf("%s/%s/" SPOOL_ATTEMPTS, spools, call->node);
    autofree char *prefix = xasprintf("%u.", call->job);
    DIR *attempts = opendir(path);
    if (!attempts)
        return false;
    bool is_found = false;
    for (const struct dirent *entry; !is_found && (entry = readdir(attempts));)
        is_found = strncmp(entry->d_name, prefix, strlen(prefix)) == 0 &&
                   strtoul(entry->d_name + strlen(prefix), NULL, 10) > call->attempt;
    closedir(attempts);
    return is_found;
}

int agent_connect(const char *spools, const Call *call, int caller_fd, struct error *err)
{
    if (!spools || call->node[0] == '.' || strchr(call->node, '/'))
        return error_set(err, ENOENT, "there is no node %s on that host", call->node);
    autofree char *folder =
        xasprintf("%s/%s/" SPOOL_ATTEMPTS "/%u.%u", spools, call->node, call->job, call->attempt);
    if (call->is_brief)
        return connect_briefly(folder, call, err);
    autofree char *end = xasprintf("%s/" ATTEMPT_END_FILE, folder);
    int64_t deadline = steady_clock_ms() + LAUNCH_PATIENCE_MS;
    bool was_there = false;
    for (long pause_ns = FIRST_PAUSE_NS; steady_clock_ms() < deadline;) {
        int fd = try_connect(folder, call->uid);
        if (fd >= 0)
            return fd;
        if (fd == -EPERM)
            return error_set(err, EPERM, "job %u belongs to another user", call->job);
        struct stat status;
        bool is_there = stat(end, &status) == 0;
        if (is_there ? status.st_size > 0 : was_there)
            return error_set(err, ESRCH, "job %u has ended on node %s", call->job, call->node);
        if (!is_there && has_later_attempt(spools, call))
            return error_set(err, ESRCH, "job %u has started anew on node %s", call->job,
                             call->node);
        was_there = is_there;
        if (ppoll(&(struct pollfd){ caller_fd, POLLRDHUP, 0 }, 1,
                  &(struct timespec){ .tv_nsec = pause_ns }, NULL) > 0) {
            deadline = steady_clock_ms() + ABSENT_CALLER_PATIENCE_MS;
            caller_fd = -1;
        }
        pause_ns += pause_ns < LONGEST_PAUSE_NS ? pause_ns / 16 : 0;
    }
    return error_set(err, ETIMEDOUT, "job %u has not started on node %s", call->job, call->node);
}
