#include "scheduler/core/orders.h"

#include "common/message.h"

void job_announce(struct core *core, enum action_kind kind, const struct job *job)
{
    struct action action = { .kind = kind, .job = job->status->id };
    g_array_append_val(core->actions, action);
}

void job_drop_image(struct core *core, JobStatus *status)
{
    automessage ImageRef *image = take_pointer(&status->image);
    const struct node *node = image ? node_named(core, image->node) : NULL;
    if (!node)
        return;
    struct action forget = {
        .kind = ACTION_FORGET,
        .job = status->id,
        .attempt = image->attempt,
        .node = node->config->index,
    };
    g_array_append_val(core->actions, forget);
}

void job_tell_node(struct core *core, const struct job *job, uint32_t share, struct action action)
{
    const struct node *node = node_named(core, job->status->shares[share]->node);
    if (!node)
        return;
    action.job = job->status->id;
    action.attempt = job->status->attempt;
    action.share = share;
    action.node = node->config->index;
    g_array_append_val(core->actions, action);
}

void job_tell_nodes(struct core *core, const struct job *job, struct action action)
{
    for (uint32_t share = 0; share < job->status->n_shares; share++)
        if (!job->status->shares[share]->has_ended)
            job_tell_node(core, job, share, action);
}

bool job_is_being_saved(const struct job *job)
{
    const JobStatus *status = job->status;
    return status->has_outcome && status->outcome == ATTEMPT_END__OUTCOME__NEVER_RAN &&
           !status->shares[0]->has_ended;
}

static bool keeps_its_work(const struct job *job)
{
    if (job->status->stop_cause != STOP_CAUSE__NONE_GIVEN)
        return false;
    if (job->status->has_outcome)
        return job_is_being_saved(job);
    return job->queue && job->queue->partition->preempt_mode == PREEMPT_CHECKPOINT &&
           job->submission->record->request->checkpoint;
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

void job_order_part(struct core *core, const struct job *job, uint32_t share)
{
    const JobStatus *status = job->status;
    struct action action = { .kind = ACTION_ORDER, .cause = status->stop_cause };
    action.follows_checkpoint = status->has_outcome &&
                                status->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED &&
                                status->stop_cause == STOP_CAUSE__NONE_GIVEN;
    if (status->state == JOB_STATE__COMPLETING)
        action.order = ORDER__KIND__STOP;
    else if (status->state == JOB_STATE__FROZEN)
        action.order = ORDER__KIND__FREEZE;
    else if (status->state == JOB_STATE__DISPLACED && !job_gets_checkpoint(job))
        action.order = ORDER__KIND__EVICT;
    else if (status->state == JOB_STATE__DISPLACED)
        /* The others wait for the dump: a script that saw its steps die would be saved that way. */
        action.order = share == 0 ? ORDER__KIND__CHECKPOINT : ORDER__KIND__FREEZE;
    else if (job->submission->record->request->interactive && status->has_preempt_time)
        action.order = ORDER__KIND__THAW;
    else
        return;
    job_tell_node(core, job, share, action);
}

void job_order_parts(struct core *core, const struct job *job)
{
    for (uint32_t share = 0; share < job->status->n_shares; share++)
        if (!job->status->shares[share]->has_ended)
            job_order_part(core, job, share);
}
