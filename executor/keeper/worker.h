/* The child in which a keeper has a dump or a restore done, so that it can go on taking orders. */
#pragma once

#include <sys/types.h>

#include "checkpoint/checkpoint.h"
#include "executor/keeper.pb-c.h"

struct worker_report {
    enum {
        WORKER_DONE,
        WORKER_FAILED,
        WORKER_ASKS_TO_RESUME, /* It waits for worker_allow(). */
    } kind;
    struct error err;
    uint64_t balance; /* After an examination, as is the next. */
    bool has_belongings;
    size_t kept_count; /* After a dump: so many descriptors follow. */
};

/* Both return a descriptor that is readable when there is a report. The order says whether to dump
 * or only to examine. The dump goes to the attempt's folder, which is synced up to the spool when
 * it is done. */
int worker_start_saving(const Assignment *assignment, int folder_fd, const Manifest *facts,
                        const Order *order, enum insistence insistence, struct error *err);
int worker_start_restore(const Assignment *assignment, int folder_fd, int image_fd,
                         const Manifest *manifest, struct error *err);

/* Gives back the room that a failed dump has taken. */
void worker_discard_image(int folder_fd);

/* A worker that died has failed with EOWNERDEAD. */
struct worker_report worker_read(int fd);
void worker_allow(int fd);

/* Opens the folder with CRIU in it, in this mount namespace. */
int open_tools(struct error *err);
