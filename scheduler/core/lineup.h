/* The jobs that a demand may displace from some offers, each looked at and priced once. */
#pragma once

#include "scheduler/core/placement.h"

struct suspect {
    struct job *job;
    uint64_t cost;
    struct stake *stakes; /* A list. */
    bool taken;           /* It is among the victims, as things stand. */
};

/* What a suspect would give up on one offer. */
struct stake {
    struct suspect *suspect;
    struct stake *next; /* Of the same suspect. */
    unsigned offer;
    struct room room;
};

struct lineup {
    const struct demand *demand;
    const struct offer *offers;
    unsigned offer_count;
    GArray *cleared; /* The offers with the room of all suspects. */
    struct suspect *suspects;
    size_t suspect_count;
    struct stake *stakes; /* Those on offer i lie from first_stake[i] up to first_stake[i + 1]. */
    size_t *first_stake;
    size_t most_stakes; /* On one offer. */
};

/* Borrows the demand and the offers. Nobody is taken yet. */
struct lineup lineup_new(const struct core *core, int64_t now, const struct demand *demand,
                         const struct offer *offers, unsigned offer_count);
void lineup_clear(struct lineup *lineup);

/* Returns struct offers with the room of those that are taken. The caller unrefs it. */
GArray *lineup_offers(const struct lineup *lineup);
