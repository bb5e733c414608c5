/* The parts of the scheduler's daemon. All but the outbox's commits, name look-ups and the sending
 * of mail run on one event loop. */
#pragma once

#include <event2/event.h>

#include "scheduler/core/core.h"
#include "scheduler/store/store.h"

struct server {
    struct event_base *loop;
    const struct site *site;
    struct core *core;
    struct store *store;
    struct outbox *outbox;
    struct nodes *nodes;
    struct submissions *submissions;
    struct waiters *waiters;
    struct watchers *watchers;
    struct mailer *mailer;
    struct ticker *ticker;
};

/* Carries out what the core has decided. Follows every event that is handed to the core. */
void server_act(struct server *server);
