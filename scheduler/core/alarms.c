/* Also the core's tick. */
#include "scheduler/core/alarms.h"

#include "scheduler/core/dormancy.h"
#include "scheduler/core/ending.h"
#include "scheduler/core/job.h"
#include "scheduler/core/priority.h"
#include "scheduler/core/view.h"
#include "scheduler/core/waiting.h"

enum {
    MAX_ALARMS_AT_ONCE = 256,
    MAX_EXPIRIES_AT_ONCE = 1024,
};

int alarms_compare(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return COMPARE(a->alarm, b->alarm) ?: COMPARE(a->id, b->id);
}

void job_set_alarm(struct core *core, struct job *job, int64_t time)
{
    if (job->alarm)
        g_tree_remove(core->alarms, job);
    job->alarm = time;
    if (time)
        g_tree_insert(core->alarms, job, job);
}

static struct job *first_to_ring(const struct core *core)
{
    GTreeNode *first = g_tree_node_first(core->alarms);
    return first ? g_tree_node_value(first) : NULL;
}

static void ring(struct core *core, struct job *job)
{
    job_rouse(core, job);
    if (job->status->state != JOB_STATE__PENDING) {
        job_set_alarm(core, job, 0);
        job_touch_nodes(core, job); /* It is no longer exempt from being displaced. */
    } else if (job_last_chance(job->submission->record->request, job->status) < core->now) {
        job_give_up(core, job, JOB_STATE__DEADLINE, "it could no longer end by its deadline");
    } else {
        job_edit(core, job);
        job_commit(core, job);
    }
}

void alarms_ring(struct core *core)
{
    for (int count = 0; count < MAX_ALARMS_AT_ONCE; count++) {
        struct job *job = first_to_ring(core);
        if (!job || job->alarm > core->now)
            return;
        ring(core, job);
    }
}

static bool has_expired(const struct core *core, const GList *ended)
{
    return ended && ((const struct job *)ended->data)->status->end_time <=
                        core->now - (int64_t)core->site->min_job_age_s * 1000;
}

static void retry_nodes(struct core *core)
{
    core->next_retry = NEVER;
    for (struct node *node = core->nodes; node < core->nodes + core->site->node_count; node++) {
        if (node->trouble && node->retry_at <= core->now) {
            free(take_pointer(&node->trouble));
            node_touch(core, node);
        }
        if (node->trouble)
            core->next_retry = MIN(core->next_retry, node->retry_at);
    }
}

void core_tick(struct core *core, int64_t now)
{
    core->now = now;
    for (int count = 0; count < MAX_EXPIRIES_AT_ONCE && has_expired(core, core->ended.head);
         count++)
        job_delete(core, g_queue_pop_head(&core->ended));
    core->is_expiring = has_expired(core, core->ended.head);
    if (core->next_retry <= now)
        retry_nodes(core);
    priorities_tick(core);
    lanes_drop_empty(core);
}

int64_t core_next_tick(const struct core *core)
{
    const struct job *job = first_to_ring(core);
    int64_t reckoning = priorities_due(core);
    int64_t next = MIN(MIN(job ? job->alarm : NEVER, core->next_retry), reckoning);
    return core->is_expiring ? core->now : MAX(next, core->now);
}
