#include "scheduler/core/lifecycle.h"

#include "common/message.h"
#include "scheduler/core/dependency.h"
#include "scheduler/core/history.h"
#include "scheduler/core/job.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/placement.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/saving.h"

static void set_shares(JobStatus *status, const struct demand *demand, const GArray *slots)
{
    status_clear_shares(status);
    status->shares = xcalloc(slots->len, sizeof(Share *));
    for (unsigned i = 0; i < slots->len; i++) {
        const struct slot *slot = &g_array_index(slots, struct slot, i);
        Share *share = status->shares[status->n_shares++] = xcalloc(1, sizeof *share);
        share__init(share);
        share->node = xstrdup(slot->node->config->name);
        status_set_text(&share->node_epoch, slot->node->epoch);
        share->tasks = slot->tasks;
        /* Of the types that are free, it takes those that nobody has booked if they will do. */
        struct room room = room_min(slot->node->free, slot->offered);
        if (demand->wants.count && !room_holds(demand_view(demand, slot->node, room), slot->room))
            room = slot->node->free;
        share_set_size(share, slot->node, demand_take(demand, slot->node, room, slot->room));
    }
}

static struct job *split_first_task(struct core *core, struct job *job)
{
    uint32_t task = task_set_take_first(&job->tasks);
    struct task_set first = { .runs = xcalloc(1, sizeof *first.runs), .count = 1 };
    first.runs[0] = (struct task_run){ .first = task, .last = task, .step = 1 };
    return job_split(core, job, first);
}

void job_launch(struct core *core, int64_t now, struct job *job, const struct demand *demand,
                const GArray *slots)
{
    if (job->tasks.count)
        job = split_first_task(core, job);
    bool is_first_of_submission = !job->submission->has_begun;
    JobStatus *status = job_edit(core, job);
    bool from_the_top = !status->image;
    status->state = JOB_STATE__RUNNING;
    MESSAGE_SET(status, attempt, status->attempt + 1);
    MESSAGE_SET(status, attempt_start, now);
    status_set_text(&status->partition, demand->partition->name);
    set_shares(status, demand, slots);
    if (from_the_top) {
        MESSAGE_SET(status, start_time, now);
        MESSAGE_SET(status, time_limit_s, demand->time_limit_s);
    }
    history_note_launch(status);
    job_commit(core, job);

    job_tell_nodes(core, job, (struct action){ .kind = ACTION_LAUNCH });
    queue_feed(core, demand->queue, job->held.cpus);
    if (status->attempt == 1)
        dependencies_hear_of(core, job);
    if (from_the_top)
        job_announce(core, ACTION_JOB_BEGAN, job);
    if (is_first_of_submission)
        job_announce(core, ACTION_SUBMISSION_BEGAN, job);
}

static void note_displacement(JobStatus *status, int64_t now)
{
    MESSAGE_SET(status, preempt_time, now);
    MESSAGE_SET(status, displacements, status->displacements + 1);
}

void job_freeze(struct core *core, int64_t now, struct job *job)
{
    JobStatus *status = job_edit(core, job);
    status->state = JOB_STATE__FROZEN;
    note_displacement(status, now);
    job_commit(core, job);
    job_order_parts(core, job);
}

void job_suspend(struct core *core, int64_t now, struct job *job)
{
    JobStatus *status = job_edit(core, job);
    if (status->state != JOB_STATE__FROZEN)
        MESSAGE_SET(status, preempt_time, now);
    status->state = JOB_STATE__FROZEN;
    MESSAGE_SET(status, is_suspended, true);
    job_commit(core, job);
    job_order_parts(core, job);
}

void job_thaw(struct core *core, int64_t now, struct job *job)
{
    JobStatus *status = job_edit(core, job);
    status->state = JOB_STATE__RUNNING;
    status->attempt_start += now - status->preempt_time; /* Frozen time is not run time. */
    job_commit(core, job);
    job_order_parts(core, job);
}

void job_displace(struct core *core, int64_t now, struct job *job)
{
    bool cancels = job->queue->partition->preempt_mode == PREEMPT_CANCEL && !job_is_saving(job);
    JobStatus *status = job_edit(core, job);
    if (status->state != JOB_STATE__FROZEN)
        note_displacement(status, now);
    status->state = JOB_STATE__DISPLACED;
    if (cancels && status->stop_cause == STOP_CAUSE__NONE_GIVEN)
        MESSAGE_SET(status, stop_cause, STOP_CAUSE__OWNER_CANCELS);
    if (job_gets_checkpoint(job))
        saving_begin(job);
    job_commit(core, job);
    job_order_parts(core, job);
}

void job_note_started(struct core *core, int64_t now, struct job *job)
{
    if (!job->status->image)
        return;
    JobStatus *status = job_edit(core, job);
    if (image_is_lost(status))
        status_set_text(&status->note, NULL); /* No harm came of that. */
    job_drop_image(core, status);
    history_note_start(status, now);
    job_commit(core, job);
}
