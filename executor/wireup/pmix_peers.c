/* The tags are:
 *   fence DIGEST          gathered from the nodes of the ranks that the digest is of
 *   ask ID RANK NODE      NODE wants what RANK has published
 *   answer ID STATUS      sent back to it, with that data
 */
#include "executor/wireup/pmix_peers.h"

#include <glib.h>

#include "common/memory.h"
#include "common/message.h"
#include "executor/wireup/names.h"
#include "executor/wireup/rank_map.h"

static struct {
    const WireupStart *step;
    const struct outlet *outlet;
    struct mailbox *mailbox;
    char *namespace;
    uint32_t *node_of;
    GHashTable *awaited; /* For each "fence DIGEST" and "answer ID", a struct parcel. */
    unsigned questions;  /* Counted on libpmix's thread. */
} peers;

/* An exchange on its way from libpmix's thread to srun. */
struct parcel {
    char *tag;
    Exchange exchange; /* Owns its nodes and its data. */
    char *awaits;      /* NULL if nothing comes back. */
    pmix_modex_cbfunc_t done;
    void *done_argument;
};

static struct parcel *parcel_new(pmix_modex_cbfunc_t done, void *done_argument)
{
    struct parcel *parcel = xcalloc(1, sizeof *parcel);
    *parcel =
        (struct parcel){ .exchange = EXCHANGE__INIT, .done = done, .done_argument = done_argument };
    return parcel;
}

static void parcel_free(struct parcel *parcel)
{
    free(parcel->tag);
    free(parcel->exchange.nodes);
    g_free(parcel->exchange.data.data);
    free(parcel->awaits);
    free(parcel);
}

static ProtobufCBinaryData copy_bytes(const void *data, size_t size)
{
    return (ProtobufCBinaryData){ .len = size, .data = g_memdup2(data, size) };
}

static void dispatch(void *argument)
{
    struct parcel *parcel = argument;
    /* libpmix joins the calls for one set of ranks into one, until that is complete. */
    if (parcel->awaits && g_hash_table_contains(peers.awaited, parcel->awaits)) {
        parcel->done(PMIX_ERR_RESOURCE_BUSY, NULL, 0, parcel->done_argument, NULL, NULL);
        parcel_free(parcel);
        return;
    }
    outlet_contribute(peers.outlet, parcel->tag, parcel->exchange);
    if (parcel->awaits)
        g_hash_table_insert(peers.awaited, parcel->awaits, parcel);
    else
        parcel_free(parcel);
}

static void complete(const char *awaited, pmix_status_t status, ProtobufCBinaryData data)
{
    struct parcel *parcel = g_hash_table_lookup(peers.awaited, awaited);
    if (!parcel)
        return;
    g_hash_table_remove(peers.awaited, awaited);
    char *copy = g_memdup2(data.data, data.len);
    parcel->done(status, copy, data.len, parcel->done_argument, g_free, copy);
    parcel_free(parcel);
}

void pmix_peers_init(const WireupStart *step, const struct outlet *outlet, struct mailbox *mailbox)
{
    peers.step = step;
    peers.outlet = outlet;
    peers.mailbox = mailbox;
    peers.namespace = xasprintf(STEP_NAMESPACE, step->job, step->layout->id);
    peers.node_of = rank_map_new(step->layout);
    peers.awaited = g_hash_table_new(g_str_hash, g_str_equal);
}

static bool is_rank_of_step(const pmix_proc_t *proc)
{
    return strcmp(proc->nspace, peers.namespace) == 0 && proc->rank < peers.step->layout->tasks;
}

/* Names the fence by its ranks, in whatever order they come, and lists their nodes. */
static bool address_fence(const pmix_proc_t *procs, size_t count, struct parcel *parcel)
{
    const StepLayout *layout = peers.step->layout;
    autofree uint8_t *takes_part = xcalloc(layout->tasks, 1);
    autofree bool *has_rank = xcalloc(layout->n_nodes, sizeof *has_rank);
    bool whole = false;
    for (size_t i = 0; i < count; i++) {
        if (is_rank_of_step(&procs[i]))
            takes_part[procs[i].rank] = has_rank[peers.node_of[procs[i].rank]] = true;
        else if (strcmp(procs[i].nspace, peers.namespace) == 0 &&
                 procs[i].rank == PMIX_RANK_WILDCARD)
            whole = true;
        else
            return false;
    }
    g_autofree char *digest =
        whole ? NULL : g_compute_checksum_for_data(G_CHECKSUM_SHA256, takes_part, layout->tasks);
    parcel->tag = xasprintf("fence %s", digest ?: "all");
    parcel->exchange.nodes = xcalloc(layout->n_nodes, sizeof(uint32_t));
    for (uint32_t node = 0; !whole && node < layout->n_nodes; node++)
        if (has_rank[node])
            parcel->exchange.nodes[parcel->exchange.n_nodes++] = node;
    return true;
}

pmix_status_t pmix_peers_fence(const pmix_proc_t procs[], size_t n_procs, const pmix_info_t info[],
                               size_t n_info, char *data, size_t size, pmix_modex_cbfunc_t done,
                               void *done_argument)
{
    struct parcel *parcel = parcel_new(done, done_argument);
    if (!address_fence(procs, n_procs, parcel)) {
        parcel_free(parcel);
        return PMIX_ERR_NOT_FOUND;
    }
    parcel->awaits = xstrdup(parcel->tag);
    parcel->exchange.data = copy_bytes(data, size);
    mailbox_post(peers.mailbox, dispatch, parcel);
    return PMIX_SUCCESS;
}

pmix_status_t pmix_peers_fetch(const pmix_proc_t *proc, const pmix_info_t info[], size_t n_info,
                               pmix_modex_cbfunc_t done, void *done_argument)
{
    if (!is_rank_of_step(proc))
        return PMIX_ERR_NOT_FOUND;
    struct parcel *parcel = parcel_new(done, done_argument);
    unsigned id = ++peers.questions;
    parcel->tag = xasprintf("ask %u %u %u", id, proc->rank, peers.step->node);
    parcel->awaits = xasprintf("answer %u", id);
    MESSAGE_SET(&parcel->exchange, to, peers.node_of[proc->rank]);
    mailbox_post(peers.mailbox, dispatch, parcel);
    return PMIX_SUCCESS;
}

static void on_published(pmix_status_t status, char *data, size_t size, void *argument)
{
    struct parcel *parcel = argument;
    autofree char *start = parcel->tag;
    parcel->tag = xasprintf("%s %d", start, status);
    parcel->exchange.data = copy_bytes(data, size);
    mailbox_post(peers.mailbox, dispatch, parcel);
}

/* libpmix holds the question until the rank has published its data. */
static void answer(unsigned id, uint32_t rank, uint32_t node)
{
    struct parcel *parcel = parcel_new(NULL, NULL);
    parcel->tag = xasprintf("answer %u", id);
    MESSAGE_SET(&parcel->exchange, to, node);
    pmix_proc_t proc;
    PMIX_LOAD_PROCID(&proc, peers.namespace, rank);
    pmix_status_t status = PMIx_server_dmodex_request(&proc, on_published, parcel);
    if (status != PMIX_SUCCESS)
        on_published(status, NULL, 0, parcel);
}

void pmix_peers_gathered(const char *tag, ProtobufCBinaryData data)
{
    unsigned id, rank, node;
    int status;
    if (sscanf(tag, "ask %u %u %u", &id, &rank, &node) == 3) {
        answer(id, rank, node);
    } else if (sscanf(tag, "answer %u %d", &id, &status) == 2) {
        autofree char *awaited = xasprintf("answer %u", id);
        complete(awaited, status, data);
    } else {
        complete(tag, PMIX_SUCCESS, data);
    }
}
