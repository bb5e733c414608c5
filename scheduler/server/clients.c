#include "scheduler/server/clients.h"

#include "common/clock.h"
#include "common/daemon/process.h"
#include "common/link.h"
#include "scheduler/server/outbox.h"

enum {
    MAX_CONNECTIONS_PER_USER = 4096,
    MAX_INCOMING_BYTES_PER_USER = 256 << 20,
};

/* What one user's commands hold together. */
struct allowance {
    unsigned connections;
    size_t incoming_bytes_left;
};

struct doorway {
    struct server *server;
    GHashTable *allowances; /* By uid. */
};

static struct allowance *allowance_of(const struct doorway *doorway, uid_t uid)
{
    struct allowance *allowance = g_hash_table_lookup(doorway->allowances, GUINT_TO_POINTER(uid));
    if (!allowance) {
        allowance = xcalloc(1, sizeof *allowance);
        allowance->incoming_bytes_left = MAX_INCOMING_BYTES_PER_USER;
        g_hash_table_insert(doorway->allowances, GUINT_TO_POINTER(uid), allowance);
    }
    return allowance;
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

void client_send(struct client *client, const void *reply, bool more)
{
    if (client_has_gone(client))
        return;
    link_send(client->link, reply);
    if (!more) {
        message_free(take_pointer(&client->request));
        client->on_leaving = NULL;
    }
}

void client_reply(struct client *client, Reply *reply)
{
    MESSAGE_SET(reply, now, wall_clock_ms());
    client_send(client, reply, reply->more);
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
    /* One that does not read its replies gets no more of them. */
    if (client->link && !client->request)
        link_resume(client->link);
    if (client->continuation)
        take_pointer (&client->continuation)(client->continuation_argument);
}

struct caller caller_of(const struct client *client)
{
    uid_t uid = client->credentials.uid;
    return (struct caller){ .uid = uid, .is_admin = uid == 0 || uid == geteuid() };
}

const Submission *client_own_submission(const struct client *client, uint32_t id, struct error *err)
{
    const Submission *submission = core_find_submission(client->server->core, id);
    struct caller caller = caller_of(client);
    if (!submission)
        error_set(err, ENOENT, "there is no such job");
    else if (submission->uid != caller.uid && !caller.is_admin)
        error_set(err, EPERM, "it belongs to %s", submission->user);
    else
        return submission;
    return NULL;
}

static void serve_control_jobs(struct client *client)
{
    struct server *server = client->server;
    g_autoptr(GPtrArray) failures = core_control(server->core, wall_clock_ms(), caller_of(client),
                                                 client->request->control_jobs);
    Reply reply = REPLY__INIT;
    reply.failures = (ControlFailure **)failures->pdata;
    reply.n_failures = failures->len;
    client_reply_after_commit(client, &reply);
    server_act(server);
}

static void serve_control_nodes(struct client *client)
{
    struct server *server = client->server;
    struct error err;
    if (core_control_nodes(server->core, wall_clock_ms(), caller_of(client),
                           client->request->control_nodes, &err) < 0) {
        client_refuse(client, &err);
        return;
    }
    client_reply_after_commit(client, &(Reply)REPLY__INIT);
    server_act(server);
}

static void serve_list_shares(struct client *client)
{
    g_autoptr(GPtrArray) shares = core_list_shares(client->server->core, wall_clock_ms());
    Reply reply = REPLY__INIT;
    reply.shares = (FairShare **)shares->pdata;
    reply.n_shares = shares->len;
    client_reply(client, &reply);
}

static void (*const servers[])(struct client *client) = {
    [REQUEST__KIND_SUBMIT] = serve_submit,
    [REQUEST__KIND_LIST_JOBS] = serve_list_jobs,
    [REQUEST__KIND_DESCRIBE_CLUSTER] = serve_describe_cluster,
    [REQUEST__KIND_DESCRIBE_USER] = serve_describe_user,
    [REQUEST__KIND_CONTROL_JOBS] = serve_control_jobs,
    [REQUEST__KIND_UPDATE_JOB] = serve_update_job,
    [REQUEST__KIND_READ_SCRIPT] = serve_read_script,
    [REQUEST__KIND_AWAIT_JOB] = serve_await_job,
    [REQUEST__KIND_WATCH_JOB] = serve_watch_job,
    [REQUEST__KIND_CONTROL_NODES] = serve_control_nodes,
    [REQUEST__KIND_LIST_SHARES] = serve_list_shares,
};

static void on_request(void *owner, void *request)
{
    struct client *client = owner;
    client->request = request;
    link_pause(client->link);
    size_t kind = client->request->kind_case;
    struct error err;
    if (client->allowance->connections > MAX_CONNECTIONS_PER_USER) {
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
    client->allowance->connections--;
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
        allowance_of(doorway, credentials.uid)->connections > MAX_CONNECTIONS_PER_USER + 64) {
        close(fd);
        return;
    }
    struct client *client = g_rc_box_new0(struct client);
    client->server = doorway->server;
    client->credentials = credentials;
    client->allowance = allowance_of(doorway, credentials.uid);
    client->allowance->connections++;
    client->link = link_new(doorway->server->loop, fd, &handlers, client);
    link_share_budget(client->link, &client->allowance->incoming_bytes_left);
}

void clients_serve(struct server *server, int listening_fd)
{
    struct doorway *doorway = xcalloc(1, sizeof *doorway);
    *doorway = (struct doorway){ server, g_hash_table_new(NULL, NULL) };
    daemon_loop_accept(server->loop, listening_fd, 0, on_accept, doorway);
}
