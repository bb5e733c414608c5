/* An amount of each resource that nodes have. */
#pragma once

#include "partitions/site.h"

struct room {
    int64_t cpus;
    int64_t memory_mib;
    int32_t gres[MAX_NODE_GRES]; /* gres.h has their order. */
};

static inline struct room room_add(struct room a, struct room b)
{
    a.cpus += b.cpus;
    a.memory_mib += b.memory_mib;
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        a.gres[i] += b.gres[i];
    return a;
}

static inline struct room room_subtract(struct room a, struct room b)
{
    a.cpus -= b.cpus;
    a.memory_mib -= b.memory_mib;
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        a.gres[i] -= b.gres[i];
    return a;
}

static inline struct room room_min(struct room a, struct room b)
{
    a.cpus = MIN(a.cpus, b.cpus);
    a.memory_mib = MIN(a.memory_mib, b.memory_mib);
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        a.gres[i] = MIN(a.gres[i], b.gres[i]);
    return a;
}

static inline struct room room_max(struct room a, struct room b)
{
    return room_subtract(room_add(a, b), room_min(a, b));
}

static inline bool room_holds(struct room room, struct room need)
{
    if (room.cpus < need.cpus || room.memory_mib < need.memory_mib)
        return false;
    int lacks = 0; /* Without a branch, the loop becomes a few vector instructions. */
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        lacks |= room.gres[i] < need.gres[i];
    return !lacks;
}
