/* Dumping a tree of processes to an image, and resuming it from one.
 *
 * Both must be called in a single-threaded process of their own inside the job's PID and mount
 * namespaces, and outside its IPC namespace. They take on the rights of the job's user for good, so
 * that every path that the user chose is opened as the user would open it. */
#pragma once

#include <stdbool.h>

#include "checkpoint/manifest.pb-c.h"
#include "common/error.h"
#include "common/wire/job.pb-c.h"

/* Grows as a job is refused for causes that might pass, and is tried again. */
enum insistence {
    GENTLE,
    FIRM,   /* Connections are cut, where that is allowed. */
    UTMOST, /* It is anchored to its node, if nothing else will do. */
};

/* Sockets that must be held open from a dump until its restore, which is then on the same node. */
struct kept_sockets {
    int *fds;
    size_t count;
    uint64_t balance; /* As in a Finding. */
};

static inline size_t manifest_kept_sockets(const Manifest *manifest)
{
    size_t count = 0;
    for (size_t i = 0; i < manifest->n_sockets; i++)
        count += manifest->sockets[i]->is_kept != 0;
    return count;
}

/* Folders come as descriptors, so they may lie where the user cannot reach them by path. */
struct checkpoint_setup {
    const Identity *user;
    int tools_fd; /* Holds criu and its preload library. */
    int cache_fd; /* Holds what CRIU has learned of this kernel, if anything. */
    int image_fd; /* The user may write it for a dump. What it holds already joins the image. */
    int work_fd;  /* The user may write it. Gets CRIU's logs. */
    /* Ends with NULL. Folders that the job alone sees, and whose contents travel with it. */
    const char *const *private_folders;
    /* A folder that is rebuilt at the same path for each attempt, so is not examined. May be NULL.
     */
    const char *rebuilt_folder;
    const char *cgroup; /* The job's frozen v2 cgroup, for a dump. */
    /* For a dump: the bytes that must be free beside the image folder, not counting the files that
     * the private folders have on disk. */
    uint64_t room_needed;
    uint64_t room_allowed; /* The most that the image may take. 0: whatever the disk has. */
    enum insistence insistence;
    bool is_forced;      /* As in a JobRequest. */
    bool is_one_of_many; /* The job has parts on other nodes, so its connections are all kept. */
    bool overlooks_gpus; /* For an examination before their state has been saved. */
    bool must_move;      /* It is of no use to anchor it. */
};

/* The name, in the cache folder, of what CRIU has learned. It saves that only on a tmpfs. */
#define CRIU_CACHE_FILE "criu.kdat"

/* `facts` gives the fields of the manifest that only the caller knows. On success the image is
 * durable and the processes are dead. A job whose restore might be wrong is refused, and after a
 * refusal or a failure the job is frozen as before. -EOWNERDEAD is the exception: CRIU
 * was killed, and may have left the job in any state.
 *
 * -EAGAIN means that it was refused for a cause that may pass if the job runs on a
 * little: it has a connection open, say, or is walking through a private folder. */
int checkpoint_dump(const struct checkpoint_setup *setup, const Manifest *facts,
                    struct kept_sockets *kept, struct error *err);

/* Does only what comes before CRIU, and so fails as a dump would have by then. */
int checkpoint_examine(const struct checkpoint_setup *setup, const Manifest *facts,
                       struct kept_sockets *kept, struct error *err);

/* Checks the image and the job's files, rebuilds the processes, and lets them run if may_resume()
 * agrees. They inherit the caller's cgroups, and become children of the namespace's PID 1. Until
 * may_resume() is called, the image stays good for another try. */
int checkpoint_restore(const struct checkpoint_setup *setup, const Manifest *manifest,
                       struct kept_sockets kept, bool (*may_resume)(void *context), void *context,
                       struct error *err);
