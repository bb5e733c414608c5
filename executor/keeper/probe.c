#include "executor/keeper/probe.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "checkpoint/image/image.h"
#include "checkpoint/process/process_stat.h"
#include "checkpoint/user_rights.h"
#include "common/file.h"
#include "common/message.h"
#include "executor/keeper/sandbox.h"
#include "executor/keeper/worker.h"

enum {
    NOBODY = 65534,
    SUBJECT_POLL_US = 200,
    PROBE_PATIENCE_MS = 30 * 1000
};

/* It has a socket and an IPC namespace, which some versions of CRIU fail on. */
static _Noreturn void be_subject(const Identity *user)
{
    struct error err;
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    if (setsid() >= 0 && user_rights_assume(user, NULL, 0, &err) == 0 &&
        socket(AF_INET, SOCK_STREAM, 0) >= 0)
        execl("/bin/sleep", "sleep", "infinity", NULL);
    _exit(1);
}

static pid_t start_subject(const Identity *user, struct error *err)
{
    int ends[2];
    if (sandbox_offset_pids(0, err) < 0)
        return -err->code;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_from_errno(err, "cannot make a pipe");
    autoclose int ready_fd = ends[0];
    pid_t pid = sandbox_fork(NULL, CLONE_NEWIPC, err);
    if (pid == 0)
        be_subject(user);
    close(ends[1]);
    char byte = 0;
    fd_read_exactly(ready_fd, &byte, 1); /* The pipe closes at its exec(). */
    /* Nothing freezes it, so it must have come to rest before it is examined. */
    struct process_stat stat;
    while (pid > 0 && process_stat_read(pid, &stat) == 0 &&
           (stat.state == 'R' || stat.state == 'D'))
        usleep(SUBJECT_POLL_US);
    return pid;
}

static bool always(void *context)
{
    return true;
}

static int dump_or_restore(const struct checkpoint_setup *setup, const Manifest *manifest,
                           bool dumps, struct error *err)
{
    struct error *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_from_errno(err, "cannot map memory");
    error_set(shared, ETIMEDOUT, "CRIU hung or crashed");
    pid_t pid = sandbox_fork(NULL, 0, err);
    if (pid == 0) {
        struct kept_sockets none = { 0 };
        int result = dumps ? checkpoint_dump(setup, manifest, &none, err)
                           : checkpoint_restore(setup, manifest, none, always, NULL, err);
        *shared = result < 0 ? *err : (struct error){ 0 };
        _exit(0);
    }
    if (pid < 0)
        return pid;
    sandbox_await_child(pid, PROBE_PATIENCE_MS);
    *err = *shared;
    return err->code ? error_prefix(err, "a trial %s failed", dumps ? "dump" : "restore") : 0;
}

static int make_open_folder(const char *path, struct error *err)
{
    return folder_make(AT_FDCWD, path, 0777, err); /* In a /dev/shm that nobody else sees. */
}

int probe_checkpoints(const char *cache, struct error *err)
{
    Identity user = IDENTITY__INIT;
    user.uid = user.gid = NOBODY;
    user.name = "nobody";
    struct checkpoint_setup setup = { .user = &user, .private_folders = (const char *[]){ NULL } };
    Manifest facts = MANIFEST__INIT;
    if ((setup.tools_fd = open_tools(err)) < 0 ||
        (setup.cache_fd = setup.work_fd = make_open_folder("/dev/shm/work", err)) < 0 ||
        (setup.image_fd = make_open_folder("/dev/shm/image", err)) < 0 ||
        (facts.last_pid = facts.root_pid = start_subject(&user, err)) < 0 ||
        dump_or_restore(&setup, &facts, true, err) < 0)
        return -err->code;
    waitpid(facts.root_pid, NULL, 0);

    automessage Manifest *manifest = image_read_manifest(setup.image_fd, err);
    if (!manifest || dump_or_restore(&setup, manifest, false, err) < 0)
        return -err->code;
    int status = 0;
    if (kill(facts.root_pid, SIGUSR1) < 0 || waitpid(facts.root_pid, &status, 0) < 0 ||
        status != W_EXITCODE(0, SIGUSR1))
        return error_set(err, EIO, "a process did not survive a trial dump and restore");

    autoclose int cache_fd = cache ? folder_open(AT_FDCWD, cache, err) : -1;
    if (cache && (cache_fd < 0 || file_copy(setup.cache_fd, CRIU_CACHE_FILE, cache_fd,
                                            CRIU_CACHE_FILE, 0644, err) < 0))
        return -err->code;
    return 0;
}
