#include "executor/node/spool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/log.h"
#include "common/memory.h"

/* One sweep takes what many short jobs have left. */
enum {
    SWEEP_DELAY_MS = 250
};

static int read_identity(struct spool *spool, struct error *err)
{
    if (file_read(spool->fd, SPOOL_IDENTITY, 64, &spool->identity, NULL, err) == 0 &&
        *spool->identity)
        return 0;
    spool->identity = g_uuid_string_random();
    return file_write(spool->fd, SPOOL_IDENTITY, 0600, spool->identity, strlen(spool->identity),
                      err);
}

int spool_open(struct spool *spool, const char *path, struct error *err)
{
    *spool = (struct spool){ .fd = folder_make(AT_FDCWD, path, 0700, err) };
    if (spool->fd < 0)
        return spool->fd;
    struct stat status;
    if (fstat(spool->fd, &status) < 0 || status.st_uid != geteuid() || fchmod(spool->fd, 0700) < 0)
        return error_set(err, EPERM, "the spool %s must belong to the executor's user", path);
    if (flock(spool->fd, LOCK_EX | LOCK_NB) < 0)
        return error_set(err, EBUSY, "another executor is using the spool %s", path);
    spool->path = realpath(path, NULL);
    static const char *const folders[] = { SPOOL_ATTEMPTS, SPOOL_CACHE, SPOOL_TRASH };
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
        autoclose int fd = folder_make(spool->fd, folders[i], 0755, err);
        if (fd < 0)
            return fd;
    }
    if (read_identity(spool, err) < 0)
        return -err->code;
    g_autofree char *boot = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    autofree char *both = xasprintf("%s%s", boot ?: "", spool->identity);
    spool->epoch = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    spool->epoch[16] = '\0'; /* It is stored with every job. */
    return 0;
}

void empty_folder(const char *path)
{
    /* Without root, what a job made read-only must be opened up on the way down. */
    const char *arguments[] = { "/usr/bin/find", path, "-xdev", "-mindepth", "1", "-delete", NULL };
    const char *unlock[] = { "/usr/bin/chmod", "-R", "u+rwX", path, NULL };
    if (geteuid() != 0)
        g_spawn_sync(NULL, (char **)unlock, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, NULL,
                     NULL, NULL, NULL);
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL,
                      NULL, NULL, NULL, &failure))
        log_line("cannot empty %s: %s", path, failure->message);
}

static void sweep_on_thread(void *trash, void *unused)
{
    empty_folder(trash);
}

static void on_sweep_due(evutil_socket_t fd, short events, void *argument)
{
    static GThreadPool *sweeper;
    static char *trash;
    const struct spool *spool = argument;
    if (!sweeper) {
        sweeper = g_thread_pool_new(sweep_on_thread, NULL, 1, true, NULL);
        trash = g_build_filename(spool->path, SPOOL_TRASH, NULL);
    }
    if (g_thread_pool_unprocessed(sweeper) == 0)
        g_thread_pool_push(sweeper, trash, NULL);
}

static void sweep_soon(struct spool *spool)
{
    struct timeval delay = timeval_from_ms(SWEEP_DELAY_MS);
    if (spool->sweep_timer && !evtimer_pending(spool->sweep_timer, NULL))
        evtimer_add(spool->sweep_timer, &delay);
}

int spool_serve(struct spool *spool, struct event_base *loop, struct error *err)
{
    autofree char *agent = helper_program("sublet-agent");
    if (file_copy(AT_FDCWD, agent, spool->fd, SPOOL_AGENT ".new", 0755, err) < 0)
        return -err->code;
    if (renameat(spool->fd, SPOOL_AGENT ".new", spool->fd, SPOOL_AGENT) < 0)
        return error_from_errno(err, "cannot put the agent in the spool");
    spool->sweep_timer = evtimer_new(loop, on_sweep_due, spool);
    sweep_soon(spool);
    return 0;
}

char *spool_attempt_path(const struct spool *spool, const AttemptId *id, const char *entry)
{
    return xasprintf("%s/" SPOOL_ATTEMPTS "/%u.%u%s%s", spool->path, id->job, id->attempt,
                     entry ? "/" : "", entry ?: "");
}

GArray *spool_list_attempts(const struct spool *spool)
{
    GArray *ids = g_array_new(false, false, sizeof(AttemptId));
    autofree char *path = g_build_filename(spool->path, SPOOL_ATTEMPTS, NULL);
    g_autoptr(GDir) folders = g_dir_open(path, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        AttemptId id = ATTEMPT_ID__INIT;
        char *dot = NULL;
        id.job = (uint32_t)strtoul(name, &dot, 10);
        id.attempt = *dot == '.' ? (uint32_t)strtoul(dot + 1, NULL, 10) : 0;
        if (id.job && id.attempt)
            g_array_append_val(ids, id);
    }
    return ids;
}

void spool_discard(struct spool *spool, const char *path)
{
    autofree char *name = g_uuid_string_random();
    autofree char *target = g_build_filename(SPOOL_TRASH, name, NULL);
    if (renameat(AT_FDCWD, path, spool->fd, target) == 0)
        sweep_soon(spool);
    else if (errno != ENOENT)
        log_line("cannot discard %s: %s", path, g_strerror(errno));
}
