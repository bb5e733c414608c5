/* GPUs and other countable resources: between their names on the wire and their places in rooms.
 *
 * A room that a node has, or that a tenant holds there, counts them in the order of the node's
 * configuration. A request that names no type takes any mix, so what a job needs is counted in the
 * order of its request instead: an entry without a type counts all of its name, those that other
 * entries ask for by type included. gres_view() turns the first kind of room into the second. */
#pragma once

#include "scheduler/core/model.h"

#define GPU "gpu"

/* The entries of a request: at most MAX_NODE_GRES, no two with the same name and type. */
struct wants {
    GresRequest *const *items;
    unsigned count;
};

/* Whether the entry counts resources of this name and type, which may be NULL. */
bool gres_counts(const GresRequest *want, const char *name, const char *type);

struct room gres_view(struct wants wants, const struct node *node, struct room room);

/* Chooses types out of a room of the node, which must hold `need` in the view of the request.
 * Returns `need` in the node's order. Types are mixed only if no single one has enough. */
struct room gres_choose(struct wants wants, const struct node *node, struct room room,
                        struct room need);

/* Leaves out resources that the node is not configured with. */
struct room share_size(const Share *share, const struct node *node);
bool node_has_types_of(const struct node *node, const Share *share);
bool shares_have_same_gres(const Share *a, const Share *b);

/* Sets the CPUs, memory and resources of a share from malloc, which has no resources yet. */
void share_set_size(Share *share, const struct node *node, struct room room);
