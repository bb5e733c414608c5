#include "scheduler/core/forecast.h"

#include "common/hostlist.h"
#include "common/message.h"
#include "scheduler/core/booking.h"
#include "scheduler/core/describe.h"
#include "scheduler/core/dormancy.h"
#include "scheduler/core/job.h"
#include "scheduler/core/obstacle.h"
#include "scheduler/core/priority.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/waiting.h"

/* In a plan's steps, of some tens of nanoseconds each. An owner may be waiting meanwhile. */
enum {
    FORECAST_BUDGET = 200 * 1000,
    STEPS_FOR_ANY_PLAN = 150,
};

struct forecaster {
    struct core *core;
    struct walk walk;
    GHashTable *budgets;   /* Of each queue in the walk: what is left, as a pointer. */
    GPtrArray *pencilled;  /* Bookings. */
    GHashTable *planned;   /* Jobs. */
    GHashTable *forecasts; /* By id. */
    bool has_run_out;
};

static void forecast_free(void *forecast)
{
    free(((struct forecast *)forecast)->nodes);
    free(forecast);
}

static struct forecaster forecaster_new(struct core *core)
{
    return (struct forecaster){
        .core = core,
        .walk = walk_new(),
        .budgets = g_hash_table_new(NULL, NULL),
        .pencilled = g_ptr_array_new(),
        .planned = g_hash_table_new(NULL, NULL),
        .forecasts = g_hash_table_new_full(NULL, NULL, NULL, forecast_free),
    };
}

static void forecaster_clear(struct forecaster *forecaster)
{
    for (unsigned i = forecaster->pencilled->len; i-- > 0;)
        booking_rub_out(forecaster->pencilled->pdata[i]);
    g_ptr_array_unref(forecaster->pencilled);
    g_hash_table_unref(forecaster->forecasts);
    g_hash_table_unref(forecaster->planned);
    g_hash_table_unref(forecaster->budgets);
    walk_clear(&forecaster->walk);
}

static void include_rivals(struct forecaster *forecaster, const struct queue *queue)
{
    for (unsigned i = 0; i < queue->rivals->len; i++)
        if (g_hash_table_add(forecaster->budgets, queue->rivals->pdata[i]))
            walk_add(&forecaster->walk, queue->rivals->pdata[i], NULL);
}

static void share_out_budget(const struct forecaster *forecaster)
{
    g_autoptr(GList) queues = g_hash_table_get_keys(forecaster->budgets);
    unsigned busy = 0;
    for (const GList *item = queues; item; item = item->next)
        busy += ((const struct queue *)item->data)->head != NULL;
    for (const GList *item = queues; item; item = item->next)
        g_hash_table_insert(forecaster->budgets, item->data,
                            GINT_TO_POINTER(FORECAST_BUDGET / MAX(busy, 1)));
}

/* Returns whether the queue has any left. */
static bool spend(struct forecaster *forecaster, const struct queue *queue, int64_t steps)
{
    int64_t left = GPOINTER_TO_INT(g_hash_table_lookup(forecaster->budgets, queue)) - steps;
    g_hash_table_insert(forecaster->budgets, (void *)queue, GINT_TO_POINTER(MAX(left, 0)));
    if (left <= 0) {
        walk_drop(&forecaster->walk, queue);
        forecaster->has_run_out = true;
    }
    return left > 0;
}

static char *nodes_of(const GArray *holdings)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < holdings->len; i++)
        if (g_array_index(holdings, struct holding, i).node->config)
            g_ptr_array_add(names, g_array_index(holdings, struct holding, i).node->config->name);
    return hostlist_compress((const char *const *)names->pdata, names->len);
}

static void note_forecast(const struct forecaster *forecaster, const struct job *job,
                          const struct booking *booking)
{
    if (!booking || !start_is_known(forecaster->core, booking->start))
        return;
    struct forecast forecast = { MAX(booking->start, forecaster->core->now),
                                 nodes_of(booking->holdings) };
    g_hash_table_insert(forecaster->forecasts, GUINT_TO_POINTER(job->id),
                        g_memdup2(&forecast, sizeof forecast));
}

static uint32_t tasks_at_once(const struct job *job)
{
    uint32_t throttle = job->submission->record->request->array_throttle;
    return MIN(MAX(task_set_size(&job->tasks), 1), throttle ?: UINT32_MAX);
}

static void plan_job(struct forecaster *forecaster, struct job *job, const struct shape *shape)
{
    struct core *core = forecaster->core;
    struct queue *queue = shape->lane->queue;
    job_rouse(core, job);
    struct demand demand = demand_of(job->submission, job->status, queue);
    struct sight sight =
        sight_of(core, shape->lane, queue->reach, &shape->box.least, turn_in(shape, job));
    int64_t steps = 0;
    for (uint32_t task = 0, count = tasks_at_once(job); task < count; task++, sight.turn.place++) {
        struct booking *booking = task == 0 && queue->head == job ? queue->booking : NULL;
        if (!booking) {
            struct plan plan = plan_make(&sight, &demand, true);
            steps = plan.steps + STEPS_FOR_ANY_PLAN;
            booking = plan.holdings ? booking_pencil_in(&sight, plan) : NULL;
            if (booking)
                g_ptr_array_add(forecaster->pencilled, booking);
        }
        if (task == 0)
            note_forecast(forecaster, job, booking);
        if (!spend(forecaster, queue, steps) || !booking)
            return;
    }
}

GHashTable *core_forecast(struct core *core, int64_t now, const GArray *ids)
{
    core->now = now;
    cleanup_with(forecaster_clear) struct forecaster forecaster = forecaster_new(core);
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; !ids && i < core->queues->len; i++)
        include_rivals(&forecaster, core->queues->pdata[i]);
    for (unsigned i = 0; ids && i < ids->len; i++) {
        struct job *job =
            g_tree_lookup(core->jobs, GUINT_TO_POINTER(g_array_index(ids, uint32_t, i)));
        for (unsigned q = 0; job && job->shapes && q < job->submission->queue_count; q++) {
            g_hash_table_add(wanted, job);
            include_rivals(&forecaster, job->submission->queues[q]);
        }
    }
    share_out_budget(&forecaster);
    const struct shape *shape = NULL;
    for (struct job *job;
         (!ids || g_hash_table_size(wanted)) && (job = walk_next(&forecaster.walk, &shape));) {
        g_hash_table_remove(wanted, job);
        if (g_hash_table_add(forecaster.planned, job))
            plan_job(&forecaster, job, shape);
    }
    return g_hash_table_ref(forecaster.forecasts);
}

/* Returns a plan without holdings if too much is ahead of it to tell. */
static struct plan plan_behind_others(struct core *core, const struct sight *sight,
                                      const struct demand *demand)
{
    const struct queue *queue = sight->lane->queue;
    cleanup_with(forecaster_clear) struct forecaster forecaster = forecaster_new(core);
    int64_t end = outline_end(&sight->outline, MAX(core->now, demand->request->begin_time));
    if (core->site->backfills && fits_until(sight, demand, end)) {
        struct sight first = *sight;
        first.turn.priority = INT64_MAX;
        return plan_make(&first, demand, true);
    }
    include_rivals(&forecaster, queue);
    share_out_budget(&forecaster);
    const struct shape *shape = NULL;
    for (struct job *job; (job = walk_next(&forecaster.walk, &shape)) != NULL;) {
        if (shape->lane->queue->rank == queue->rank &&
            !turn_precedes(turn_in(shape, job), sight->turn))
            break;
        if (g_hash_table_add(forecaster.planned, job))
            plan_job(&forecaster, job, shape);
    }
    return forecaster.has_run_out ? (struct plan){ 0 } : plan_make(sight, demand, true);
}

static char *reason_of_newcomer(const struct queue *queue, const JobRequest *request,
                                const Obstacle *obstacle)
{
    if (request->hold)
        return "JobHeldUser";
    if (request->n_dependencies)
        return "Dependency";
    if (!queue->partition->up)
        return "PartitionDown";
    if (obstacle->jobs_ahead)
        return "Priority";
    return obstacle->absent_nodes && obstacle->n_holders == 0 ? "ReqNodeNotAvail" : "Resources";
}

JobInfo *forecast_newcomer(struct core *core, struct job *job)
{
    const struct submission *submission = job->submission;
    const JobRequest *request = submission->record->request;
    JobInfo info = describe_request(core, job);
    automessage Obstacle *obstacle = NULL;
    autofree char *nodes = NULL;
    for (unsigned i = 0; i < submission->queue_count; i++) {
        struct queue *queue = submission->queues[i];
        struct demand demand = demand_of(submission, job->status, queue);
        const struct lane *lane = lane_for(core, submission, &demand);
        struct outline outline = outline_of(lane, &demand);
        struct turn turn = { job->merit + priority_bonus(core, submission, lane, &outline),
                             job->place };
        struct sight sight = sight_of(core, lane, queue->reach, &outline, turn);
        struct plan plan = plan_behind_others(core, &sight, &demand);
        g_autoptr(GArray) holdings = plan.holdings;
        plan.start = MAX(plan.start, request->begin_time);
        bool is_known = holdings && start_is_known(core, plan.start) && queue->partition->up &&
                        !request->hold && request->n_dependencies == 0;
        if (obstacle &&
            (!is_known || (info.has_expected_start && info.expected_start <= plan.start)))
            continue;
        message_free(obstacle);
        info.obstacle = obstacle = obstacle_for(&sight, &demand);
        MESSAGE_SET(&info, priority, priority_shown(turn.priority));
        info.reason = is_known ? NULL : reason_of_newcomer(queue, request, obstacle);
        if (!is_known)
            continue;
        free(nodes);
        info.expected_nodes = nodes = nodes_of(holdings);
        MESSAGE_SET(&info, expected_start, plan.start);
    }
    return message_copy(&info);
}
