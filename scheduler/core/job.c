#include "scheduler/core/job.h"

#include <string.h>

#include "common/job_state.h"
#include "common/message.h"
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

struct job *job_new(struct core *core, struct submission *submission, JobStatus *status)
{
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){ .submission = submission, .status = status, .sibling.data = job };
    struct error err;
    if (status->array_tasks && task_set_parse(status->array_tasks, &job->tasks, &err) < 0)
        g_error("job %u: %s", status->id, err.message); /* The core wrote that text itself. */
    g_queue_push_tail_link(&submission->jobs, &job->sibling);
    g_tree_insert(core->jobs, GUINT_TO_POINTER(status->id), job);
    return job;
}

void job_free(void *job)
{
    task_set_clear(&((struct job *)job)->tasks);
    message_free(((struct job *)job)->status);
    free(job);
}

void job_delete(struct core *core, struct job *job)
{
    struct submission *submission = job->submission;
    g_queue_unlink(&submission->jobs, &job->sibling);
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
        uint32_t submission = jobs[i]->submission->record->id;
        uint32_t id = jobs[i]->status->id;
        keys[i] = (uint64_t)submission << 32 | (id == submission ? UINT32_MAX : id);
    }
    return (keys[0] > keys[1]) - (keys[0] < keys[1]);
}

struct room job_room_on(const struct job *job, const struct node *node)
{
    for (size_t i = 0; i < job->status->n_shares; i++)
        if (strcmp(job->status->shares[i]->node, node->config->name) == 0)
            return share_size(job->status->shares[i]);
    return (struct room){ 0 };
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

static void index_shares(struct core *core, struct job *job, bool present)
{
    for (size_t i = 0; i < job->status->n_shares; i++) {
        const Share *share = job->status->shares[i];
        struct node *node = node_named(core, share->node);
        if (!node)
            continue;
        node->free = (present ? room_subtract : room_add)(node->free, share_size(share));
        if (present)
            g_ptr_array_add(node->tenants, job);
        else
            g_ptr_array_remove_fast(node->tenants, job);
    }
}

/* Enters the job in, or removes it from, every index that its status calls for. */
static void index_job(struct core *core, struct job *job, bool present)
{
    const JobStatus *status = job->status;
    unsigned step = present ? 1 : -1U;
    job->submission->unfinished += step;

    struct node *image_node = status->image ? node_named(core, status->image->node) : NULL;
    if (image_node)
        index_in_set(image_node->images, job, present);
    if (status->state == JOB_STATE__PENDING) {
        if (status->hold == HOLD__NONE)
            index_in_queues(job, present);
        return;
    }
    job->submission->launched += step;
    struct node *batch_node = job_batch_node(core, job);
    if (batch_node)
        index_in_set(batch_node->attempts, job, present);
    if (status->state != JOB_STATE__DISPLACED)
        index_shares(core, job, present);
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

void job_commit(struct core *core, struct job *job)
{
    job_attach(core, job);
    struct action record = { .kind = ACTION_RECORD_JOB, .job = job->status->id };
    g_array_append_val(core->actions, record);
}

/* Takes the tasks. A single one is named as such. */
static void set_tasks(struct job *job, struct task_set tasks, bool name_single)
{
    JobStatus *status = job->status;
    free(take_pointer(&status->array_tasks));
    if (name_single && task_set_size(&tasks) == 1) {
        MESSAGE_SET(status, array_task, task_set_take_first(&tasks));
        task_set_clear(&tasks);
    } else {
        status->array_tasks = task_set_format(&tasks);
    }
    job->tasks = tasks;
}

struct job *job_split(struct core *core, struct job *job, struct task_set tasks)
{
    bool takes_all = job->tasks.count == 0;
    job_edit(core, job);
    if (takes_all)
        task_set_clear(&job->tasks);
    set_tasks(job, takes_all ? tasks : job->tasks, takes_all);
    job_commit(core, job);
    if (takes_all)
        return job;

    JobStatus pattern = *job->status;
    pattern.id = ++core->last_id;
    pattern.array_tasks = NULL;
    struct job *part = job_new(core, job->submission, message_copy(&pattern));
    set_tasks(part, tasks, true);
    job_commit(core, part);
    return part;
}
