#include "scheduler/core/booking.h"

#include "scheduler/core/queue.h"

/* How many nodes plans for one queue may look at for each event, in the long run. A booking that
 * still holds is renewed that much less often if its plan takes more. */
enum {
    PLANNING_ALLOWANCE = 256
};

static struct holding *holding_at(const struct booking *booking, unsigned index)
{
    return &g_array_index(booking->holdings, struct holding, index);
}

/* Returns NULL if it has none there. */
static struct claim *claim_of(const struct booking *booking, const struct node *node)
{
    for (unsigned i = node->claims->len; i-- > 0;)
        if (g_array_index(node->claims, struct claim, i).booking == booking)
            return &g_array_index(node->claims, struct claim, i);
    return NULL;
}

struct booking *booking_pencil_in(const struct sight *sight, struct plan plan)
{
    struct booking *booking = xcalloc(1, sizeof *booking);
    *booking = (struct booking){
        .queue = sight->lane->queue,
        .turn = sight->turn,
        .start = plan.start,
        .end = MIN(outline_end(&sight->outline, plan.start), plan.start + UNLIMITED_MS),
        .holdings = plan.holdings,
    };
    for (unsigned i = 0; i < plan.holdings->len; i++) {
        const struct holding *holding = holding_at(booking, i);
        GArray *claims = holding->node->claims;
        struct claim claim = { booking, holding->room, holding->node->size };
        unsigned place = claims->len;
        while (place > 0 &&
               g_array_index(claims, struct claim, place - 1).booking->end > booking->end)
            place--;
        g_array_insert_val(claims, place, claim);
    }
    return booking;
}

void booking_rub_out(struct booking *booking)
{
    for (unsigned i = 0; i < booking->holdings->len; i++) {
        const struct node *node = holding_at(booking, i)->node;
        g_array_remove_index(
            node->claims, (unsigned)(claim_of(booking, node) - (struct claim *)node->claims->data));
    }
    booking_free(booking);
}

void booking_free(struct booking *booking)
{
    if (booking)
        g_array_unref(booking->holdings);
    free(booking);
}

void booking_touch(struct core *core, const struct booking *booking)
{
    for (unsigned i = 0; booking && i < booking->holdings->len; i++)
        node_touch(core, holding_at(booking, i)->node);
}

/* The booking leaves others more of the node than it did. */
static void loosen(struct core *core, const struct booking *booking, const struct node *node)
{
    for (unsigned i = 0; i < node->queues->len; i++) {
        struct queue *queue = node->queues->pdata[i];
        if (!booking_binds(core, booking, queue, (struct turn){ .priority = INT64_MIN }))
            continue;
        /* Only heads behind it try again, so bookings cannot chase each other in a circle. */
        if (queue != booking->queue &&
            (!queue->booking || booking_binds(core, booking, queue, queue->booking->turn)))
            queue->head_is_tried = false;
        queue_freshen(core, queue, node);
    }
}

/* `successor` may be NULL. Where it keeps the node, claims_refresh() will see if more is spare. */
static void replace(struct core *core, struct queue *queue, struct booking *successor)
{
    struct booking *former = queue->booking;
    queue->booking = successor;
    booking_touch(core, successor);
    if (!former)
        return;
    for (unsigned i = 0; i < former->holdings->len; i++) {
        struct node *node = holding_at(former, i)->node;
        struct claim *kept = successor ? claim_of(successor, node) : NULL;
        if (kept && successor->start <= former->start)
            kept->spare = claim_of(former, node)->spare;
        else
            loosen(core, former, node);
        node_set_remove(&queue->closed, node->index);
        if (node->claims->len > 1)
            node_touch(core, node);
    }
    booking_rub_out(former);
}

void booking_cancel(struct core *core, struct queue *queue)
{
    replace(core, queue, NULL);
    queue->planning_debt = 0;
}

void booking_renew(struct core *core, const struct sight *sight, const struct demand *demand)
{
    struct queue *queue = sight->lane->queue;
    bool is_broken = queue->booking && queue->booking->is_broken;
    queue->planning_debt -= PLANNING_ALLOWANCE;
    if (queue->planning_debt > 0 && !is_broken)
        return;
    struct plan plan = plan_make(sight, demand, false);
    queue->planning_debt = sight->lane->node_count > PLANNING_ALLOWANCE ? plan.nodes_seen : 0;
    /* Nodes that have been drained for it are not given up for others that are no sooner. */
    if (plan.holdings && queue->booking && !is_broken && plan.start >= queue->booking->start)
        g_array_unref(plan.holdings);
    else
        replace(core, queue, plan.holdings ? booking_pencil_in(sight, plan) : NULL);
}

void claims_refresh(struct core *core, struct node *node)
{
    for (unsigned i = 0; i < node->claims->len; i++) {
        struct claim *claim = &g_array_index(node->claims, struct claim, i);
        struct booking *booking = claim->booking;
        struct queue *queue = booking->queue;
        struct room spare = room_subtract(
            plan_room_at(core, queue, booking->turn, node, booking->start), claim->room);
        if (!room_holds(claim->spare, spare))
            loosen(core, booking, node);
        claim->spare = spare;
        if (spare.cpus > 0)
            node_set_remove(&queue->closed, node->index);
        else if (node->config)
            node_set_add(&queue->closed, node->index);
        if (!room_holds(spare, (struct room){ 0 })) {
            booking->is_broken = true;
            queue->head_is_tried = false;
            queue_doubt_head(core, queue);
        }
    }
}
