/* Room that is kept for the head of a queue from the time at which it will fit. A later job may
 * start before it only if it ends by then, or takes nothing but what the booking leaves spare. */
#pragma once

#include "scheduler/core/plan.h"

struct booking {
    struct queue *queue;
    struct turn turn;
    int64_t start, end;
    GArray *holdings;
    bool is_broken; /* What it holds will not be there in time after all. */
};

/* A booking's part of one node. */
struct claim {
    struct booking *booking;
    struct room room;
    struct room spare; /* What is left of the node at the booking's start. */
};

/* Takes the plan's holdings, and puts claims on their nodes. Only plans notice those so far. */
struct booking *booking_pencil_in(const struct sight *sight, struct plan plan);

/* Takes them off again, and frees it. */
void booking_rub_out(struct booking *booking);

void booking_free(struct booking *booking); /* Accepts NULL. */

/* For a head that cannot start now: makes its booking, or moves it if it can be sooner. */
void booking_renew(struct core *core, const struct sight *sight, const struct demand *demand);

/* Does nothing if the queue has none. */
void booking_cancel(struct core *core, struct queue *queue);

/* Has its claims refreshed. Accepts NULL. */
void booking_touch(struct core *core, const struct booking *booking);

/* After a change to the node, of which the views know. */
void claims_refresh(struct core *core, struct node *node);
