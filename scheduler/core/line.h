/* The jobs of a lane, kept so that the first one that fits somewhere is found without a look at
 * the others.
 *
 * Jobs that ask for the same are one shape. Shapes are the leaves of a binary trie over
 * outline_key(), so each box of it holds shapes that are alike. A box knows their least outline and
 * their first turn. A search skips it if that outline does not fit, or if that turn comes after
 * what has been found. */
#pragma once

#include "scheduler/core/outline.h"

struct box {
    struct box *halves[2]; /* NULL in a shape. */
    uint8_t bit;           /* The highest in which its halves' keys differ. */
    bool has_news;         /* A job has come first in a shape since the queue last slept. */
    struct turn first;
    struct outline least;
    struct box *parent;
};

struct shape {
    struct box box;
    struct job *first;
    GTree *others; /* NULL until there is one. */
    struct lane *lane;
    uint64_t key, fingerprint;
    int64_t bonus;       /* What it adds to the merit of its jobs. */
    uint64_t refused_in; /* The generation in which its first job was found unable to start. */
    uint64_t judged_in;  /* And that in which the reason for its jobs' wait was worked out. */
    const char *reason;
};

static inline struct turn turn_in(const struct shape *shape, const struct job *job)
{
    return (struct turn){ job->merit + shape->bonus, job->place };
}

/* Jobs with the same fingerprint fit in the same places, and have the same bonus. */
struct entrant {
    struct job *job;
    struct shape **shape; /* Gets the one that it joins. */
    struct outline outline;
    uint64_t key, fingerprint; /* The first is the outline's. */
    int64_t bonus;
};

void line_add(struct lane *lane, const struct entrant *entrant);

/* Many are added far sooner if they are put off and then added together. */
void line_add_later(struct lane *lane, const struct entrant *entrant);
void line_catch_up(struct lane *lane);

/* The shape goes with its last job. */
void line_remove(struct shape *shape, struct job *job);

/* Changes the merit of a job that has these shapes, of which some may be NULL. */
void line_reorder(struct shape *const *shapes, unsigned count, struct job *job, int64_t merit);

void line_forget_news(struct lane *lane);
void line_free(struct box *box);

struct search {
    bool (*may_suit)(struct search *search, const struct box *box); /* For shapes too. */
    bool (*suits)(struct search *search, struct shape *shape);
    struct shape *found; /* NULL at first. */
};

/* Looks for a shape that suits and comes before search->found. */
void line_search(struct box *box, struct search *search);

/* All jobs of some queues, by rank and then by turn. No line may change meanwhile. */
struct walk {
    GTree *frontier;
};

struct walk walk_new(void);
void walk_clear(struct walk *walk);

/* Leaves out jobs that can use none of the nodes, unless those are NULL. */
void walk_add(struct walk *walk, const struct queue *queue, const struct node_set *nodes);

/* Returns NULL at the end. */
struct job *walk_next(struct walk *walk, const struct shape **out);

/* The rest of the walk leaves out this queue. */
void walk_drop(struct walk *walk, const struct queue *queue);
