/* What nodes report, and settling differences with a node that has been out of touch. */
#include "scheduler/core/reconcile.h"

#include <string.h>

#include "common/message.h"
#include "scheduler/core/dependency.h"
#include "scheduler/core/dormancy.h"
#include "scheduler/core/ending.h"
#include "scheduler/core/job.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/priority.h"
#include "scheduler/core/saving.h"
#include "scheduler/core/submission.h"
#include "scheduler/core/view.h"
#include "scheduler/core/waiting.h"

enum {
    TROUBLE_PAUSE_MS = 10 * 1000
};

/* The job whose attempt on this node that is, or NULL if the id is stale. */
static struct job *job_attempting(const struct core *core, const struct node *node,
                                  const AttemptId *id)
{
    struct job *job = job_find(core, id->job);
    bool current =
        job && g_hash_table_contains(node->attempts, job) && job->status->attempt == id->attempt;
    return current ? job : NULL;
}

/* The job whose image that attempt left on this node, or NULL. */
static struct job *job_imaged(const struct core *core, const struct node *node, const AttemptId *id)
{
    struct job *job = job_find(core, id->job);
    bool current = job && g_hash_table_contains(node->images, job) &&
                   job->status->image->attempt == id->attempt;
    return current ? job : NULL;
}

static void answer_stale(struct core *core, unsigned node, const AttemptId *id,
                         struct action action)
{
    action.node = node;
    action.job = id->job;
    action.attempt = id->attempt;
    g_array_append_val(core->actions, action);
}

void core_attempt_started(struct core *core, int64_t now, unsigned node, const AttemptId *id)
{
    core->now = now;
    struct job *job = job_attempting(core, &core->nodes[node], id);
    if (job && job_batch_node(core, job) == &core->nodes[node])
        job_note_started(core, now, job);
}

void core_attempt_found(struct core *core, int64_t now, unsigned node, const AttemptFinding *report)
{
    core->now = now;
    struct job *job = job_attempting(core, &core->nodes[node], report->id);
    if (job)
        saving_take_finding(core, now, job, job_share_on(job, &core->nodes[node]), report->finding);
}

static void note_trouble(struct core *core, struct node *node, const char *why)
{
    status_set_text(&node->trouble, why ?: "it could not start a job");
    node->retry_at = core->now + TROUBLE_PAUSE_MS;
    core->next_retry = MIN(core->next_retry, node->retry_at);
    node_touch(core, node);
}

void core_attempt_ended(struct core *core, int64_t now, unsigned node, const AttemptEnd *end)
{
    core->now = now;
    struct job *job = job_attempting(core, &core->nodes[node], end->id);
    if (job) {
        if (end->node_is_at_fault)
            note_trouble(core, &core->nodes[node], end->note);
        saving_take_end(core, now, job, job_share_on(job, &core->nodes[node]), end);
    } else if (!job_imaged(core, &core->nodes[node], end->id)) {
        answer_stale(core, node, end->id, (struct action){ .kind = ACTION_FORGET });
    }
}

static void presume_end(struct core *core, int64_t now, struct job *job, uint32_t share,
                        AttemptEnd__Outcome outcome, char *note)
{
    AttemptEnd end = ATTEMPT_END__INIT;
    end.outcome = outcome;
    end.note = note;
    saving_take_end(core, now, job, share, &end);
}

/* For an attempt that its node knows nothing of. */
static void settle_missing_attempt(struct core *core, int64_t now, struct job *job,
                                   const struct node *node)
{
    uint32_t share = job_share_on(job, node);
    if (g_strcmp0(job->status->shares[share]->node_epoch, node->epoch) != 0) {
        autofree char *note = xasprintf("node %s restarted beneath the job", node->config->name);
        presume_end(core, now, job, share, ATTEMPT_END__OUTCOME__LOST, note);
    } else if (job->status->state == JOB_STATE__RUNNING && (share > 0 || !job->status->image)) {
        job_tell_node(core, job, share, (struct action){ .kind = ACTION_LAUNCH });
        if (job_is_saving(job))
            job_order_part(core, job, share);
    } else {
        presume_end(core, now, job, share, ATTEMPT_END__OUTCOME__NEVER_RAN, NULL);
    }
}

/* The jobs of a node's set that are not among `known`, in a fixed order. */
static GList *jobs_missing(GHashTable *set, GHashTable *known)
{
    GList *missing = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, set);
    for (void *job; g_hash_table_iter_next(&iterator, &job, NULL);)
        if (!g_hash_table_contains(known, job))
            missing = g_list_prepend(missing, job);
    return g_list_sort(missing, job_compare);
}

/* That decides whether its jobs can be told to leave, and whether its images can be fetched. */
static void set_up(struct core *core, struct node *node, bool up)
{
    node_disturb(core, node);
    if (node->up == up)
        return;
    node->up = up;
    core->nodes_down += up ? -1U : 1;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, node->attempts);
    for (void *job, *share; g_hash_table_iter_next(&iterator, &job, &share);)
        if (GPOINTER_TO_UINT(share) == 0)
            job_touch_nodes(core, job);
    g_hash_table_iter_init(&iterator, node->images);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        struct job *job = key;
        if (job->status->state != JOB_STATE__PENDING)
            continue;
        job_index_waiting(core, job, false);
        job_index_waiting(core, job, true);
    }
}

static void settle_hello(struct core *core, int64_t now, struct node *node, const Hello *hello)
{
    set_up(core, node, true);
    status_set_text(&node->host, hello->host);
    status_set_text(&node->epoch, hello->epoch);

    g_autoptr(GHashTable) attempting = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) imaged = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    for (size_t i = 0; i < hello->n_attempts; i++) {
        const AttemptId *id = hello->attempts[i];
        struct job *job = job_attempting(core, node, id);
        if (job) {
            g_hash_table_add(attempting, job);
            job_tell_limit(core, job, job_share_on(job, node));
            if (job->status->state == JOB_STATE__RUNNING)
                g_ptr_array_add(running, job);
            else
                job_order_part(core, job, job_share_on(job, node));
        } else if ((job = job_imaged(core, node, id)) != NULL) {
            g_hash_table_add(imaged, job);
        } else {
            Order stop = ORDER__INIT;
            stop.kind = ORDER__KIND__STOP;
            answer_stale(core, node->config->index, id,
                         (struct action){ .kind = ACTION_ORDER, .order = stop });
        }
    }
    /* One that has yet to thaw needs the CPUs that the others were just told to give up. */
    for (unsigned i = 0; i < running->len; i++)
        job_order_part(core, running->pdata[i], job_share_on(running->pdata[i], node));

    g_autoptr(GList) unknown_attempts = jobs_missing(node->attempts, attempting);
    for (GList *item = unknown_attempts; item; item = item->next)
        settle_missing_attempt(core, now, item->data, node);

    autofree char *note = xasprintf("its checkpoint is gone from node %s", node->config->name);
    g_autoptr(GList) unknown_images = jobs_missing(node->images, imaged);
    for (GList *item = unknown_images; item; item = item->next)
        job_lose_image(core, now, item->data, note);
}

void node_write_off(struct core *core, int64_t now, struct node *node)
{
    g_autoptr(GHashTable) none = g_hash_table_new(NULL, NULL);
    autofree char *note = xasprintf("an admin gave node %s up for lost", node->config->name);
    g_autoptr(GList) attempts = jobs_missing(node->attempts, none);
    for (GList *item = attempts; item; item = item->next)
        presume_end(core, now, item->data, job_share_on(item->data, node),
                    ATTEMPT_END__OUTCOME__LOST, note);
    g_autoptr(GList) images = jobs_missing(node->images, none);
    for (GList *item = images; item; item = item->next)
        job_lose_image(core, now, item->data, note);
}

void core_node_up(struct core *core, int64_t now, unsigned node, const Hello *hello)
{
    core->now = now;
    message_free(take_pointer(&core->nodes[node].gpu_makes));
    settle_hello(core, now, &core->nodes[node], hello);
}

void core_node_gpus(struct core *core, int64_t now, unsigned node, const GpuMakes *makes)
{
    core->now = now;
    message_free(core->nodes[node].gpu_makes);
    core->nodes[node].gpu_makes = message_copy(makes);
    node_disturb(core, &core->nodes[node]);
}

void core_node_down(struct core *core, int64_t now, unsigned node)
{
    core->now = now;
    /* Its jobs may well be running still, so they stay as they are until it is back. */
    set_up(core, &core->nodes[node], false);
}

void core_restore_begin(struct core *core, int64_t now)
{
    core->is_restoring = true;
    priorities_begin(core, now);
}

void core_restore_submission(struct core *core, Submission *record)
{
    submission_settle_in(core, submission_new(record));
}

void core_restore_job(struct core *core, uint32_t submission, JobStatus *status,
                      const StoredJob *stored)
{
    struct submission *owner = g_hash_table_lookup(core->submissions, GUINT_TO_POINTER(submission));
    if (!job_state_is_final(status->state) && owner->unfinished == 0)
        dependencies_watch(core, owner);
    struct job *job = job_new(core, owner, status);
    job_attach(core, job);
    if (stored)
        job_lull_as_stored(core, job, stored);
}

void core_restore_done(struct core *core, int64_t now)
{
    core->now = now;
    core->is_restoring = false;
    lines_catch_up(core);
    /* Those that end may split arrays that wait for them. */
    g_autoptr(GPtrArray) begun = g_ptr_array_new();
    for (GTreeNode *entry = g_tree_node_first(core->jobs); entry; entry = g_tree_node_next(entry)) {
        struct job *job = g_tree_node_value(entry);
        if (job->status && job->status->attempt)
            g_ptr_array_add(begun, job);
    }
    for (unsigned j = 0; j < begun->len; j++) {
        struct job *job = begun->pdata[j];
        for (uint32_t i = 0; job_has_attempt(job) && i < job->status->n_shares; i++)
            if (!job->status->shares[i]->has_ended &&
                !node_named(core, job->status->shares[i]->node))
                presume_end(core, now, job, i, ATTEMPT_END__OUTCOME__LOST,
                            "its node left the configuration");
        if (!job_image_is_whole(core, job) && !image_is_lost(job->status))
            job_lose_image(core, now, job, "the node with its checkpoint left the configuration");
    }
}
