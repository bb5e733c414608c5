#include "scheduler/core/waiting.h"

#include <string.h>

#include "common/message.h"
#include "scheduler/core/booking.h"
#include "scheduler/core/dependency.h"
#include "scheduler/core/job.h"
#include "scheduler/core/priority.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/submission.h"

/* How many of a throttled array's jobs stand in line. All leave it whenever the throttle closes. */
enum {
    MAX_THROTTLED_IN_LINE = 32
};

int64_t job_earliest_start(const struct job *job)
{
    return MAX(job->submission->record->request->begin_time, job->status->not_before);
}

static bool waits_only_for_time(const struct job *job)
{
    return !job->status->has_eligible_time && job->status->hold == HOLD__NONE &&
           dependencies_verdict(job) == DEPENDENCY_MARK__MET;
}

void job_note_eligible(const struct core *core, struct job *job)
{
    if (waits_only_for_time(job) && job_earliest_start(job) <= core->now)
        MESSAGE_SET(job->status, eligible_time, core->now);
}

int64_t job_last_chance(const JobRequest *request, const JobStatus *status)
{
    if (!request->has_deadline)
        return NEVER;
    /* What is left of its limit says little about a job that has done some of its work. */
    uint32_t seconds = status->image ? 0 : request->time_min_s ?: status->time_limit_s;
    return request->deadline - (int64_t)MAX(seconds, 1) * 1000;
}

int64_t job_next_alarm(const struct job *job)
{
    int64_t last_chance = job_last_chance(job->submission->record->request, job->status);
    int64_t alarm = MIN(waits_only_for_time(job) ? job_earliest_start(job) : NEVER,
                        last_chance == NEVER ? NEVER : last_chance + 1);
    return alarm == NEVER ? 0 : MAX(alarm, 1);
}

/* An image keeps the time limit and the nodes that it got in one partition. */
static bool exceeds_limits(const JobStatus *status, const struct partition *partition)
{
    return status->image && strcmp(status->partition, partition->name) != 0 &&
           ((partition->max_nodes && status->n_shares > partition->max_nodes) ||
            (partition->max_time_s &&
             (!status->time_limit_s || status->time_limit_s > partition->max_time_s)));
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Of all that bears on where it fits and that its lane does not settle. */
static uint64_t fingerprint_of(const struct demand *demand)
{
    const JobRequest *request = demand->request;
    const uint64_t values[] = {
        demand->parked ? demand->parked->id : 0,
        demand->min_nodes,
        demand->max_nodes,
        demand->units,
        demand->units_per_node,
        demand->cpus_per_task,
        demand->cpus_per_gpu,
        demand->memory_rule,
        (uint64_t)demand->memory_mib,
        request->time_min_s ?: demand->time_limit_s,
        request->tasks,
        request->tasks_per_node,
        request->tasks_per_gpu,
        request->one_thread_per_core,
        request->min_cpus_per_node,
        request->priority > 0, /* Such a job gets no bonus for its shape. */
    };
    uint64_t hash = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++)
        hash = mix(hash, values[i]);
    for (unsigned i = 0; i < demand->wants.count; i++)
        hash = mix(mix(hash, demand->wants.items[i]->count), demand->wants.items[i]->per);
    return hash;
}

struct shape *shape_in(const struct job *job, const struct queue *queue)
{
    unsigned i = 0;
    while (job->submission->queues[i] != queue)
        i++;
    return job->shapes[i];
}

static bool may_be_head(const struct shape *shape, const struct job *job)
{
    const struct queue *queue = shape->lane->queue;
    return !queue->head ||
           !turn_precedes(turn_in(shape_in(queue->head, queue), queue->head), turn_in(shape, job));
}

static void join_queue(struct core *core, struct job *job, struct queue *queue,
                       struct shape **shape)
{
    *shape = NULL;
    if (!queue->partition->up || exceeds_limits(job->status, queue->partition))
        return;
    struct demand demand = demand_of(job->submission, job->status, queue);
    struct lane *lane = lane_for(core, job->submission, &demand);
    struct outline outline = outline_of(lane, &demand);
    struct entrant entrant = {
        job,
        shape,
        outline,
        outline_key(&outline),
        fingerprint_of(&demand),
        priority_bonus(core, job->submission, lane, &outline),
    };
    if (core->is_restoring) {
        line_add_later(lane, &entrant);
        return;
    }
    line_add(lane, &entrant);
    if ((*shape)->first == job && may_be_head(*shape, job))
        queue_doubt_head(core, queue);
    else if ((*shape)->first == job)
        queue_wake(core, queue);
}

void lines_catch_up(struct core *core)
{
    for (unsigned q = 0; q < core->queues->len; q++) {
        struct queue *queue = core->queues->pdata[q];
        for (unsigned i = 0; i < queue->lanes->len; i++)
            line_catch_up(queue->lanes->pdata[i]);
        queue_doubt_head(core, queue);
    }
}

static void join_lines(struct core *core, struct job *job)
{
    const struct submission *submission = job->submission;
    job->eligible_time = job->status->eligible_time;
    job->merit = priority_of_job(core, job);
    job->shapes = submission->queue_count > 1
                      ? xcalloc(submission->queue_count, sizeof(struct shape *))
                      : &job->only_shape;
    for (unsigned i = 0; i < submission->queue_count; i++)
        join_queue(core, job, submission->queues[i], &job->shapes[i]);
    core->jobs_in_line++;
}

static void leave_lines(struct core *core, struct job *job)
{
    if (!job->shapes)
        return;
    for (unsigned i = 0; i < job->submission->queue_count; i++) {
        struct queue *queue = job->submission->queues[i];
        if (!job->shapes[i])
            continue;
        line_remove(job->shapes[i], job);
        queue->next = NULL;
        if (queue->head == job) {
            booking_cancel(core, queue);
            queue->head = NULL;
            queue_doubt_head(core, queue);
        }
    }
    if (job->shapes != &job->only_shape)
        free(job->shapes);
    job->shapes = NULL;
    core->jobs_in_line--;
}

void job_set_merit(struct core *core, struct job *job, int64_t merit)
{
    if (merit == job->merit)
        return;
    line_reorder(job->shapes, job->submission->queue_count, job, merit);
    for (unsigned i = 0; i < job->submission->queue_count; i++) {
        struct queue *queue = job->submission->queues[i];
        if (!job->shapes[i])
            continue;
        queue->next = NULL;
        if (queue->head == job && queue->booking)
            queue->booking->turn = turn_in(job->shapes[i], job);
        if (queue->head && may_be_head(job->shapes[i], job))
            queue_doubt_head(core, queue);
    }
}

void throttle_note_change(struct core *core, struct submission *submission)
{
    if (submission->array && submission->array->ready)
        g_hash_table_add(core->throttled, GUINT_TO_POINTER(submission->id));
}

void job_index_waiting(struct core *core, struct job *job, bool present)
{
    const JobStatus *status = job->status;
    struct array *array = job->submission->array;
    bool is_ready = present && status->has_eligible_time && status->hold == HOLD__NONE &&
                    job_image_is_in_reach(core, job);
    if (!present)
        leave_lines(core, job);
    if (!array || !array->ready) {
        if (is_ready)
            join_lines(core, job);
        return;
    }
    if (is_ready) {
        g_tree_insert(array->ready, job, job);
    } else {
        g_tree_remove(array->ready, job);
        g_ptr_array_remove_fast(array->in_line, job);
    }
    throttle_note_change(core, job->submission);
}

static void settle_throttle(struct core *core, const struct submission *submission)
{
    struct array *array = submission->array;
    g_autoptr(GPtrArray) before = array->in_line;
    array->in_line = g_ptr_array_new();
    GTreeNode *entry = submission_is_throttled(submission) ? NULL : g_tree_node_first(array->ready);
    for (; entry && array->in_line->len < MAX_THROTTLED_IN_LINE; entry = g_tree_node_next(entry)) {
        struct job *job = g_tree_node_value(entry);
        g_ptr_array_add(array->in_line, job);
        if (!g_ptr_array_remove_fast(before, job))
            join_lines(core, job);
    }
    for (unsigned i = 0; i < before->len; i++)
        leave_lines(core, before->pdata[i]);
}

void throttles_settle(struct core *core)
{
    if (g_hash_table_size(core->throttled) == 0)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, core->throttled);
    for (void *id; g_hash_table_iter_next(&iterator, &id, NULL);) {
        const struct submission *submission = g_hash_table_lookup(core->submissions, id);
        if (submission)
            settle_throttle(core, submission);
    }
    g_hash_table_remove_all(core->throttled);
}
