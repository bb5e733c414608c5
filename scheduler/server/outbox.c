#include "scheduler/server/outbox.h"

#include "common/daemon/process.h"
#include "common/log.h"
#include "common/memory.h"

struct held_call {
    void (*function)(void *argument);
    void *argument;
};

struct group {
    struct batch *batch;
    GArray *calls;
};

struct outbox {
    struct event_base *loop;
    struct store *store;
    GThreadPool *writer;
    struct group gathering;
    struct group committing; /* All NULL while the writer is idle. */
};

static struct group group_new(void)
{
    return (struct group){ batch_new(), g_array_new(false, false, sizeof(struct held_call)) };
}

static void release_committed(struct outbox *outbox)
{
    struct group group = outbox->committing;
    for (unsigned i = 0; i < group.calls->len; i++) {
        const struct held_call *call = &g_array_index(group.calls, struct held_call, i);
        call->function(call->argument);
    }
    g_array_unref(group.calls);
    batch_free(group.batch);
    outbox->committing = (struct group){ 0 };
}

static void on_committed(evutil_socket_t fd, short events, void *outbox)
{
    release_committed(outbox);
    outbox_flush(outbox);
}

static void commit_on_thread(void *batch, void *argument)
{
    struct outbox *outbox = argument;
    struct error err;
    if (store_commit(outbox->store, batch, &err) < 0)
        log_fatal(&err);
    daemon_loop_post(outbox->loop, on_committed, outbox);
}

struct outbox *outbox_new(struct event_base *loop, struct store *store)
{
    struct outbox *outbox = xcalloc(1, sizeof *outbox);
    *outbox = (struct outbox){ .loop = loop, .store = store, .gathering = group_new() };
    outbox->writer = g_thread_pool_new(commit_on_thread, outbox, 1, true, NULL);
    return outbox;
}

void outbox_stop(struct outbox *outbox)
{
    g_thread_pool_free(outbox->writer, false, true);
}

struct batch *outbox_batch(struct outbox *outbox)
{
    return outbox->gathering.batch;
}

void outbox_after_commit(struct outbox *outbox, void (*function)(void *argument), void *argument)
{
    struct held_call call = { function, argument };
    g_array_append_val(outbox->gathering.calls, call);
}

void outbox_flush(struct outbox *outbox)
{
    while (!outbox->committing.batch &&
           (outbox->gathering.calls->len || !batch_is_empty(outbox->gathering.batch))) {
        outbox->committing = outbox->gathering;
        outbox->gathering = group_new();
        if (batch_is_empty(outbox->committing.batch))
            release_committed(outbox);
        else
            g_thread_pool_push(outbox->writer, outbox->committing.batch, NULL);
    }
}
