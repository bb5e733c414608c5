#include "scheduler/core/job.h"

#include <string.h>

#include "common/job_state.h"
#include "common/message.h"
#include "scheduler/core/gres.h"
#include "scheduler/core/submission.h"

void status_set_text(char **field, const char *value)
{
    char *copy = value ? xstrdup(value) : NULL;
    free(*field);
    *field = copy;
}

void status_clear_shares(JobStatus *status)
{
    for (size_t i = 0; i < status->n_shares; i++)
        message_free(status->shares[i]);
    free(take_pointer(&status->shares));
    status->n_shares = 0;
}

static void join_submission(struct job *job)
{
    struct submission *submission = job->submission;
    if (!job->status->has_array_task) {
        g_queue_push_head_link(&submission->jobs, &job->sibling);
        return;
    }
    g_queue_push_tail_link(&submission->jobs, &job->sibling);
    if (!submission->by_task)
        submission->by_task = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(submission->by_task, GUINT_TO_POINTER(job->status->array_task), job);
}

struct job *job_new(struct core *core, struct submission *submission, JobStatus *status)
{
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){ .submission = submission, .status = status, .sibling.data = job };
    struct error err;
    if (status->array_tasks && task_set_parse(status->array_tasks, &job->tasks, &err) < 0)
        g_error("job %u: %s", status->id, err.message); /* The core wrote that text itself. */
    join_submission(job);
    g_tree_insert(core->jobs, GUINT_TO_POINTER(status->id), job);
    return job;
}

void job_free(void *job)
{
    task_set_clear(&((struct job *)job)->tasks);
    g_clear_pointer(&((struct job *)job)->answers, g_hash_table_unref);
    message_free(((struct job *)job)->status);
    free(job);
}

void job_delete(struct core *core, struct job *job)
{
    struct submission *submission = job->submission;
    g_queue_unlink(&submission->jobs, &job->sibling);
    if (job->status->has_array_task)
        g_hash_table_remove(submission->by_task, GUINT_TO_POINTER(job->status->array_task));
    g_tree_remove(core->jobs, GUINT_TO_POINTER(job->status->id));
    if (g_queue_is_empty(&submission->jobs))
        g_hash_table_remove(core->submissions, GUINT_TO_POINTER(submission->record->id));
}

struct job *job_find(const struct core *core, uint32_t id)
{
    return g_tree_lookup(core->jobs, GUINT_TO_POINTER(id));
}

int job_compare(const void *a, const void *b)
{
    const struct job *jobs[] = { a, b };
    uint64_t keys[2];
    for (int i = 0; i < 2; i++) {
        const JobStatus *status = jobs[i]->status;
        uint32_t place = status->queued_after ?: jobs[i]->submission->record->id;
        bool is_last = status->queued_after || status->id == place;
        keys[i] = (uint64_t)place << 32 | (is_last ? UINT32_MAX : status->id);
    }
    if (keys[0] == keys[1])
        for (int i = 0; i < 2; i++)
            keys[i] = (uint64_t)jobs[i]->status->queued_after << 32 | jobs[i]->status->id;
    return (keys[0] > keys[1]) - (keys[0] < keys[1]);
}

size_t image_node_count(const JobStatus *status)
{
    if (!status->image || image_is_lost(status))
        return 0;
    return status->image->is_anchored ? status->n_shares : 1;
}

struct node *image_node(const struct core *core, const JobStatus *status, size_t index)
{
    return node_named(core, index ? status->shares[index]->node : status->image->node);
}

bool job_image_is_in_reach(const struct core *core, const struct job *job)
{
    for (size_t i = 0; i < image_node_count(job->status); i++) {
        const struct node *node = image_node(core, job->status, i);
        if (!node || !node->up)
            return false;
    }
    return true;
}

bool job_image_is_whole(const struct core *core, const struct job *job)
{
    for (size_t i = 0; i < image_node_count(job->status); i++)
        if (!image_node(core, job->status, i))
            return false;
    return !image_is_lost(job->status);
}

void jobs_with_tasks(const struct submission *array, const struct task_set *tasks, GArray *ids)
{
    bool look_up = array->by_task && task_set_size(tasks) < array->jobs.length;
    for (const GList *item = array->jobs.head; item; item = item->next) {
        const struct job *job = item->data;
        if (look_up && job->status->has_array_task)
            break;
        g_array_append_val(ids, job->status->id);
    }
    for (size_t i = 0; look_up && i < tasks->count; i++) {
        struct task_run run = tasks->runs[i];
        for (uint32_t task = run.first; task <= run.last; task += run.step) {
            const struct job *job = g_hash_table_lookup(array->by_task, GUINT_TO_POINTER(task));
            if (job)
                g_array_append_val(ids, job->status->id);
        }
    }
}

static void index_in_set(GHashTable *set, struct job *job, bool present)
{
    if (present)
        g_hash_table_add(set, job);
    else
        g_hash_table_remove(set, job);
}

static void index_in_queues(struct job *job, bool present)
{
    for (unsigned i = 0; i < job->submission->queue_count; i++) {
        GTree *jobs = job->submission->queues[i]->jobs;
        if (present)
            g_tree_insert(jobs, job, job);
        else
            g_tree_remove(jobs, job);
    }
}

static void remove_tenant(struct node *node, const struct job *job)
{
    unsigned i = 0;
    while (node_tenant(node, i).job != job)
        i++;
    g_array_remove_index_fast(node->tenants, i);
}

struct room job_room_of(const struct job *job, const Share *share, const struct node *node)
{
    struct room room = share->has_ended ? (struct room){ 0 } : share_size(share, node);
    if (job->status->state == JOB_STATE__FROZEN)
        room.cpus = 0;
    return room;
}

uint32_t job_share_on(const struct job *job, const struct node *node)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(node->attempts, job));
}

static void index_share(struct core *core, struct job *job, uint32_t index, bool present)
{
    const Share *share = job->status->shares[index];
    if (share->has_ended)
        return;
    job->live_parts += present ? 1 : -1U;
    struct node *node = node_named(core, share->node);
    if (!node)
        return;
    if (present)
        g_hash_table_insert(node->attempts, job, GUINT_TO_POINTER(index));
    else
        g_hash_table_remove(node->attempts, job);
    if (job->status->state == JOB_STATE__DISPLACED)
        return;
    struct tenant tenant = { job, job_room_of(job, share, node) };
    struct room summable = { .cpus = tenant.room.cpus, .memory_mib = tenant.room.memory_mib };
    if (present) {
        node->free = room_subtract(node->free, tenant.room);
        job->held = room_add(job->held, summable);
        g_array_append_val(node->tenants, tenant);
    } else {
        node->free = room_add(node->free, tenant.room);
        job->held = room_subtract(job->held, summable);
        remove_tenant(node, job);
    }
}

/* Enters the job in, or removes it from, every index that its status calls for. */
static void index_job(struct core *core, struct job *job, bool present)
{
    const JobStatus *status = job->status;
    unsigned step = present ? 1 : -1U;
    job->submission->unfinished += step;

    for (size_t i = 0; i < image_node_count(status); i++) {
        struct node *node = image_node(core, status, i);
        if (node)
            index_in_set(node->images, job, present);
    }
    if (status->state == JOB_STATE__PENDING) {
        if (status->hold == HOLD__NONE)
            index_in_queues(job, present);
        return;
    }
    job->submission->launched += step;
    for (uint32_t i = 0; i < status->n_shares; i++)
        index_share(core, job, i, present);
    if (status->state == JOB_STATE__FROZEN && present)
        g_tree_insert(core->frozen, job, job);
    else if (status->state == JOB_STATE__FROZEN)
        g_tree_remove(core->frozen, job);
}

void job_attach(struct core *core, struct job *job)
{
    job->submission->has_begun |= job->status->attempt > 0;
    job->obstacle = OBSTACLE_EARLIER_JOBS;
    job->queue = job_has_attempt(job) ? queue_named(core, job->status->partition) : NULL;
    if (job_state_is_final(job->status->state))
        g_queue_push_tail(&core->ended, job);
    else
        index_job(core, job, true);
}

JobStatus *job_edit(struct core *core, struct job *job)
{
    g_assert(!job_state_is_final(job->status->state));
    index_job(core, job, false);
    return job->status;
}

static void record(struct core *core, const struct job *job)
{
    struct action action = { .kind = ACTION_RECORD_JOB, .job = job->status->id };
    g_array_append_val(core->actions, action);
}

void job_commit(struct core *core, struct job *job)
{
    job_attach(core, job);
    record(core, job);
}

void job_release_share(struct core *core, struct job *job, uint32_t index)
{
    Share *share = job->status->shares[index];
    index_share(core, job, index, false);
    MESSAGE_SET(share, has_ended, true);
    status_set_text(&share->node_epoch, NULL);
    record(core, job);
}

/* For a job without tasks. Takes these. A single one is named as such. */
static void set_tasks(struct core *core, struct job *job, struct task_set tasks)
{
    free(take_pointer(&job->status->array_tasks));
    if (task_set_size(&tasks) > 1) {
        job->tasks = tasks;
        g_hash_table_add(core->respelled, job);
        return;
    }
    MESSAGE_SET(job->status, array_task, tasks.runs[0].first);
    task_set_clear(&tasks);
    g_queue_unlink(&job->submission->jobs, &job->sibling);
    join_submission(job);
}

struct job *job_split(struct core *core, struct job *job, struct task_set tasks)
{
    JobStatus *status = job_edit(core, job);
    if (job->tasks.count) {
        g_hash_table_add(core->respelled, job);
        job_commit(core, job);
        JobStatus pattern = *status;
        pattern.id = ++core->last_id;
        pattern.array_tasks = NULL;
        job = job_new(core, job->submission, message_copy(&pattern));
    }
    task_set_clear(&job->tasks);
    set_tasks(core, job, tasks);
    job_commit(core, job);
    return job;
}

void jobs_spell_tasks(struct core *core)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, core->respelled);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        struct job *job = key;
        free(job->status->array_tasks);
        job->status->array_tasks = job->tasks.count ? task_set_format(&job->tasks) : NULL;
    }
    g_hash_table_remove_all(core->respelled);
}
