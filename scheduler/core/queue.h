/* Where jobs wait: a queue for each partition and QOS that has been asked for.
 *
 * A queue sleeps while none of its jobs can start. Whatever may change that wakes it, and says on
 * which nodes, so that the work after an event grows with what has changed. */
#pragma once

#include "scheduler/core/model.h"
#include "scheduler/core/node_set.h"

/* What the core knows of a partition. */
struct district {
    const struct partition *partition;
    struct node_set nodes;
    struct node_set exposed; /* Where jobs of other partitions can displace its own. */
    bool displaces_any;
    struct queue **queues; /* By QOS. NULL until needed. */
    int64_t free_cpus;
    double appetite; /* The CPUs that its jobs have lately started on, decayed until fed_at. */
    int64_t fed_at;
};

struct queue {
    const struct partition *partition;
    const struct qos *qos;
    struct district *district;
    struct node *quota; /* NULL if the QOS has no limits. */
    uint64_t rank;
    bool displaces_any;
    struct view *reach;    /* What its jobs could have now, displacing whom they may. */
    struct view *prospect; /* What they could have once all had ended that cannot displace them. */
    GPtrArray *rivals;     /* Queues, itself too, whose bookings its jobs may have to respect. */
    GPtrArray *lanes;
    GTree *lanes_by_key;

    /* Its first job that fits in the prospect, and what is booked for that. Either may be NULL. */
    struct job *head;
    struct booking *booking;
    struct node_set closed; /* Nodes on which the booking leaves no CPU. */
    int64_t planning_debt;

    bool is_awake;
    bool head_is_stale; /* Another job may be the head now. */
    bool head_is_tried; /* It could not start, and has had no more room since. */
    bool is_all_fresh;
    GArray *fresh;      /* Unless all are: the nodes where its jobs may have got more room. */
    struct shape *next; /* Whose first job is the next to try. NULL until that is worked out. */
};

/* Whether PreemptExemptTime protects its jobs: as in Slurm, only where displacing one would cost it
 * its work. */
static inline bool partition_exempts(const struct site *site, const struct partition *partition)
{
    return site->preempt_exempt_s && (partition->preempt_mode == PREEMPT_REQUEUE ||
                                      partition->preempt_mode == PREEMPT_CANCEL);
}

void districts_make(struct core *core);
void districts_free(struct core *core); /* And the queues. */

struct queue *queue_for(struct core *core, const struct partition *partition,
                        const struct qos *qos);

/* Whether jobs of the one may take the resources of jobs of the other. */
bool queue_displaces(const struct core *core, const struct queue *claimant,
                     const struct queue *holder);

/* And from their very start, and all that they hold, which a quota that both share is not. Only
 * then may they use what is booked for it. */
bool queue_displaces_at_once(const struct core *core, const struct queue *claimant,
                             const struct queue *holder);

void queue_wake(struct core *core, struct queue *queue);

/* Its jobs may have got more room on this node, or if it is NULL, on any. */
void queue_freshen(struct core *core, struct queue *queue, const struct node *node);

void queue_doubt_head(struct core *core, struct queue *queue);
void queue_sleep(struct queue *queue); /* The caller takes it out of core->awake. */

/* One of the queue's jobs has started on this many CPUs. */
void queue_feed(const struct core *core, const struct queue *queue, int64_t cpus);

/* How likely the partition's next job is to displace a guest: only good for comparing. */
float district_danger(const struct core *core, const struct district *district);
