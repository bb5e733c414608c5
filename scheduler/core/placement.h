/* Fitting a demand into the room that some nodes offer. Changes nothing. */
#pragma once

#include "scheduler/core/need.h"

/* A node on offer. */
struct offer {
    const struct node *node;
    struct room room;
    bool last_resort;    /* Used only if the job does not fit without any such node. */
    uint64_t reluctance; /* Among the rest, the lowest is taken first. */
    bool has_ceiling;
    struct room ceiling; /* What it may have at most, however much room is made. */
};

/* A job's part on one node. */
struct slot {
    const struct node *node;
    uint32_t tasks;
    struct room room;    /* As demand_view() counts. */
    struct room offered; /* Out of which that is. */
};

/* Orders struct offers, the most preferred first. */
int offer_compare(const void *left, const void *right);

/* Returns struct slots, the script's first, or NULL if the demand does not fit. A job with a count
 * of units gets as few nodes as will hold them, evenly filled. The caller unrefs it. */
GArray *place(const struct demand *demand, const GArray *offers);

bool can_place(const struct demand *demand, const GArray *offers);

/* Whether some part of the job could go there. */
bool offer_is_of_use(const struct demand *demand, const struct offer *offer);

/* Whether a job that starts anew fits, kept up to date as single offers come and go. */
struct tally {
    const struct demand *demand;
    struct tier *tiers; /* Of the nodes that it does not require, the largest first. */
    unsigned tier_count, tiers_allocated;
    uint32_t usable, required, required_in_all;
    int64_t units, required_units;
};

struct tally tally_new(const struct demand *demand);
void tally_clear(struct tally *tally);

/* Adds so many offers like this one, or withdraws them. Returns how many units each holds. */
uint32_t tally_count(struct tally *tally, const struct offer *offer, int step);

/* How many nodes the job would get, or 0 if it does not fit. */
uint32_t tally_nodes(const struct tally *tally);
