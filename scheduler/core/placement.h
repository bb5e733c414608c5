/* Fitting a demand into the room that some nodes offer. Changes nothing. */
#pragma once

#include "scheduler/core/need.h"

/* A node on offer. */
struct offer {
    const struct node *node;
    struct room room;
    bool last_resort;    /* Used only if the job does not fit without any such node. */
    uint64_t reluctance; /* Among the rest, the lowest is taken first. */
};

/* A job's part on one node. */
struct slot {
    const struct node *node;
    uint32_t tasks;
    struct room room; /* As demand_view() counts. */
};

/* Returns struct offers of the free room on each node of the set that is eligible for the
 * submission, up or not, in the order of the site. Guests are steered away from owned nodes, and
 * all jobs towards light and then towards full ones. The caller unrefs it. */
GArray *offers_for(const struct core *core, const struct submission *submission,
                   const struct demand *demand, hwloc_const_bitmap_t nodes);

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
    GArray *by_capacity; /* How many nodes that it does not require hold each count of units. */
    uint32_t usable, required, required_in_all;
    int64_t required_units;
};

struct tally tally_new(const struct demand *demand);
void tally_clear(struct tally *tally);

/* step is 1 to add an offer and -1 to withdraw it. Returns how many units the offer holds. */
uint32_t tally_count(struct tally *tally, const struct offer *offer, int step);

/* How many nodes the job would get, or 0 if it does not fit. */
uint32_t tally_nodes(const struct tally *tally);
