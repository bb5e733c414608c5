#include "executor/node/uplink.h"

#include <string.h>

#include "common/clock.h"
#include "common/daemon/tls_link.h"
#include "common/log.h"
#include "executor/node/attempts.h"
#include "executor/node/cgroups.h"
#include "executor/node/cpus.h"
#include "executor/node/devices.h"
#include "executor/node/transfer.h"

enum {
    FIRST_RETRY_MS = 10,
    LAST_RETRY_MS = 500,
    WELCOME_PATIENCE_S = 30,
    SYSTEM_MEMORY_PERCENT = 5
};

struct uplink {
    struct node *node;
    struct tcp_address scheduler;
    SSL_CTX *tls;
    struct link *link; /* NULL between tries. */
    bool welcomed;
    struct event *retry_timer;
    int64_t retry_ms;
    char *last_complaint; /* Each is logged once. */
};

static void try_again(void *argument, const char *why)
{
    struct uplink *uplink = argument;
    if (g_strcmp0(why, uplink->last_complaint) != 0)
        log_line("no link to the scheduler: %s", why);
    free(uplink->last_complaint);
    uplink->last_complaint = xstrdup(why);
    link_free(take_pointer(&uplink->link));
    uplink->welcomed = false;
    struct timeval delay = timeval_from_ms(uplink->retry_ms);
    evtimer_add(uplink->retry_timer, &delay);
    uplink->retry_ms = MIN(2 * uplink->retry_ms, LAST_RETRY_MS);
}

static void report_gpu_makes(const struct uplink *uplink)
{
    g_auto(GStrv) makes = devices_list_makes(uplink->node->devices, NULL);
    GpuMakes report = GPU_MAKES__INIT;
    report.makes = makes;
    report.n_makes = g_strv_length(makes);
    FromNode message = FROM_NODE__INIT;
    message.kind_case = FROM_NODE__KIND_GPU_MAKES;
    message.gpu_makes = &report;
    if (report.n_makes)
        link_send(uplink->link, &message);
}

static void on_welcome(struct uplink *uplink, const Welcome *welcome)
{
    struct node *node = uplink->node;
    log_line("joined the scheduler as node %s", node->name);
    free(take_pointer(&uplink->last_complaint));
    uplink->welcomed = true;
    uplink->retry_ms = FIRST_RETRY_MS;
    cpus_declare(node->cpus, welcome->cpus, welcome->threads_per_core == 1,
                 (unsigned)MAX(node->neighbour, 0));
    node->cpu_count = welcome->cpus;
    devices_declare(node->devices, welcome, (unsigned)MAX(node->neighbour, 0));
    /* Memory that the machine has beyond what is declared gives frozen guests somewhere to wait. */
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t installed_mib = MIN(installed, cgroups_memory_capacity(node->cgroups)) >> 20;
    node->memory_mib =
        MAX(welcome->memory_mib, installed_mib * (100 - SYSTEM_MEMORY_PERCENT) / 100);
    node->reclaim_deadline_ms = (int64_t)welcome->reclaim_deadline_s * 1000;
    node->image_cap_mib = welcome->image_cap_mib;
    report_gpu_makes(uplink);
    attempts_report_all(node->attempts);
    event_active(node->start_waiting, EV_TIMEOUT, 0);
}

static void on_message(void *owner, void *received)
{
    struct uplink *uplink = owner;
    struct attempts *attempts = uplink->node->attempts;
    automessage ToNode *message = received;
    switch (message->kind_case) {
    case TO_NODE__KIND_WELCOME:
        on_welcome(uplink, message->welcome);
        break;
    case TO_NODE__KIND_LAUNCH:
        attempts_launch(attempts, take_pointer(&message->launch));
        break;
    case TO_NODE__KIND_ORDER:
        attempts_order(attempts, message->order);
        break;
    case TO_NODE__KIND_FORGET:
        attempts_forget(attempts, message->forget);
        break;
    case TO_NODE__KIND_REFUSAL:
        try_again(uplink, message->refusal);
        break;
    default:
        log_line("the scheduler sent a message that this version does not know");
    }
}

static void say_hello(struct uplink *uplink, const char *image_address)
{
    const struct node *node = uplink->node;
    g_autoptr(GPtrArray) ids = attempts_list(node->attempts);
    Hello hello = HELLO__INIT;
    hello.node = (char *)node->name;
    hello.host = (char *)g_get_host_name();
    hello.epoch = node->spool.epoch;
    hello.image_address = (char *)image_address;
    hello.relay_address = (char *)node->relay_address;
    hello.attempts = (AttemptId **)ids->pdata;
    hello.n_attempts = ids->len;
    hello.shortcomings = (char **)node->shortcomings->pdata;
    hello.n_shortcomings = node->shortcomings->len;
    FromNode message = FROM_NODE__INIT;
    message.kind_case = FROM_NODE__KIND_HELLO;
    message.hello = &hello;
    link_send(uplink->link, &message);
}

static void connect_now(evutil_socket_t unused, short events, void *argument)
{
    static const struct link_handlers handlers = { .incoming = &to_node__descriptor,
                                                   .received = on_message,
                                                   .closed = try_again };
    struct uplink *uplink = argument;
    struct node *node = uplink->node;
    struct error err;
    autoclose int fd = tcp_connect(&uplink->scheduler, SOCK_NONBLOCK, &err);
    /* Other nodes are taken to reach this one at the address by which it reaches the scheduler. */
    const char *image_address =
        fd < 0 ? NULL : transfers_serve(node->transfers, tcp_local_address(fd), &err);
    if (!image_address) {
        try_again(uplink, err.message);
        return;
    }
    uplink->link = link_new_tls(node->loop, take_fd(&fd), uplink->tls, false, &handlers, uplink);
    link_expect_within(uplink->link, WELCOME_PATIENCE_S);
    say_hello(uplink, image_address);
}

struct uplink *uplink_new(struct node *node, struct tcp_address scheduler, SSL_CTX *tls)
{
    struct uplink *uplink = xcalloc(1, sizeof *uplink);
    *uplink = (struct uplink){
        .node = node,
        .scheduler = scheduler,
        .tls = tls,
        .retry_timer = evtimer_new(node->loop, connect_now, uplink),
        .retry_ms = FIRST_RETRY_MS,
    };
    event_active(uplink->retry_timer, EV_TIMEOUT, 0);
    return uplink;
}

void uplink_report_started(struct uplink *uplink, const AttemptId *id)
{
    FromNode message = FROM_NODE__INIT;
    message.kind_case = FROM_NODE__KIND_STARTED;
    message.started = (AttemptId *)id;
    if (uplink->welcomed)
        link_send(uplink->link, &message);
}

void uplink_report_ended(struct uplink *uplink, const AttemptEnd *end)
{
    FromNode message = FROM_NODE__INIT;
    message.kind_case = FROM_NODE__KIND_ENDED;
    message.ended = (AttemptEnd *)end;
    if (uplink->welcomed)
        link_send(uplink->link, &message);
}

void uplink_report_finding(struct uplink *uplink, const AttemptId *id, const Finding *finding)
{
    AttemptFinding found = ATTEMPT_FINDING__INIT;
    found.id = (AttemptId *)id;
    found.finding = (Finding *)finding;
    FromNode message = FROM_NODE__INIT;
    message.kind_case = FROM_NODE__KIND_FOUND;
    message.found = &found;
    if (uplink->welcomed)
        link_send(uplink->link, &message);
}
