/* The spool, as executor/spool_layout.h lays it out. */
#pragma once

#include <event2/event.h>
#include <glib.h>
#include <stdbool.h>

#include "common/error.h"
#include "executor/keeper.pb-c.h"
#include "executor/spool_layout.h"

struct spool {
    char *path;
    int fd;
    char *identity;
    char *epoch;               /* As in Hello. */
    struct event *sweep_timer; /* NULL until there is a loop. */
};

/* Makes what is missing, and keeps every other executor out. */
int spool_open(struct spool *spool, const char *path, struct error *err);

/* Puts this version's agent where keepers take it from, and starts emptying the trash. */
int spool_serve(struct spool *spool, struct event_base *loop, struct error *err);

/* The path of an attempt's folder, or of something in it. The caller frees it. */
char *spool_attempt_path(const struct spool *spool, const AttemptId *id, const char *entry);

/* The AttemptIds that have a folder. The caller unrefs it. */
GArray *spool_list_attempts(const struct spool *spool);

/* Removes a folder of the spool: at once from its place, and soon from the disk. */
void spool_discard(struct spool *spool, const char *path);

/* Removes what is in a folder, now. It follows no link that a user has left there. */
void empty_folder(const char *path);
