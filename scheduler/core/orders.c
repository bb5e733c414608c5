#include "scheduler/core/orders.h"

#include "common/message.h"
#include "scheduler/core/job.h"
#include "scheduler/core/queue.h"

void job_announce(struct core *core, enum action_kind kind, const struct job *job)
{
    struct action action = { .kind = kind, .job = job->status->id };
    g_array_append_val(core->actions, action);
}

void job_forget_image(struct core *core, const JobStatus *status)
{
    for (size_t i = 0; i < image_node_count(status); i++) {
        const struct node *node = image_node(core, status, i);
        if (!node)
            continue;
        struct action forget = {
            .kind = ACTION_FORGET,
            .job = status->id,
            .attempt = status->image->attempt,
            .node = node->config->index,
        };
        g_array_append_val(core->actions, forget);
    }
}

void job_drop_image(struct core *core, JobStatus *status)
{
    job_forget_image(core, status);
    message_free(take_pointer(&status->image));
}

void job_tell_node(struct core *core, const struct job *job, uint32_t share, struct action action)
{
    const struct node *node = node_named(core, job->status->shares[share]->node);
    if (!node)
        return;
    action.job = job->status->id;
    action.attempt = job->status->attempt;
    action.share = share;
    action.is_patient = !job->queue || !job->queue->displaces_any;
    action.node = node->config->index;
    g_array_append_val(core->actions, action);
}

void job_tell_nodes(struct core *core, const struct job *job, struct action action)
{
    for (uint32_t share = 0; share < job->status->n_shares; share++)
        if (!job->status->shares[share]->has_ended)
            job_tell_node(core, job, share, action);
}

void job_tell_limit(struct core *core, const struct job *job, uint32_t share)
{
    if (!job->status->limit_was_changed || job->status->shares[share]->has_ended)
        return;
    Order order = ORDER__INIT;
    order.kind = ORDER__KIND__TIME_LIMIT;
    MESSAGE_SET(&order, time_limit_s, job->status->time_limit_s);
    job_tell_node(core, job, share, (struct action){ .kind = ACTION_ORDER, .order = order });
}

bool job_is_being_saved(const struct job *job)
{
    const JobStatus *status = job->status;
    return status->has_outcome && status->outcome == ATTEMPT_END__OUTCOME__NEVER_RAN &&
           !status->shares[0]->has_ended;
}

static enum preempt_mode mode_of(const struct job *job)
{
    return job->queue ? job->queue->partition->preempt_mode : PREEMPT_OFF;
}

static bool keeps_its_work(const struct job *job)
{
    const JobStatus *status = job->status;
    if (status->stop_cause != STOP_CAUSE__NONE_GIVEN || status->saving == SAVING__GIVEN_UP)
        return false;
    if (status->has_outcome)
        return job_is_being_saved(job);
    return status->departure != DEPARTURE__STAYS ||
           (mode_of(job) == PREEMPT_CHECKPOINT && job->submission->record->request->checkpoint);
}

bool job_gets_checkpoint(const struct job *job)
{
    return keeps_its_work(job) && !job->submission->record->request->interactive;
}

bool job_gets_frozen(const struct job *job)
{
    return keeps_its_work(job) && job->submission->record->request->interactive &&
           job->status->state == JOB_STATE__RUNNING;
}

bool job_gets_suspended(const struct job *job)
{
    const JobStatus *status = job->status;
    /* Parts that wait at the barrier cannot be frozen, and lose nothing by leaving. */
    bool is_at_barrier = status->image && status->image->is_anchored;
    return mode_of(job) == PREEMPT_SUSPEND && status->departure == DEPARTURE__STAYS &&
           !is_at_barrier &&
           (status->state == JOB_STATE__RUNNING || status->state == JOB_STATE__FROZEN);
}

bool job_is_saving(const struct job *job)
{
    return job->status->saving != SAVING__NOT_SAVING && job_gets_checkpoint(job);
}

struct room job_yield_of(const struct job *job, struct room held)
{
    return job_gets_suspended(job) ? (struct room){ .cpus = held.cpus } : held;
}

/* Parts that are not dumped stay frozen meanwhile: a script that saw its steps die would be saved
 * that way. */
static void fill_saving_order(const JobStatus *status, uint32_t share, Order *order)
{
    if (status->saving == SAVING__EXAMINING)
        order->kind = ORDER__KIND__EXAMINE;
    else if (status->saving == SAVING__DUMPING_ALL || share == 0)
        order->kind = ORDER__KIND__CHECKPOINT;
    else
        order->kind = ORDER__KIND__FREEZE;
    MESSAGE_SET(order, round, status->round);
    MESSAGE_SET(order, anchors, status->saving == SAVING__DUMPING_ALL);
    if (status->state != JOB_STATE__DISPLACED)
        MESSAGE_SET(order, departure, status->departure);
}

/* It is for saving work, and so not for a job that would have had to stop anyway. */
static uint32_t grace_of(const struct job *job)
{
    StopCause cause = job->status->stop_cause;
    bool is_preempted = cause == STOP_CAUSE__NONE_GIVEN || cause == STOP_CAUSE__OWNER_CANCELS;
    return job->queue && is_preempted ? job->queue->partition->grace_time_s : 0;
}

void job_order_part(struct core *core, const struct job *job, uint32_t share)
{
    const JobStatus *status = job->status;
    Order order = ORDER__INIT;
    MESSAGE_SET(&order, cause, status->stop_cause);
    /* Once the image is spent, a script that said that it never ran would begin again. */
    MESSAGE_SET(&order, may_resume, !status->image && !status->shares[0]->has_ended);
    MESSAGE_SET(&order, grace_s, grace_of(job));
    if (status->state == JOB_STATE__COMPLETING) {
        order.kind = ORDER__KIND__STOP;
    } else if (status->state == JOB_STATE__FROZEN) {
        order.kind = ORDER__KIND__FREEZE;
        MESSAGE_SET(&order, without_limit, status->is_suspended || job_gets_suspended(job));
    } else if (job_is_saving(job)) {
        fill_saving_order(status, share, &order);
    } else if (status->state == JOB_STATE__DISPLACED) {
        order.kind = ORDER__KIND__EVICT;
        MESSAGE_SET(&order, leaves_quietly, status->shares[0]->has_ended);
    } else if (status->round > 0 || status->has_preempt_time) {
        order.kind = ORDER__KIND__THAW;
    } else {
        return;
    }
    job_tell_node(core, job, share,
                  (struct action){ .kind = ACTION_ORDER,
                                   .order = order,
                                   .explains = status->saving == SAVING__GIVEN_UP });
}

void job_order_parts(struct core *core, const struct job *job)
{
    for (uint32_t share = 0; share < job->status->n_shares; share++)
        if (!job->status->shares[share]->has_ended)
            job_order_part(core, job, share);
}
