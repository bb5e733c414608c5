#include "scheduler/server/nodes.h"

#include "common/clock.h"
#include "common/daemon/process.h"
#include "common/daemon/tcp.h"
#include "common/daemon/tls_link.h"
#include "common/log.h"
#include "scheduler/server/outbox.h"

enum {
    HELLO_PATIENCE_S = 10
};

/* One connection. It is counted, since messages for it may wait in the outbox. */
struct peer {
    struct nodes *nodes;
    struct link *link; /* NULL once closed. */
    Hello *hello;      /* NULL until it has been welcomed. */
    unsigned node;
};

struct nodes {
    struct server *server;
    SSL_CTX *tls;
    struct peer **peers; /* By node; NULL while it is down. */
};

static void peer_clear(void *peer)
{
    message_free(((struct peer *)peer)->hello);
}

static void peer_close(struct peer *peer)
{
    link_free(take_pointer(&peer->link));
    g_rc_box_release_full(peer, peer_clear);
}

struct held_message {
    struct peer *peer;
    ToNode *message;
};

/* The other nodes need to know only whose job it is. */
static void strip_payload(Launch *launch)
{
    JobContext bare = JOB_CONTEXT__INIT;
    bare.identity = launch->context->identity;
    bare.umask = launch->context->umask;
    automessage JobContext *whole = launch->context;
    launch->context = message_copy(&bare);
    free(take_pointer(&launch->script.data));
    launch->script.len = 0;
}

static void send_held(void *argument)
{
    autofree struct held_message *held = argument;
    automessage ToNode *message = held->message;
    bool sendable = held->peer->link != NULL;
    if (sendable && message->kind_case == TO_NODE__KIND_LAUNCH) {
        /* Only now is the payload sure to be in the store. */
        Launch *launch = message->launch;
        JobContext *context =
            store_read_payload(held->peer->nodes->server->store,
                               launch->allocation->job->submission->id, &launch->script);
        message_free(launch->context);
        launch->context = context;
        sendable = context != NULL;
        if (sendable && launch->share > 0)
            strip_payload(launch);
    }
    if (sendable)
        link_send(held->peer->link, message);
    g_rc_box_release_full(held->peer, peer_clear);
}

static void send_after_commit(struct nodes *nodes, unsigned node, const ToNode *message)
{
    if (!nodes->peers[node])
        return;
    struct held_message *held = xcalloc(1, sizeof *held);
    *held = (struct held_message){ g_rc_box_acquire(nodes->peers[node]), message_copy(message) };
    outbox_after_commit(nodes->server->outbox, send_held, held);
}

const Hello *nodes_hello(const struct nodes *nodes, unsigned node)
{
    return nodes->peers[node] ? nodes->peers[node]->hello : NULL;
}

static const Hello *hello_of(const struct nodes *nodes, const char *name)
{
    const struct site_node *node = site_find_node(nodes->server->site, name);
    return node ? nodes_hello(nodes, node->index) : NULL;
}

Allocation nodes_locate(const struct nodes *nodes, const JobInfo *job)
{
    Allocation allocation = ALLOCATION__INIT;
    allocation.job = (JobInfo *)job;
    allocation.cluster = nodes->server->site->cluster_name;
    allocation.n_relay_addresses = job->status->n_shares;
    allocation.relay_addresses = xcalloc(job->status->n_shares, sizeof(char *));
    for (size_t i = 0; i < job->status->n_shares; i++) {
        const Hello *hello = hello_of(nodes, job->status->shares[i]->node);
        allocation.relay_addresses[i] = hello ? hello->relay_address : "";
    }
    return allocation;
}

void nodes_launch(struct nodes *nodes, const struct action *action, const JobInfo *job)
{
    Allocation allocation = nodes_locate(nodes, job);
    autofree char **addresses = allocation.relay_addresses;
    JobContext placeholder = JOB_CONTEXT__INIT;
    Launch launch = LAUNCH__INIT;
    launch.allocation = &allocation;
    launch.share = action->share;
    MESSAGE_SET(&launch, is_patient, action->is_patient);
    launch.context = &placeholder;
    launch.kill_wait_s = nodes->server->site->kill_wait_s;
    const ImageRef *image = action->share == 0 ? job->status->image : NULL;
    const Hello *source = image ? hello_of(nodes, image->node) : NULL;
    if (source && source != nodes_hello(nodes, action->node))
        launch.image_address = source->image_address;

    ToNode message = TO_NODE__INIT;
    message.kind_case = TO_NODE__KIND_LAUNCH;
    message.launch = &launch;
    send_after_commit(nodes, action->node, &message);
}

void nodes_instruct(struct nodes *nodes, const struct action *action)
{
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = action->job;
    id.attempt = action->attempt;
    Order order = action->order;
    ToNode message = TO_NODE__INIT;
    if (action->kind == ACTION_FORGET) {
        message.kind_case = TO_NODE__KIND_FORGET;
        message.forget = &id;
    } else {
        order.id = &id;
        JobInfo job;
        if (action->explains && core_describe_job(nodes->server->core, action->job, &job))
            order.why = job.status->note;
        message.kind_case = TO_NODE__KIND_ORDER;
        message.order = &order;
    }
    send_after_commit(nodes, action->node, &message);
}

static void refuse(struct peer *peer, const char *node, const char *why)
{
    log_line("turned away an executor for node %s: %s", node, why);
    ToNode message = TO_NODE__INIT;
    message.kind_case = TO_NODE__KIND_REFUSAL;
    message.refusal = (char *)why;
    link_send(peer->link, &message);
    link_expect_within(peer->link, HELLO_PATIENCE_S);
}

static void send_welcome(struct peer *peer, const struct site_node *config)
{
    GresConfig gres[MAX_NODE_GRES], *list[MAX_NODE_GRES];
    for (unsigned i = 0; i < config->gres_count; i++) {
        list[i] = &gres[i];
        gres_config__init(&gres[i]);
        gres[i].name = config->gres[i].name;
        gres[i].type = config->gres[i].type;
        gres[i].count = config->gres[i].count;
        gres[i].files = config->gres[i].files;
        gres[i].n_files = g_strv_length(config->gres[i].files);
    }
    Welcome welcome = WELCOME__INIT;
    welcome.cpus = config->cpus;
    welcome.memory_mib = config->memory_mib;
    welcome.gres = list;
    welcome.n_gres = config->gres_count;
    welcome.reclaim_deadline_s = peer->nodes->server->site->reclaim_deadline_s;
    welcome.image_cap_mib = peer->nodes->server->site->image_cap_mib;
    welcome.threads_per_core = config->cpus_per_core;
    ToNode message = TO_NODE__INIT;
    message.kind_case = TO_NODE__KIND_WELCOME;
    message.welcome = &welcome;
    link_send(peer->link, &message);
}

static void on_hello(struct peer *peer, Hello *hello)
{
    struct nodes *nodes = peer->nodes;
    struct server *server = nodes->server;
    const struct site_node *config = site_find_node(server->site, hello->node);
    if (!config) {
        refuse(peer, hello->node, "the configuration has no node of that name");
        return;
    }
    /* A second executor under one name would have the first one's jobs started again. The node's
     * own return after a reboot waits only until the dead link is noticed. */
    struct peer *earlier = nodes->peers[config->index];
    if (earlier && g_strcmp0(earlier->hello->epoch, hello->epoch) != 0) {
        refuse(peer, hello->node, "another executor is connected under that name");
        return;
    }
    if (earlier)
        peer_close(earlier);
    peer->node = config->index;
    peer->hello = message_copy(hello);
    nodes->peers[peer->node] = peer;
    log_line("node %s is up", config->name);

    send_welcome(peer, config);
    core_node_up(server->core, wall_clock_ms(), peer->node, hello);
}

static void on_closed(void *owner, const char *why)
{
    struct peer *peer = owner;
    struct server *server = peer->nodes->server;
    if (peer->hello) {
        log_line("node %s is down: %s", peer->hello->node, why);
        peer->nodes->peers[peer->node] = NULL;
        core_node_down(server->core, wall_clock_ms(), peer->node);
        server_act(server);
    } else {
        log_line("a connection ended before it named a node: %s", why);
    }
    peer_close(peer);
}

static void on_ended(const struct peer *peer, const AttemptEnd *end)
{
    struct server *server = peer->nodes->server;
    if (end->n_steps)
        batch_put_steps(outbox_batch(server->outbox), end);
    core_attempt_ended(server->core, wall_clock_ms(), peer->node, end);
}

static void on_message(void *owner, void *received)
{
    struct peer *peer = owner;
    struct server *server = peer->nodes->server;
    automessage FromNode *message = received;
    if ((message->kind_case == FROM_NODE__KIND_HELLO) == (peer->hello != NULL)) {
        on_closed(peer, "it spoke out of turn");
        return;
    }
    if (message->kind_case == FROM_NODE__KIND_HELLO)
        on_hello(peer, message->hello);
    else if (message->kind_case == FROM_NODE__KIND_STARTED)
        core_attempt_started(server->core, wall_clock_ms(), peer->node, message->started);
    else if (message->kind_case == FROM_NODE__KIND_FOUND)
        core_attempt_found(server->core, wall_clock_ms(), peer->node, message->found);
    else if (message->kind_case == FROM_NODE__KIND_GPU_MAKES)
        core_node_gpus(server->core, wall_clock_ms(), peer->node, message->gpu_makes);
    else if (message->kind_case == FROM_NODE__KIND_ENDED)
        on_ended(peer, message->ended);
    server_act(server);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *argument)
{
    static const struct link_handlers handlers = { .incoming = &from_node__descriptor,
                                                   .received = on_message,
                                                   .closed = on_closed };
    struct nodes *nodes = argument;
    tcp_tune(fd);
    struct peer *peer = g_rc_box_new0(struct peer);
    peer->nodes = nodes;
    peer->link = link_new_tls(nodes->server->loop, fd, nodes->tls, true, &handlers, peer);
    link_expect_within(peer->link, HELLO_PATIENCE_S);
}

struct nodes *nodes_new(struct server *server, int listening_fd, SSL_CTX *tls)
{
    struct nodes *nodes = xcalloc(1, sizeof *nodes);
    *nodes =
        (struct nodes){ server, tls, xcalloc(server->site->node_count, sizeof(struct peer *)) };
    daemon_loop_accept(server->loop, listening_fd, 0, on_accept, nodes);
    return nodes;
}
