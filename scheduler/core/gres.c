#include "scheduler/core/gres.h"

#include <string.h>

#include "common/message.h"

bool gres_counts(const GresRequest *want, const char *name, const char *type)
{
    return strcmp(want->name, name) == 0 && (!want->type || g_strcmp0(want->type, type) == 0);
}

static bool counts_place(const GresRequest *want, const struct node *node, unsigned place)
{
    return gres_counts(want, node->config->gres[place].name, node->config->gres[place].type);
}

struct room gres_view(struct wants wants, const struct node *node, struct room room)
{
    struct room view = { .cpus = room.cpus, .memory_mib = room.memory_mib };
    for (unsigned w = 0; w < wants.count; w++)
        for (unsigned i = 0; i < node->config->gres_count; i++)
            if (counts_place(wants.items[w], node, i))
                view.gres[w] += room.gres[i];
    return view;
}

/* Adds to `taken` until the entry counts `amount` in it. */
static void take(const GresRequest *want, int32_t amount, const struct node *node,
                 const struct room *room, struct room *taken)
{
    int32_t spare[MAX_NODE_GRES] = { 0 };
    for (unsigned i = 0; i < node->config->gres_count; i++)
        if (counts_place(want, node, i)) {
            amount -= taken->gres[i];
            spare[i] = MAX(room->gres[i] - taken->gres[i], 0);
        }
    unsigned first = 0;
    while (first < MAX_NODE_GRES && spare[first] < amount)
        first++;
    for (unsigned i = first % MAX_NODE_GRES; i < MAX_NODE_GRES && amount > 0; i++) {
        int32_t part = MIN(spare[i], amount);
        taken->gres[i] += part;
        amount -= part;
    }
}

struct room gres_choose(struct wants wants, const struct node *node, struct room room,
                        struct room need)
{
    struct room taken = { .cpus = need.cpus, .memory_mib = need.memory_mib };
    for (unsigned w = 0; w < wants.count; w++)
        if (wants.items[w]->type)
            take(wants.items[w], need.gres[w], node, &room, &taken);
    for (unsigned w = 0; w < wants.count; w++)
        if (!wants.items[w]->type)
            take(wants.items[w], need.gres[w], node, &room, &taken);
    return taken;
}

/* Returns -1 if the node has no such resource. */
static int place_of(const GresShare *gres, const struct node *node)
{
    for (unsigned i = 0; i < node->config->gres_count; i++)
        if (strcmp(node->config->gres[i].name, gres->name) == 0 &&
            g_strcmp0(node->config->gres[i].type, gres->type) == 0)
            return (int)i;
    return -1;
}

struct room share_size(const Share *share, const struct node *node)
{
    struct room room = { .cpus = share->cpus, .memory_mib = (int64_t)share->memory_mib };
    for (size_t i = 0; i < share->n_gres; i++) {
        int place = place_of(share->gres[i], node);
        if (place >= 0)
            room.gres[place] = (int32_t)share->gres[i]->count;
    }
    return room;
}

bool node_has_types_of(const struct node *node, const Share *share)
{
    for (size_t i = 0; i < share->n_gres; i++)
        if (place_of(share->gres[i], node) < 0)
            return false;
    return true;
}

bool shares_have_same_gres(const Share *a, const Share *b)
{
    bool same = a->n_gres == b->n_gres;
    for (size_t i = 0; same && i < a->n_gres; i++)
        same = a->gres[i]->count == b->gres[i]->count &&
               strcmp(a->gres[i]->name, b->gres[i]->name) == 0 &&
               g_strcmp0(a->gres[i]->type, b->gres[i]->type) == 0;
    return same;
}

void share_set_size(Share *share, const struct node *node, struct room room)
{
    share->cpus = (uint32_t)room.cpus;
    share->memory_mib = (uint64_t)room.memory_mib;
    for (unsigned i = 0; i < node->config->gres_count; i++) {
        if (room.gres[i] == 0)
            continue;
        GresShare gres = GRES_SHARE__INIT;
        gres.name = node->config->gres[i].name;
        gres.type = node->config->gres[i].type;
        gres.count = (uint64_t)room.gres[i];
        share->gres = xreallocarray(share->gres, share->n_gres + 1, sizeof(GresShare *));
        share->gres[share->n_gres++] = message_copy(&gres);
    }
}
