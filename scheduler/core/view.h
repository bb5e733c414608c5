/* How much room each node has for some queues, indexed so that a search looks at 64 nodes at once.
 * Queues that displace the same jobs, or are displaced by the same, share a view. */
#pragma once

#include "scheduler/core/model.h"
#include "scheduler/core/node_set.h"

enum view_kind {
    VIEW_REACH,
    VIEW_PROSPECT,
};

enum {
    CPU_CLASSES = 21,
    MEMORY_CLASSES = 32,
};

/* Of the nodes of one word. Class c has those with at least 2 to the power of c. */
struct block {
    int64_t cpu_sum;
    uint64_t gres; /* Those with any. */
    uint64_t cpus[CPU_CLASSES];
    uint64_t memory[MEMORY_CLASSES];
};

struct view {
    enum view_kind kind;
    const struct queue *viewer; /* One of its queues. NULL if displacement makes no difference. */
    GBytes *signature;
    struct room *rooms; /* All zeros for a node that takes no jobs. */
    struct block *blocks;
    bool has_grown, has_shrunk; /* On the node that is being refreshed. */
};

/* queue may be NULL, for one that has nothing to do with displacement. */
struct view *view_for(struct core *core, const struct queue *queue, enum view_kind kind);
void view_free(void *argument);

/* The highest class that has all nodes with this much, which is at least 1. */
static inline unsigned class_of(int64_t amount, unsigned class_count)
{
    return MIN(63 - (unsigned)__builtin_clzll((uint64_t)amount), class_count - 1);
}

/* Whether the queue's jobs cannot count on the tenant's leaving: it could displace them, or it
 * cannot be heard from. */
bool tenant_stays_for(const struct core *core, const struct queue *queue, const struct job *tenant);

/* Something about the node has changed. The second is for what may help a job although no room
 * has grown. */
void node_touch(struct core *core, struct node *node);
void node_disturb(struct core *core, struct node *node);

/* Brings the views and the claims up to date with the touched nodes, and wakes queues. */
void views_refresh(struct core *core);
