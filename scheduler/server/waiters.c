#include "scheduler/server/waiters.h"

#include "common/message.h"
#include "scheduler/server/clients.h"
#include "scheduler/server/outbox.h"

struct waiters {
    struct server *server;
    GHashTable *clients; /* A GSList of them for each submission. */
};

struct waiters *waiters_new(struct server *server)
{
    struct waiters *waiters = xcalloc(1, sizeof *waiters);
    *waiters = (struct waiters){ server, g_hash_table_new(NULL, NULL) };
    return waiters;
}

/* The store has the last word, since the core lets go of an array's tasks as they age. */
static void answer(void *argument)
{
    struct client *client = argument;
    uint32_t id = client->request->await_job->id;
    int exit_code = store_exit_code(client->server->store, id);
    if (exit_code < 0) {
        struct error err;
        error_set(&err, ENOENT, "there is no submission %u", id);
        client_refuse(client, &err);
    } else {
        Reply reply = REPLY__INIT;
        MESSAGE_SET(&reply, exit_code, (uint32_t)exit_code);
        client_reply(client, &reply);
    }
    client_unref(client);
}

void waiters_wake(struct waiters *waiters, uint32_t submission)
{
    g_autoptr(GSList) clients = g_hash_table_lookup(waiters->clients, GUINT_TO_POINTER(submission));
    g_hash_table_remove(waiters->clients, GUINT_TO_POINTER(submission));
    for (const GSList *item = clients; item; item = item->next)
        outbox_after_commit(waiters->server->outbox, answer, item->data);
}

void serve_await_job(struct client *client)
{
    struct server *server = client->server;
    uint32_t id = client->request->await_job->id;
    if (!core_submission_is_active(server->core, id)) {
        outbox_after_commit(server->outbox, answer, client_ref(client));
        outbox_flush(server->outbox);
        return;
    }
    GSList *clients = g_hash_table_lookup(server->waiters->clients, GUINT_TO_POINTER(id));
    for (GSList *item = clients, *next; item; item = next) {
        next = item->next;
        if (client_has_gone(item->data)) {
            client_unref(item->data);
            clients = g_slist_delete_link(clients, item);
        }
    }
    g_hash_table_insert(server->waiters->clients, GUINT_TO_POINTER(id),
                        g_slist_prepend(clients, client_ref(client)));
}
