#include "scheduler/core/line.h"

#include <string.h>

#include "scheduler/core/queue.h"

static int by_turn(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return COMPARE(b->merit, a->merit) ?: COMPARE(a->place, b->place);
}

static bool is_shape(const struct box *box)
{
    return !box->halves[0];
}

/* A shape's whole key is its outline's, and then its fingerprint. */
static unsigned bit_of(uint64_t key, uint64_t fingerprint, unsigned bit)
{
    return (bit < 64 ? fingerprint >> bit : key >> (bit - 64)) & 1;
}

/* Brings this box and those around it up to date with their halves. */
static void summarise(struct box *box)
{
    for (; box; box = box->parent) {
        const struct box *a = box->halves[0], *b = box->halves[1];
        struct outline least = outline_min(a->least, b->least);
        struct turn first = turn_precedes(a->first, b->first) ? a->first : b->first;
        bool has_news = a->has_news || b->has_news;
        if (has_news == box->has_news && first.priority == box->first.priority &&
            first.place == box->first.place && memcmp(&least, &box->least, sizeof least) == 0)
            return;
        box->least = least;
        box->first = first;
        box->has_news = has_news;
    }
}

static struct box **link_to(struct lane *lane, const struct box *box)
{
    return box->parent ? &box->parent->halves[box->parent->halves[1] == box] : &lane->line;
}

/* `nearest` is where a descent by the shape's key ends. */
static void insert_shape(struct shape *shape, struct shape *nearest)
{
    uint64_t high = shape->key ^ nearest->key, low = shape->fingerprint ^ nearest->fingerprint;
    unsigned bit = high ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll(low);
    struct box *sibling = &nearest->box;
    while (sibling->parent && sibling->parent->bit < bit)
        sibling = sibling->parent;
    struct box *pair = xcalloc(1, sizeof *pair);
    unsigned side = bit_of(shape->key, shape->fingerprint, bit);
    *pair = (struct box){ .parent = sibling->parent, .bit = (uint8_t)bit };
    pair->halves[side] = &shape->box;
    pair->halves[!side] = sibling;
    *link_to(shape->lane, sibling) = pair;
    shape->box.parent = sibling->parent = pair;
}

static void put_job(struct shape *shape, struct job *job)
{
    struct job *behind = job;
    if (!shape->first || by_turn(job, shape->first) < 0) {
        behind = shape->first;
        shape->first = job;
    }
    if (!behind)
        return;
    shape->others = shape->others ?: g_tree_new(by_turn);
    g_tree_insert(shape->others, behind, behind);
}

static void take_job(struct shape *shape, struct job *job)
{
    if (job == shape->first) {
        GTreeNode *second = shape->others ? g_tree_node_first(shape->others) : NULL;
        job = shape->first = second ? g_tree_node_key(second) : NULL;
    }
    if (job)
        g_tree_remove(shape->others, job);
}

static void note_first(struct shape *shape)
{
    shape->box.first = turn_in(shape, shape->first);
    summarise(shape->box.parent);
}

void line_add(struct lane *lane, const struct entrant *entrant)
{
    uint64_t key = entrant->key, fingerprint = entrant->fingerprint;
    struct box *box = lane->line;
    while (box && !is_shape(box))
        box = box->halves[bit_of(key, fingerprint, box->bit)];
    struct shape *shape = (struct shape *)box;
    if (!shape || shape->key != key || shape->fingerprint != fingerprint) {
        shape = xcalloc(1, sizeof *shape);
        *shape = (struct shape){ .box.least = entrant->outline,
                                 .lane = lane,
                                 .key = key,
                                 .fingerprint = fingerprint,
                                 .bonus = entrant->bonus };
        if (box)
            insert_shape(shape, (struct shape *)box);
        else
            lane->line = &shape->box;
    }
    *entrant->shape = shape;
    put_job(shape, entrant->job);
    if (shape->first == entrant->job) {
        shape->box.has_news = true;
        note_first(shape);
    }
}

void line_add_later(struct lane *lane, const struct entrant *entrant)
{
    lane->entrants = lane->entrants ?: g_array_new(false, false, sizeof *entrant);
    g_array_append_vals(lane->entrants, entrant, 1);
}

static int by_key(const void *left, const void *right)
{
    return COMPARE(((const struct entrant *)left)->key, ((const struct entrant *)right)->key);
}

/* In the order of their keys, each follows a way through the trie that is still in the cache. */
void line_catch_up(struct lane *lane)
{
    g_autoptr(GArray) entrants = take_pointer(&lane->entrants);
    if (!entrants)
        return;
    g_array_sort(entrants, by_key);
    for (unsigned i = 0; i < entrants->len; i++)
        line_add(lane, &g_array_index(entrants, struct entrant, i));
}

void line_remove(struct shape *shape, struct job *job)
{
    bool was_first = shape->first == job;
    take_job(shape, job);
    if (shape->first) {
        if (was_first)
            note_first(shape);
        return;
    }
    struct box *pair = shape->box.parent;
    if (pair) {
        struct box *sibling = pair->halves[pair->halves[0] == &shape->box];
        *link_to(shape->lane, pair) = sibling;
        sibling->parent = pair->parent;
        summarise(sibling->parent);
        free(pair);
    } else {
        shape->lane->line = NULL;
    }
    line_free(&shape->box);
}

void line_reorder(struct shape *const *shapes, unsigned count, struct job *job, int64_t merit)
{
    for (unsigned i = 0; i < count; i++)
        if (shapes[i])
            take_job(shapes[i], job);
    job->merit = merit;
    for (unsigned i = 0; i < count; i++)
        if (shapes[i]) {
            put_job(shapes[i], job);
            note_first(shapes[i]);
        }
}

static void forget_news(struct box *box)
{
    if (!box || !box->has_news)
        return;
    box->has_news = false;
    forget_news(box->halves[0]);
    forget_news(box->halves[1]);
}

void line_forget_news(struct lane *lane)
{
    forget_news(lane->line);
}

void line_free(struct box *box)
{
    if (!box)
        return;
    if (is_shape(box))
        g_clear_pointer(&((struct shape *)box)->others, g_tree_unref);
    line_free(box->halves[0]);
    line_free(box->halves[1]);
    free(box);
}

void line_search(struct box *box, struct search *search)
{
    if (!box || (search->found && !turn_precedes(box->first, search->found->box.first)) ||
        !search->may_suit(search, box))
        return;
    if (is_shape(box)) {
        if (search->suits(search, (struct shape *)box))
            search->found = (struct shape *)box;
        return;
    }
    unsigned sooner = turn_precedes(box->halves[1]->first, box->halves[0]->first);
    line_search(box->halves[sooner], search);
    line_search(box->halves[!sooner], search);
}

/* A box that a walk has yet to open, or else one of a shape's other jobs. */
struct lead {
    const struct queue *queue;
    struct turn turn;
    const struct box *box;
    GTreeNode *other;
};

static int by_rank_and_turn(const void *left, const void *right, void *unused)
{
    const struct lead *a = left, *b = right;
    return COMPARE(b->queue->rank, a->queue->rank)
               ?: COMPARE(b->turn.priority, a->turn.priority)
                      ?: COMPARE(a->turn.place, b->turn.place)
                             ?: COMPARE(a->queue->partition->index, b->queue->partition->index);
}

struct walk walk_new(void)
{
    return (struct walk){ g_tree_new_full(by_rank_and_turn, NULL, g_free, NULL) };
}

void walk_clear(struct walk *walk)
{
    g_tree_unref(walk->frontier);
}

static void follow(struct walk *walk, struct lead lead)
{
    g_tree_insert(walk->frontier, g_memdup2(&lead, sizeof lead), NULL);
}

void walk_add(struct walk *walk, const struct queue *queue, const struct node_set *nodes)
{
    for (unsigned i = 0; i < queue->lanes->len; i++) {
        const struct lane *lane = queue->lanes->pdata[i];
        if (lane->line && (!nodes || node_sets_meet(&lane->nodes, nodes)))
            follow(walk, (struct lead){ queue, lane->line->first, lane->line, NULL });
    }
}

struct job *walk_next(struct walk *walk, const struct shape **out)
{
    GTreeNode *first = g_tree_node_first(walk->frontier);
    if (!first)
        return NULL;
    struct lead lead = *(struct lead *)g_tree_node_key(first);
    g_tree_remove(walk->frontier, &lead);
    while (!is_shape(lead.box)) {
        unsigned sooner = turn_precedes(lead.box->halves[1]->first, lead.box->halves[0]->first);
        const struct box *later = lead.box->halves[!sooner];
        follow(walk, (struct lead){ lead.queue, later->first, later, NULL });
        lead.box = lead.box->halves[sooner];
    }
    const struct shape *shape = *out = (const struct shape *)lead.box;
    GTreeNode *next = lead.other      ? g_tree_node_next(lead.other)
                      : shape->others ? g_tree_node_first(shape->others)
                                      : NULL;
    if (next)
        follow(walk,
               (struct lead){ lead.queue, turn_in(shape, g_tree_node_key(next)), lead.box, next });
    return lead.other ? g_tree_node_key(lead.other) : shape->first;
}

void walk_drop(struct walk *walk, const struct queue *queue)
{
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(walk->frontier); node; node = g_tree_node_next(node))
        if (((struct lead *)g_tree_node_key(node))->queue == queue)
            g_ptr_array_add(dropped, g_tree_node_key(node));
    for (unsigned i = 0; i < dropped->len; i++)
        g_tree_remove(walk->frontier, dropped->pdata[i]);
}
