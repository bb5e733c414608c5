#include "scheduler/core/priority.h"

#include "scheduler/core/booking.h"
#include "scheduler/core/fair_share.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/waiting.h"

enum {
    JOBS_PER_SLICE = 128,
    /* Ahead of PriorityCalcPeriod, reckonings take about a thousandth of the time. */
    PAUSE_MS_PER_RECORD = 1,
    LEAST_PAUSE_MS = 900,
};

static double age_factor(const struct core *core, int64_t eligible_time)
{
    double age = (double)(core->reckoning.time - eligible_time) / 1000;
    return CLAMP(age / core->site->priority.max_age_s, 0, 1);
}

static double size_factor(const struct core *core, const struct lane *lane,
                          const struct outline *outline)
{
    double part = (double)outline_totals(lane, outline).cpus / (double)MAX(core->all_cpus, 1);
    return core->site->priority.favors_small ? 1 - MIN(part, 1) : MIN(part, 1);
}

static double partition_factor(const struct core *core, const struct queue *queue)
{
    return (double)queue->partition->priority_factor / MAX(core->top_partition_factor, 1);
}

static double qos_factor(const struct core *core, const struct queue *queue)
{
    return (double)queue->qos->priority / MAX(core->top_qos_priority, 1);
}

int64_t priority_merit(const struct core *core, const struct submission *submission,
                       double fair_share, int64_t eligible_time)
{
    if (submission->priority)
        return submission->priority;
    const struct priority_rules *weights = &core->site->priority;
    return (int64_t)(weights->age * age_factor(core, eligible_time)) +
           (int64_t)(weights->fair_share * fair_share) + 1 - submission->nice;
}

int64_t priority_of_job(const struct core *core, const struct job *job)
{
    const struct submission *submission = job->submission;
    return priority_merit(core, submission, submission->association->factor, job->eligible_time);
}

int64_t priority_queue_bonus(const struct core *core, const struct submission *submission,
                             const struct queue *queue)
{
    if (submission->priority)
        return 0;
    const struct priority_rules *weights = &core->site->priority;
    return (int64_t)(weights->partition * partition_factor(core, queue)) +
           (int64_t)(weights->qos * qos_factor(core, queue));
}

int64_t priority_bonus(const struct core *core, const struct submission *submission,
                       const struct lane *lane, const struct outline *outline)
{
    if (submission->priority)
        return 0;
    return (int64_t)(core->site->priority.size * size_factor(core, lane, outline)) +
           priority_queue_bonus(core, submission, lane->queue);
}

uint32_t priority_shown(int64_t priority)
{
    return (uint32_t)CLAMP(priority, 1, UINT32_MAX);
}

PriorityFactors priority_factors(const struct core *core, const struct job *job,
                                 const struct shape *shape)
{
    const struct queue *queue = shape->lane->queue;
    PriorityFactors factors = PRIORITY_FACTORS__INIT;
    factors.partition = queue->partition->name;
    factors.priority = priority_shown(turn_in(shape, job).priority);
    factors.age = age_factor(core, job->eligible_time);
    factors.fair_share = job->submission->association->factor;
    factors.size = size_factor(core, shape->lane, &shape->box.least);
    factors.partition_factor = partition_factor(core, queue);
    factors.qos = qos_factor(core, queue);
    return factors;
}

void priorities_begin(struct core *core, int64_t now)
{
    core->reckoning.time = now;
    fair_share_reckon(core, now);
}

static bool merits_change(const struct core *core)
{
    return core->site->priority.age || core->site->priority.fair_share;
}

int64_t priorities_due(const struct core *core)
{
    if (core->reckoning.behind)
        return core->now;
    return merits_change(core) && core->jobs_in_line
               ? core->reckoning.time + (int64_t)core->site->priority.period_s * 1000
               : NEVER;
}

static bool is_time_to_reckon(const struct core *core)
{
    int64_t records = (int64_t)g_tree_nnodes(core->jobs) + fair_share_size(core);
    int64_t pause = MIN(MAX(records * PAUSE_MS_PER_RECORD, LEAST_PAUSE_MS),
                        (int64_t)core->site->priority.period_s * 1000);
    return merits_change(core) && llabs(core->now - core->reckoning.time) >= pause;
}

/* A job may have got ahead of another queue's booking, or one booking ahead of another. */
static void reconsider_rivalries(struct core *core)
{
    for (unsigned i = 0; i < core->queues->len; i++) {
        struct queue *queue = core->queues->pdata[i];
        bool has_peer = false;
        for (unsigned r = 0; queue->head && r < queue->rivals->len; r++) {
            const struct queue *rival = queue->rivals->pdata[r];
            has_peer |= rival != queue && rival->rank == queue->rank && rival->booking;
        }
        if (!has_peer)
            continue;
        queue->head_is_tried = false;
        queue_freshen(core, queue, NULL);
        booking_touch(core, queue->booking);
    }
}

void priorities_tick(struct core *core)
{
    if (!core->reckoning.behind) {
        if (!is_time_to_reckon(core))
            return;
        priorities_begin(core, core->now);
        core->reckoning.behind = 1;
        if (fair_share_size(core) > JOBS_PER_SLICE)
            return;
    }
    GTreeNode *entry = g_tree_lower_bound(core->jobs, GUINT_TO_POINTER(core->reckoning.behind));
    for (int count = 0; entry && count < JOBS_PER_SLICE; count++, entry = g_tree_node_next(entry)) {
        struct job *job = g_tree_node_value(entry);
        if (job->shapes)
            job_set_merit(core, job, priority_of_job(core, job));
    }
    core->reckoning.behind = entry ? GPOINTER_TO_UINT(g_tree_node_key(entry)) : 0;
    if (!entry)
        reconsider_rivalries(core);
}
