#include "scheduler/server/clients.h"

#include <event2/listener.h>

#include "common/clock.h"
#include "common/link.h"
#include "scheduler/server/outbox.h"

enum {
    MAX_CONNECTIONS_PER_USER = 4096
};

struct doorway {
    struct server *server;
    GHashTable *per_user; /* Counts of connections, by uid. */
};

static unsigned count_connection(GHashTable *per_user, uid_t uid, int step)
{
    unsigned count =
        GPOINTER_TO_UINT(g_hash_table_lookup(per_user, GUINT_TO_POINTER(uid))) + (unsigned)step;
    g_hash_table_insert(per_user, GUINT_TO_POINTER(uid), GUINT_TO_POINTER(count));
    return count;
}

struct client *client_ref(struct client *client)
{
    return g_rc_box_acquire(client);
}

static void client_clear(void *client)
{
    message_free(((struct client *)client)->request);
}

void client_unref(struct client *client)
{
    g_rc_box_release_full(client, client_clear);
}

void client_reply(struct client *client, Reply *reply)
{
    if (client_has_gone(client))
        return;
    MESSAGE_SET(reply, now, wall_clock_ms());
    link_send(client->link, reply);
    if (!reply->more) {
        message_free(take_pointer(&client->request));
        client->on_leaving = NULL;
        link_resume(client->link);
    }
}

void client_refuse(struct client *client, const struct error *err)
{
    Reply reply = REPLY__INIT;
    reply.error = (char *)err->message;
    client_reply(client, &reply);
}

struct held_reply {
    struct client *client;
    Reply *reply;
};

static void send_held(void *argument)
{
    autofree struct held_reply *held = argument;
    client_reply(held->client, held->reply);
    message_free(held->reply);
    client_unref(held->client);
}

void client_reply_after_commit(struct client *client, const Reply *reply)
{
    struct held_reply *held = xcalloc(1, sizeof *held);
    *held = (struct held_reply){ client_ref(client), message_copy(reply) };
    outbox_after_commit(client->server->outbox, send_held, held);
}

void client_when_drained(struct client *client, void (*function)(void *argument), void *argument)
{
    client->continuation = function;
    client->continuation_argument = argument;
}

static void on_drained(void *owner)
{
    struct client *client = owner;
    if (client->continuation)
        take_pointer (&client->continuation)(client->continuation_argument);
}

static void serve_control_jobs(struct client *client)
{
    struct server *server = client->server;
    uid_t uid = client->credentials.uid;
    struct caller caller = { .uid = uid, .is_admin = uid == 0 || uid == geteuid() };
    g_autoptr(GPtrArray) failures =
        core_control(server->core, wall_clock_ms(), caller, client->request->control_jobs);
    Reply reply = REPLY__INIT;
    reply.failures = (ControlFailure **)failures->pdata;
    reply.n_failures = failures->len;
    client_reply_after_commit(client, &reply);
    server_act(server);
}

static void (*const servers[])(struct client *client) = {
    [REQUEST__KIND_SUBMIT] = serve_submit,
    [REQUEST__KIND_LIST_JOBS] = serve_list_jobs,
    [REQUEST__KIND_DESCRIBE_CLUSTER] = serve_describe_cluster,
    [REQUEST__KIND_CONTROL_JOBS] = serve_control_jobs,
    [REQUEST__KIND_AWAIT_JOB] = serve_await_job,
    [REQUEST__KIND_WATCH_JOB] = serve_watch_job,
};

static void on_request(void *owner, void *request)
{
    struct client *client = owner;
    client->request = request;
    link_pause(client->link);
    size_t kind = client->request->kind_case;
    struct error err;
    if (count_connection(client->per_user, client->credentials.uid, 0) > MAX_CONNECTIONS_PER_USER) {
        error_set(&err, EMFILE, "you have more than %d commands waiting on the scheduler",
                  MAX_CONNECTIONS_PER_USER);
        client_refuse(client, &err);
    } else if (kind >= ARRAY_LENGTH(servers) || !servers[kind]) {
        error_set(&err, ENOTSUP,
                  "the scheduler, version " SUBLET_VERSION ", does not know this request");
        client_refuse(client, &err);
    } else {
        servers[kind](client);
    }
}

static void on_closed(void *owner, const char *why)
{
    struct client *client = owner;
    link_free(take_pointer(&client->link));
    count_connection(client->per_user, client->credentials.uid, -1);
    on_drained(client);
    if (client->on_leaving)
        client->on_leaving(client);
    client_unref(client);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *argument)
{
    static const struct link_handlers handlers = {
        .incoming = &request__descriptor,
        .received = on_request,
        .closed = on_closed,
        .drained = on_drained,
    };
    const struct doorway *doorway = argument;
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    /* A few past the limit are let in, to be told of it. */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0 ||
        count_connection(doorway->per_user, credentials.uid, 0) > MAX_CONNECTIONS_PER_USER + 64) {
        close(fd);
        return;
    }
    count_connection(doorway->per_user, credentials.uid, 1);
    struct client *client = g_rc_box_new0(struct client);
    client->server = doorway->server;
    client->credentials = credentials;
    client->per_user = doorway->per_user;
    client->link = link_new(doorway->server->loop, fd, &handlers, client);
}

void clients_serve(struct server *server, int listening_fd)
{
    struct doorway *doorway = xcalloc(1, sizeof *doorway);
    *doorway = (struct doorway){ server, g_hash_table_new(NULL, NULL) };
    evutil_make_socket_nonblocking(listening_fd);
    evconnlistener_new(server->loop, on_accept, doorway, LEV_OPT_CLOSE_ON_EXEC, 0, listening_fd);
}
