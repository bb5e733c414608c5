#include "cli/step/hub.h"

#include <string.h>

#include "common/message.h"

enum {
    ROOM_FOR_HEADERS = 1 << 20
};

struct round {
    struct round *next;
    Exchange **parts;      /* By place among the round's nodes. */
    const Exchange *model; /* The first of them to come. */
    size_t count;
    size_t missing;
    size_t bytes;
};

struct hub {
    uint32_t nodes;
    struct round *rounds; /* The oldest first. */
    hub_sender *send;
    void *owner;
};

struct hub *hub_new(uint32_t nodes, hub_sender *send, void *owner)
{
    struct hub *hub = xcalloc(1, sizeof *hub);
    *hub = (struct hub){ .nodes = nodes, .send = send, .owner = owner };
    return hub;
}

static void remove_round(struct round **place)
{
    struct round *round = *place;
    *place = round->next;
    for (size_t i = 0; i < round->count; i++)
        message_free(round->parts[i]);
    free(round->parts);
    free(round);
}

void hub_free(struct hub *hub)
{
    while (hub && hub->rounds)
        remove_round(&hub->rounds);
    free(hub);
}

static size_t count_nodes(const struct hub *hub, const Exchange *exchange)
{
    return exchange->n_nodes ?: hub->nodes;
}

static uint32_t node_at(const Exchange *exchange, size_t place)
{
    return exchange->n_nodes ? exchange->nodes[place] : (uint32_t)place;
}

/* -1 if the node is not among them, or one of them is not the step's. */
static ssize_t find_place(const struct hub *hub, const Exchange *exchange, uint32_t node)
{
    ssize_t found = exchange->n_nodes ? -1 : (ssize_t)node;
    for (size_t place = 0; place < exchange->n_nodes; place++) {
        if (exchange->nodes[place] >= hub->nodes)
            return -1;
        if (exchange->nodes[place] == node)
            found = (ssize_t)place;
    }
    return found;
}

static bool belongs_to(const struct hub *hub, const struct round *round, const Exchange *exchange)
{
    const ProtobufCBinaryData *tag = &round->model->tag;
    if (round->count != count_nodes(hub, exchange) || tag->len != exchange->tag.len ||
        (tag->len > 0 && memcmp(tag->data, exchange->tag.data, tag->len) != 0))
        return false;
    if (round->count == hub->nodes)
        return true;
    return memcmp(round->model->nodes, exchange->nodes, round->count * sizeof(uint32_t)) == 0;
}

static void send_joined(const struct hub *hub, const struct round *round)
{
    autofree uint8_t *joined = xreallocarray(NULL, round->bytes + 1, 1);
    uint8_t *end = joined;
    for (size_t place = 0; place < round->count; place++)
        if (round->parts[place]->data.len > 0)
            end = mempcpy(end, round->parts[place]->data.data, round->parts[place]->data.len);
    Exchange gathered = *round->model;
    gathered.data = (ProtobufCBinaryData){ .len = round->bytes, .data = joined };
    for (size_t place = 0; place < round->count; place++)
        hub->send(hub->owner, node_at(&gathered, place), &gathered);
}

int hub_contribute(struct hub *hub, uint32_t node, const Exchange *contribution, struct error *err)
{
    if (contribution->has_to && contribution->to < hub->nodes) {
        hub->send(hub->owner, contribution->to, contribution);
        return 0;
    }
    ssize_t place = find_place(hub, contribution, node);
    if (contribution->has_to || place < 0)
        return error_set(err, EBADMSG, "its MPI server named the wrong nodes");

    struct round **at = &hub->rounds;
    while (*at && !(belongs_to(hub, *at, contribution) && !(*at)->parts[place]))
        at = &(*at)->next;
    Exchange *part = message_copy(contribution);
    if (!*at) {
        size_t count = count_nodes(hub, contribution);
        *at = xcalloc(1, sizeof **at);
        **at = (struct round){ .parts = xcalloc(count, sizeof(Exchange *)),
                               .model = part,
                               .count = count,
                               .missing = count };
    }
    struct round *round = *at;
    round->parts[place] = part;
    round->bytes += part->data.len;
    if (round->bytes > MAX_MESSAGE_BYTES - ROOM_FOR_HEADERS)
        return error_set(err, EMSGSIZE, "the tasks exchange more than %d MiB of MPI addresses",
                         (MAX_MESSAGE_BYTES - ROOM_FOR_HEADERS) >> 20);
    if (--round->missing == 0) {
        send_joined(hub, round);
        remove_round(at);
    }
    return 0;
}

bool hub_awaits(const struct hub *hub, uint32_t node)
{
    for (const struct round *round = hub->rounds; round; round = round->next) {
        ssize_t place = find_place(hub, round->model, node);
        if (place >= 0 && !round->parts[place])
            return true;
    }
    return false;
}
