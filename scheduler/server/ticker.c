#include "scheduler/server/ticker.h"

#include "common/clock.h"
#include "common/memory.h"
#include "scheduler/server/outbox.h"

enum {
    LONGEST_PAUSE_MS = 1000,
    /* Work that the core does in slices then leaves most of the time to events. */
    SHORTEST_PAUSE_MS = 2,
};

struct ticker {
    struct server *server;
    struct event *timer;
    int64_t due;      /* INT64_MAX while the timer is not set. */
    int64_t asked_at; /* Of the tick that waits for a commit, or 0. */
};

static void tick(void *argument)
{
    struct ticker *ticker = argument;
    core_tick(ticker->server->core, ticker->asked_at);
    ticker->asked_at = 0;
    server_act(ticker->server);
}

/* A job leaves memory only once its end is on the disk, from where histories are read. */
static void on_timer(evutil_socket_t fd, short events, void *argument)
{
    struct ticker *ticker = argument;
    ticker->due = INT64_MAX;
    ticker->asked_at = wall_clock_ms();
    outbox_after_commit(ticker->server->outbox, tick, ticker);
    outbox_flush(ticker->server->outbox);
}

struct ticker *ticker_new(struct server *server)
{
    struct ticker *ticker = xcalloc(1, sizeof *ticker);
    *ticker = (struct ticker){ .server = server,
                               .timer = evtimer_new(server->loop, on_timer, ticker),
                               .due = INT64_MAX };
    return ticker;
}

void ticker_heed_core(struct ticker *ticker)
{
    int64_t now = wall_clock_ms(), wanted = core_next_tick(ticker->server->core);
    int64_t pause = CLAMP(wanted - now, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
    if (ticker->asked_at || (ticker->due != INT64_MAX && MAX(wanted, now + pause) >= ticker->due))
        return;
    ticker->due = now + pause;
    evtimer_add(ticker->timer, (&(struct timeval){ pause / 1000, pause % 1000 * 1000 }));
}
