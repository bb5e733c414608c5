#include "scheduler/core/dispatch.h"

#include "scheduler/core/alarms.h"
#include "scheduler/core/booking.h"
#include "scheduler/core/dependency.h"
#include "scheduler/core/dormancy.h"
#include "scheduler/core/job.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/start.h"
#include "scheduler/core/waiting.h"

/* With more fresh nodes than this in a lane, looking at each is dearer than the view's index. */
enum {
    MAX_OPENINGS = 16
};

/* For the first job of a queue that fits in a view. */
struct quest {
    struct search search;
    struct core *core;
    const struct view *view;
    const struct lane *lane;
    struct sight sight; /* Of the box that was last looked at. */
    /* Unless it is news, a job that fits must use one of these nodes. */
    bool needs_opening;
    unsigned openings[MAX_OPENINGS];
    size_t opening_count;
};

static struct demand demand_in(const struct core *core, struct job *job, struct queue *queue)
{
    job_rouse(core, job);
    return demand_of(job->submission, job->status, queue);
}

static bool may_suit(struct search *search, const struct box *box)
{
    struct quest *quest = (struct quest *)search;
    bool needs_opening = quest->needs_opening && !box->has_news;
    if (needs_opening && quest->opening_count == 0)
        return false;
    quest->sight = sight_of(quest->core, quest->lane, quest->view, &box->least, box->first);
    if (quest->view->kind == VIEW_REACH)
        sight_last_until(&quest->sight, outline_end(&box->least, quest->core->now));
    return sight_may_fit(&quest->sight, needs_opening ? quest->openings : NULL,
                         quest->opening_count);
}

static bool suits(struct search *search, struct shape *shape)
{
    struct quest *quest = (struct quest *)search;
    if (quest->view->kind == VIEW_REACH && shape->refused_in == quest->core->generation)
        return false;
    struct demand demand = demand_in(quest->core, shape->first, shape->lane->queue);
    return sight_fits(&quest->sight, &demand);
}

static void find_openings(struct quest *quest, const struct queue *queue)
{
    quest->needs_opening = quest->view->kind == VIEW_REACH && !queue->is_all_fresh;
    quest->opening_count = 0;
    for (unsigned i = 0; quest->needs_opening && i < queue->fresh->len; i++) {
        unsigned node = g_array_index(queue->fresh, unsigned, i);
        bool is_new = node_set_has(&quest->lane->nodes, node) && quest->view->rooms[node].cpus > 0;
        for (size_t earlier = 0; is_new && earlier < quest->opening_count; earlier++)
            is_new = quest->openings[earlier] != node;
        if (is_new && quest->opening_count == MAX_OPENINGS)
            quest->needs_opening = false;
        else if (is_new)
            quest->openings[quest->opening_count++] = node;
    }
}

static struct shape *first_to_fit(struct core *core, const struct queue *queue,
                                  const struct view *view)
{
    struct quest quest = { .search = { may_suit, suits, NULL }, .core = core, .view = view };
    for (unsigned i = 0; i < queue->lanes->len; i++) {
        quest.lane = queue->lanes->pdata[i];
        if (!quest.lane->line)
            continue;
        find_openings(&quest, queue);
        line_search(quest.lane->line, &quest.search);
    }
    return quest.search.found;
}

static void choose_head(struct core *core, struct queue *queue)
{
    const struct shape *shape = first_to_fit(core, queue, queue->prospect);
    struct job *head = shape ? shape->first : NULL;
    if (head != queue->head) {
        booking_cancel(core, queue);
        queue->head = head;
        queue->head_is_tried = false;
    }
    queue->head_is_stale = false;
}

/* Sets queue->next, unless no job of it can start. */
static void choose_next(struct core *core, struct queue *queue)
{
    if (queue->head && !queue->head_is_tried)
        queue->next = shape_in(queue->head, queue);
    else if (queue->head && core->site->backfills)
        queue->next = first_to_fit(core, queue, queue->reach);
}

static bool comes_before(const struct queue *a, const struct queue *b)
{
    struct turn its = a->next->box.first, other = b->next->box.first;
    return turn_precedes(its, other) ||
           (!turn_precedes(other, its) && a->partition->index < b->partition->index);
}

/* Of the queues of the highest rank that is awake, the one whose next job is first. Those that
 * have none fall asleep. Returns NULL if all did. */
static struct queue *next_queue(struct core *core)
{
    uint64_t rank = 0;
    for (unsigned i = 0; i < core->awake->len; i++)
        rank = MAX(rank, ((struct queue *)core->awake->pdata[i])->rank);
    struct queue *first = NULL;
    for (unsigned i = core->awake->len; i-- > 0;) {
        struct queue *queue = core->awake->pdata[i];
        if (queue->rank < rank)
            continue;
        if (!queue->next)
            choose_next(core, queue);
        if (!queue->next)
            queue_sleep(g_ptr_array_remove_index_fast(core->awake, i));
        else if (!first || comes_before(queue, first))
            first = queue;
    }
    return first;
}

static void serve(struct core *core, struct queue *queue)
{
    struct shape *shape = take_pointer(&queue->next);
    struct job *job = shape->first;
    struct demand demand = demand_in(core, job, queue);
    struct sight unbound =
        sight_of(core, shape->lane, queue->reach, &shape->box.least, shape->box.first);
    struct sight sight = unbound;
    sight_last_until(&sight, outline_end(&sight.outline, core->now));
    bool is_head = job == queue->head && !queue->head_is_tried;
    bool fits = !is_head || (sight_may_fit(&sight, NULL, 0) && sight_fits(&sight, &demand));
    if (fits && start_job(core, job, &sight, &demand))
        return;
    if (is_head) {
        booking_renew(core, &unbound, &demand);
        views_refresh(core);
        queue->head_is_tried = true; /* Last, so that its own booking cannot send it round again. */
        if (fits && queue->booking && queue->booking->start <= core->now &&
            start_job(core, job, &sight, &demand))
            return;
    }
    shape->refused_in = core->generation;
}

static bool has_room_to_thaw(const struct core *core, const struct job *job)
{
    for (size_t i = 0; i < job->status->n_shares; i++) {
        const struct node *node = node_named(core, job->status->shares[i]->node);
        if (!node->up || node->free.cpus < job->status->shares[i]->cpus)
            return false;
    }
    return true;
}

static bool thaw_one(struct core *core)
{
    for (GTreeNode *entry = g_tree_node_first(core->frozen); entry; entry = g_tree_node_next(entry))
        if (has_room_to_thaw(core, g_tree_node_value(entry))) {
            job_thaw(core, core->now, g_tree_node_value(entry));
            return true;
        }
    return false;
}

/* Works out all that follows from what has changed, short of starting a job. */
static void settle(struct core *core)
{
    dependencies_end_doomed(core);
    throttles_settle(core);
    views_refresh(core);
    for (unsigned i = 0; i < core->awake->len; i++)
        if (((struct queue *)core->awake->pdata[i])->head_is_stale)
            choose_head(core, core->awake->pdata[i]);
    /* A booking that went with its head may have left another more room, but never less. */
    views_refresh(core);
}

void dispatch(struct core *core)
{
    alarms_ring(core);
    do {
        for (settle(core); core->awake->len; settle(core)) {
            struct queue *queue = next_queue(core);
            if (queue)
                serve(core, queue);
        }
    } while (thaw_one(core));
    jobs_spell_tasks(core);
}
