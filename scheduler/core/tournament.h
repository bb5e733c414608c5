/* Takes the lowest of some keys again and again. Unlike a sort it starts in linear time, and a key
 * that has been taken can come back higher. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define NO_KEY UINT64_MAX

/* keys[count + i] is entrant i's, and each before those is the lower of two. */
struct tournament {
    uint64_t *keys;
    unsigned count;
    unsigned index_bits; /* A key ends in its entrant's index. */
};

/* Nobody is in it yet. The caller enters some, starts it, and in the end clears it. */
static inline struct tournament tournament_new(unsigned count)
{
    count = MAX(count, 1);
    struct tournament tournament = { g_new(uint64_t, 2 * count), count, g_bit_storage(count) };
    memset(tournament.keys + count, 0xff, count * sizeof(uint64_t));
    return tournament;
}

/* The highest value that fits in a key. Those above it count as equal. */
static inline uint64_t tournament_limit(const struct tournament *tournament)
{
    return (NO_KEY >> tournament->index_bits) - 1;
}

/* A value of NO_KEY leaves the entrant out. */
static inline void tournament_enter(struct tournament *tournament, unsigned index, uint64_t value)
{
    tournament->keys[tournament->count + index] =
        value == NO_KEY
            ? NO_KEY
            : MIN(value, tournament_limit(tournament)) << tournament->index_bits | index;
}

static inline void tournament_start(struct tournament *tournament)
{
    uint64_t *keys = tournament->keys;
    for (size_t i = tournament->count - 1; i > 0; i--)
        keys[i] = MIN(keys[2 * i], keys[2 * i + 1]);
}

/* Returns false if nobody is left. */
static inline bool tournament_winner(const struct tournament *tournament, unsigned *index)
{
    *index = (unsigned)(tournament->keys[1] & ((UINT64_C(1) << tournament->index_bits) - 1));
    return tournament->keys[1] != NO_KEY;
}

static inline void tournament_change(struct tournament *tournament, unsigned index, uint64_t value)
{
    uint64_t *keys = tournament->keys;
    tournament_enter(tournament, index, value);
    for (size_t i = (tournament->count + index) / 2; i > 0; i /= 2)
        keys[i] = MIN(keys[2 * i], keys[2 * i + 1]);
}

static inline void tournament_clear(struct tournament *tournament)
{
    g_free(tournament->keys);
}
