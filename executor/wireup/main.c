/* sublet-wireup: the MPI server of one step on one node. See executor/wireup/wireup.h. */
#include <signal.h>
#include <string.h>

#include "common/link.h"
#include "common/log.h"
#include "executor/wireup/pmi_sockets.h"
#include "executor/wireup/pmix_host.h"
#include "executor/wireup/pmix_peers.h"
#include "executor/wireup/wireup.h"

struct server {
    struct event_base *loop;
    struct link *agent;
    struct pmi *pmi;
    struct pmix_host pmix;
    enum {
        PMIX_UNWANTED,
        PMIX_SERVING,
        PMIX_BROKEN
    } pmix_state;
};

/* Returns whether it serves. */
static bool need_pmix(struct server *server)
{
    struct error err;
    if (server->pmix_state == PMIX_UNWANTED) {
        server->pmix_state = pmix_host_start(&server->pmix, &err) < 0 ? PMIX_BROKEN : PMIX_SERVING;
        if (server->pmix_state == PMIX_BROKEN)
            outlet_fail(server->pmix.outlet, err.message);
    }
    return server->pmix_state == PMIX_SERVING;
}

static void on_first_client(evutil_socket_t fd, short events, void *server)
{
    need_pmix(server);
}

static void take_gathered(struct server *server, const Exchange *exchange)
{
    autofree char *tag =
        xstrndup(exchange->tag.len ? (char *)exchange->tag.data : "", exchange->tag.len);
    if (strcmp(tag, PMI_BARRIER_TAG) == 0)
        pmi_gathered(server->pmi, exchange->data);
    else if (need_pmix(server))
        pmix_peers_gathered(tag, exchange->data);
}

/* The agent reports the node as done only after this, so that an Abort is never too late. */
static void leave_if_idle(void *owner)
{
    struct server *server = owner;
    if (roster_all_exited(server->pmix.roster) && link_backlog(server->agent) == 0)
        event_base_loopbreak(server->loop);
}

static void on_received(void *owner, void *received)
{
    struct server *server = owner;
    automessage ToWireup *message = received;
    mailbox_drain(server->pmix.mailbox);
    if (message->kind_case == TO_WIREUP__KIND_GATHERED)
        take_gathered(server, message->gathered);
    else if (message->kind_case == TO_WIREUP__KIND_EXIT)
        roster_exit(server->pmix.roster, message->exit->rank, message->exit->wait_status);
    leave_if_idle(server);
}

static void on_closed(void *owner, const char *why)
{
    struct server *server = owner;
    event_base_loopbreak(server->loop);
}

static void send_to_agent(void *owner, const FromAgent *message)
{
    struct server *server = owner;
    link_send(server->agent, message);
}

int main(void)
{
    static const struct link_handlers handlers = {
        .incoming = &to_wireup__descriptor,
        .received = on_received,
        .closed = on_closed,
        .drained = leave_if_idle,
    };
    static struct server server;
    static const struct outlet outlet = { .send = send_to_agent, .owner = &server };

    signal(SIGPIPE, SIG_IGN);
    struct error err;
    ToWireup *first = message_receive(WIREUP_AGENT_FD, &to_wireup__descriptor);
    if (!first || first->kind_case != TO_WIREUP__KIND_START) {
        error_set(&err, EINVAL, "only a job's agent runs this program");
        log_fatal(&err);
    }
    const WireupStart *step = first->start;
    server.loop = event_base_new();
    server.pmix = (struct pmix_host){
        .step = step,
        .listener_fd = WIREUP_LISTENER_FD,
        .mailbox = mailbox_new(server.loop, &err),
        .roster = roster_new(step->layout->nodes[step->node], &outlet),
        .outlet = &outlet,
    };
    if (!server.pmix.mailbox)
        log_fatal(&err);
    server.agent = link_new(server.loop, WIREUP_AGENT_FD, &handlers, &server);
    server.pmi =
        pmi_sockets_serve(server.loop, WIREUP_FIRST_TASK_FD, step, server.pmix.roster, &outlet);
    event_base_once(server.loop, WIREUP_LISTENER_FD, EV_READ, on_first_client, &server, NULL);
    event_base_dispatch(server.loop);
    if (server.pmix_state == PMIX_SERVING)
        pmix_host_stop();
    return 0;
}
