#include "executor/node/standby.h"

#include <fcntl.h>
#include <poll.h>

#include "common/file.h"
#include "common/memory.h"
#include "executor/node/cgroups.h"

/* The next is made when the job that took the last has had the node to itself. */
enum {
    REFILL_DELAY_US = 10 * 1000
};

struct standby {
    struct node *node;
    char *folder;
    struct keeper_process keeper; /* Its pid is 0 while there is none. */
    struct event *refill;
    int mounts_fd;
};

static int start_in(const struct node *node, const char *folder, struct keeper_process *out,
                    struct error *err)
{
    autoclose int fd = folder_make(AT_FDCWD, folder, 0700, err);
    return fd < 0 ? fd : keeper_start(folder, node->spool.path, node->job_mount, out, err);
}

/* Since this was last asked. A keeper misses those that do not propagate. */
static bool mounts_have_changed(const struct standby *standby)
{
    return poll(&(struct pollfd){ standby->mounts_fd, POLLPRI, 0 }, 1, 0) != 0;
}

static void refill(evutil_socket_t fd, short events, void *argument)
{
    struct standby *standby = argument;
    struct error ignored; /* The next job will meet the same failure, and report it. */
    mounts_have_changed(standby);
    spool_discard(&standby->node->spool, standby->folder);
    start_in(standby->node, standby->folder, &standby->keeper, &ignored);
    cgroups_make_spare(standby->node->cgroups);
}

struct standby *standby_new(struct node *node)
{
    struct standby *standby = xcalloc(1, sizeof *standby);
    *standby = (struct standby){
        .node = node,
        .folder = g_build_filename(node->spool.path, SPOOL_SPARE, NULL),
        .refill = evtimer_new(node->loop, refill, standby),
        .mounts_fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC),
    };
    refill(-1, 0, standby);
    return standby;
}

int standby_take(struct standby *standby, const char *folder, struct keeper_process *out,
                 struct error *err)
{
    struct keeper_process *spare = &standby->keeper;
    if (spare->pid && (mounts_have_changed(standby) ||
                       poll(&(struct pollfd){ spare->pid_fd, POLLIN, 0 }, 1, 0) != 0)) {
        keeper_dismiss(*spare);
        spare->pid = 0;
    }
    /* A job whose image has been fetched has a folder already. */
    bool takes_spare =
        spare->pid && renameat2(AT_FDCWD, standby->folder, AT_FDCWD, folder, RENAME_NOREPLACE) == 0;
    if (takes_spare) {
        *out = *spare;
        spare->pid = 0;
    }
    if (!spare->pid)
        evtimer_add(standby->refill, &(struct timeval){ .tv_usec = REFILL_DELAY_US });
    return takes_spare ? 0 : start_in(standby->node, folder, out, err);
}
