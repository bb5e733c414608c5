#include "scheduler/core/job.h"

#include <string.h>

#include "common/job_state.h"
#include "common/message.h"
#include "scheduler/core/alarms.h"
#include "scheduler/core/dormancy.h"
#include "scheduler/core/submission.h"
#include "scheduler/core/tenancy.h"
#include "scheduler/core/waiting.h"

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
    g_hash_table_insert(submission->array->by_task, GUINT_TO_POINTER(job->status->array_task), job);
}

struct job *job_new(struct core *core, struct submission *submission, JobStatus *status)
{
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){
        .submission = submission, .status = status, .id = status->id, .sibling.data = job
    };
    struct error err;
    if (status->array_tasks && task_set_parse(status->array_tasks, &job->tasks, &err) < 0)
        g_error("job %u: %s", status->id, err.message); /* The core wrote that text itself. */
    join_submission(job);
    g_tree_insert(core->jobs, GUINT_TO_POINTER(status->id), job);
    return job;
}

void job_free(void *argument)
{
    struct job *job = argument;
    task_set_clear(&job->tasks);
    g_clear_pointer(&job->answers, g_hash_table_unref);
    message_free(job->status);
    if (job->shapes != &job->only_shape)
        free(job->shapes);
    free(job->packed);
    free(job);
}

void job_delete(struct core *core, struct job *job)
{
    struct submission *submission = job->submission;
    g_queue_unlink(&submission->jobs, &job->sibling);
    if (job->status->has_array_task)
        g_hash_table_remove(submission->array->by_task, GUINT_TO_POINTER(job->status->array_task));
    g_tree_remove(core->jobs, GUINT_TO_POINTER(job->id));
    if (!g_queue_is_empty(&submission->jobs))
        return;
    g_hash_table_remove(core->submissions, GUINT_TO_POINTER(submission->id));
    submission_free(core, submission);
}

struct job *job_find(const struct core *core, uint32_t id)
{
    struct job *job = g_tree_lookup(core->jobs, GUINT_TO_POINTER(id));
    if (job)
        job_rouse(core, job);
    return job;
}

/* By submission, and in an array first the tasks that have run before. One that has reached its
 * time limit stands as if it had been submitted then. */
static uint64_t place_of(const struct job *job)
{
    uint64_t submission = job->submission->id, last = (uint64_t)MAX_JOB_ID + 1;
    if (job->status->queued_after)
        return (uint64_t)job->status->queued_after << 32 | (last + job->id);
    return submission << 32 | (job->id == submission ? last : job->id);
}

int job_compare(const void *a, const void *b)
{
    return COMPARE(((const struct job *)a)->place, ((const struct job *)b)->place);
}

int64_t job_time_left_ms(const JobStatus *status)
{
    if (!status->time_limit_s)
        return UNLIMITED_MS;
    return MAX((int64_t)status->time_limit_s * 1000 - (status->run_ms - status->limit_base_ms), 1);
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
    bool look_up = array->array && task_set_size(tasks) < array->jobs.length;
    for (const GList *item = array->jobs.head; item; item = item->next) {
        const struct job *job = item->data;
        if (look_up && job->status->has_array_task)
            break;
        g_array_append_val(ids, job->id);
    }
    for (size_t i = 0; look_up && i < tasks->count; i++) {
        struct task_run run = tasks->runs[i];
        for (uint32_t task = run.first; task <= run.last; task += run.step) {
            const struct job *job =
                g_hash_table_lookup(array->array->by_task, GUINT_TO_POINTER(task));
            if (job)
                g_array_append_val(ids, job->id);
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

/* Enters the job in, or removes it from, every index that its status calls for. */
static void index_job(struct core *core, struct job *job, bool present)
{
    const JobStatus *status = job->status;
    unsigned step = present ? 1 : -1U;
    job->submission->unfinished += step;
    job->submission->unstarted += status->attempt ? 0 : step;

    for (size_t i = 0; i < image_node_count(status); i++) {
        struct node *node = image_node(core, status, i);
        if (node)
            index_in_set(node->images, job, present);
    }
    if (status->state == JOB_STATE__PENDING) {
        job_set_alarm(core, job, present ? job_next_alarm(job) : 0);
        job_index_waiting(core, job, present);
        return;
    }
    job->submission->launched += step;
    throttle_note_change(core, job->submission);
    job_index_attempt(core, job, present);
}

void job_attach(struct core *core, struct job *job)
{
    job->submission->has_begun |= job->status->attempt > 0;
    job->place = place_of(job);
    job->queue = job_has_attempt(job)
                     ? submission_queue_in(core, job->submission, job->status->partition)
                     : NULL;
    if (job_state_is_final(job->status->state))
        g_queue_push_tail(&core->ended, job);
    else
        index_job(core, job, true);
    job_note_drowsy(core, job);
}

JobStatus *job_edit(struct core *core, struct job *job)
{
    g_assert(!job_state_is_final(job->status->state));
    index_job(core, job, false);
    free(take_pointer(&job->packed));
    return job->status;
}

static void record(struct core *core, const struct job *job)
{
    struct action action = { .kind = ACTION_RECORD_JOB, .job = job->status->id };
    g_array_append_val(core->actions, action);
}

void job_commit(struct core *core, struct job *job)
{
    if (job->status->state == JOB_STATE__PENDING)
        job_note_eligible(core, job);
    job_attach(core, job);
    record(core, job);
}

void job_release_share(struct core *core, struct job *job, uint32_t index)
{
    Share *share = job->status->shares[index];
    job_unindex_share(core, job, index);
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

bool job_has_any_task(const struct job *job, const struct task_set *wanted)
{
    if (job->status->has_array_task)
        return task_set_contains(wanted, job->status->array_task);
    if (task_set_size(wanted) == 1)
        return task_set_contains(&job->tasks, wanted->runs[0].first);
    cleanup_with(task_set_clear) struct task_set copy = {
        .runs = g_memdup2(job->tasks.runs, job->tasks.count * sizeof *job->tasks.runs),
        .count = job->tasks.count,
    };
    cleanup_with(task_set_clear) struct task_set common = task_set_extract(&copy, wanted);
    return common.count > 0;
}

struct job *job_narrow(struct core *core, struct job *job, const struct task_set *wanted)
{
    return job->status->has_array_task
               ? job
               : job_split(core, job, task_set_extract(&job->tasks, wanted));
}

void jobs_spell_tasks(struct core *core)
{
    if (g_hash_table_size(core->respelled) == 0)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, core->respelled);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        struct job *job = key;
        free(job->status->array_tasks);
        job->status->array_tasks = job->tasks.count ? task_set_format(&job->tasks) : NULL;
    }
    g_hash_table_remove_all(core->respelled);
}
