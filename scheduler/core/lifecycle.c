#include "scheduler/core/lifecycle.h"

#include "common/message.h"
#include "scheduler/core/job.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/placement.h"

static void announce(struct core *core, enum action_kind kind, const struct job *job)
{
    struct action action = { .kind = kind, .job = job->status->id };
    g_array_append_val(core->actions, action);
}

static void drop_image(struct core *core, JobStatus *status)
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

static void set_shares(JobStatus *status, const GArray *slots)
{
    status_clear_shares(status);
    status->shares = xcalloc(slots->len, sizeof(Share *));
    for (unsigned i = 0; i < slots->len; i++) {
        const struct slot *slot = &g_array_index(slots, struct slot, i);
        Share share = SHARE__INIT;
        share.node = slot->node->config->name;
        share.node_epoch = slot->node->epoch;
        share.tasks = slot->tasks;
        share.cpus = (uint32_t)slot->room.cpus;
        share.memory_mib = (uint64_t)slot->room.memory_mib;
        status->shares[status->n_shares++] = message_copy(&share);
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
    set_shares(status, slots);
    if (from_the_top) {
        MESSAGE_SET(status, start_time, now);
        MESSAGE_SET(status, time_limit_s, demand->time_limit_s);
    }
    job_commit(core, job);

    job_tell_nodes(core, job, (struct action){ .kind = ACTION_LAUNCH });
    if (from_the_top)
        announce(core, ACTION_JOB_BEGAN, job);
    if (is_first_of_submission)
        announce(core, ACTION_SUBMISSION_BEGAN, job);
}

void job_freeze(struct core *core, int64_t now, struct job *job)
{
    JobStatus *status = job_edit(core, job);
    status->state = JOB_STATE__FROZEN;
    MESSAGE_SET(status, preempt_time, now);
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
    bool cancels = job->queue->partition->preempt_mode == PREEMPT_CANCEL;
    JobStatus *status = job_edit(core, job);
    if (status->state != JOB_STATE__FROZEN)
        MESSAGE_SET(status, preempt_time, now);
    status->state = JOB_STATE__DISPLACED;
    if (cancels && status->stop_cause == STOP_CAUSE__NONE_GIVEN)
        MESSAGE_SET(status, stop_cause, STOP_CAUSE__OWNER_CANCELS);
    job_commit(core, job);
    job_order_parts(core, job);
}

void job_note_started(struct core *core, struct job *job)
{
    if (!job->status->image)
        return;
    drop_image(core, job_edit(core, job));
    job_commit(core, job);
}

/* The next five complete an edit that their caller began. */

static void wind_down(struct core *core, struct job *job)
{
    if (job->status->state == JOB_STATE__RUNNING)
        job->status->state = JOB_STATE__COMPLETING;
    else if (job->status->state == JOB_STATE__FROZEN)
        job->status->state = JOB_STATE__DISPLACED;
    job_commit(core, job);
    job_order_parts(core, job);
}

static void finish(struct core *core, int64_t now, struct job *job, JobState state)
{
    drop_image(core, job->status);
    job->status->state = state;
    MESSAGE_SET(job->status, end_time, now);
    job_commit(core, job);
    announce(core, ACTION_JOB_ENDED, job);
    if (job->submission->unfinished == 0)
        announce(core, ACTION_SUBMISSION_ENDED, job);
}

static void wait_again(struct core *core, struct job *job)
{
    JobStatus *status = job->status;
    status->state = JOB_STATE__PENDING;
    status->has_stop_cause = false;
    status->stop_cause = STOP_CAUSE__NONE_GIVEN;
    MESSAGE_SET(status, wait_status, 0);
    if (!status->image) {
        status_clear_shares(status);
        status->has_start_time = false;
        status->start_time = 0;
        MESSAGE_SET(status, run_ms, 0);
    }
    job_commit(core, job);
}

static void restart(struct core *core, struct job *job)
{
    drop_image(core, job->status);
    MESSAGE_SET(job->status, restarts, job->status->restarts + 1);
    wait_again(core, job);
    announce(core, ACTION_JOB_REQUEUED, job);
}

static void restart_or_finish(struct core *core, int64_t now, struct job *job, JobState state)
{
    if (job->status->stop_cause == STOP_CAUSE__OWNER_CANCELS)
        finish(core, now, job, JOB_STATE__PREEMPTED);
    else if (job->submission->record->request->requeue)
        restart(core, job);
    else
        finish(core, now, job, state);
}

void job_lose_image(struct core *core, int64_t now, struct job *job, const char *note)
{
    status_set_text(&job_edit(core, job)->note, note);
    restart_or_finish(core, now, job, JOB_STATE__NODE_FAIL);
}

void job_stop(struct core *core, int64_t now, struct job *job, StopCause cause, uint32_t by_uid)
{
    bool has_attempt = job_has_attempt(job);
    bool cancels = cause == STOP_CAUSE__CANCEL;
    if (job->status->stop_cause == STOP_CAUSE__CANCEL ||
        (!cancels && !has_attempt && !job->status->image))
        return;

    JobStatus *status = job_edit(core, job);
    if (cancels)
        MESSAGE_SET(status, cancelled_by, by_uid);
    if (has_attempt) {
        MESSAGE_SET(status, stop_cause, cause);
        wind_down(core, job);
    } else if (cancels) {
        finish(core, now, job, JOB_STATE__CANCELLED);
    } else {
        restart(core, job);
    }
}

static void keep_image(JobStatus *status, const struct node *node, const AttemptEnd *end)
{
    ImageRef image = IMAGE_REF__INIT;
    image.node = node->config->name;
    image.attempt = status->attempt;
    image.bytes = end->image_bytes;
    image.only_host = end->image_needs_host ? node->host : NULL;
    status->image = message_copy(&image);
    MESSAGE_SET(status, checkpoints, status->checkpoints + 1);
}

static void account_part(JobStatus *status, const AttemptEnd *end)
{
    MESSAGE_SET(status, cpu_ms, status->cpu_ms + end->cpu_ms);
    MESSAGE_SET(status, peak_memory_bytes, MAX(status->peak_memory_bytes, end->peak_memory_bytes));
    MESSAGE_SET(status, read_bytes, status->read_bytes + end->read_bytes);
    MESSAGE_SET(status, written_bytes, status->written_bytes + end->written_bytes);
    if (end->note)
        status_set_text(&status->note, end->note);
}

/* Takes over what only the first node knows, and settles which image the job has now. */
static void account_script(struct core *core, int64_t now, struct job *job, const AttemptEnd *end)
{
    JobStatus *status = job->status;
    MESSAGE_SET(status, run_ms, status->run_ms + end->run_ms);
    MESSAGE_SET(status, attempt_start, now); /* Its run so far is in run_ms. */
    MESSAGE_SET(status, wait_status, end->wait_status);
    if (end->outcome == ATTEMPT_END__OUTCOME__IMAGE_UNREACHABLE && status->image) {
        const struct node *source = node_named(core, status->image->node);
        MESSAGE_SET(status->image, stranded, source && source->up);
    } else if (end->outcome != ATTEMPT_END__OUTCOME__NEVER_RAN) {
        drop_image(core, status);
    }
    if (end->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED)
        keep_image(status, job_batch_node(core, job), end);
}

/* The first node's word counts, unless it only shows what the loss of another node did to the
 * script. */
static void weigh_script_end(struct job *job, const AttemptEnd *end)
{
    JobStatus *status = job->status;
    AttemptEnd__Outcome outcome = end->outcome;
    bool succeeded = outcome == ATTEMPT_END__OUTCOME__EXITED && end->wait_status == 0;
    bool never_ran = outcome == ATTEMPT_END__OUTCOME__NEVER_RAN ||
                     outcome == ATTEMPT_END__OUTCOME__IMAGE_UNREACHABLE;
    if (status->has_outcome && !succeeded && !never_ran)
        return;
    bool others_were_evicted =
        status->n_shares > 1 && status->state == JOB_STATE__DISPLACED && !job_gets_checkpoint(job);
    if (outcome == ATTEMPT_END__OUTCOME__EXITED && !succeeded && others_were_evicted)
        outcome = ATTEMPT_END__OUTCOME__STOPPED;
    MESSAGE_SET(status, outcome, outcome);
}

static void weigh_other_end(JobStatus *status, AttemptEnd__Outcome outcome)
{
    if (status->has_outcome) {
        if (status->outcome == ATTEMPT_END__OUTCOME__EXITED &&
            outcome == ATTEMPT_END__OUTCOME__OUT_OF_MEMORY)
            status->outcome = outcome;
        return;
    }
    bool was_told = status->state == JOB_STATE__DISPLACED || status->state == JOB_STATE__COMPLETING;
    if (outcome == ATTEMPT_END__OUTCOME__NEVER_RAN && !was_told)
        outcome = status->state == JOB_STATE__FROZEN ? ATTEMPT_END__OUTCOME__STOPPED
                                                     : ATTEMPT_END__OUTCOME__LOST;
    if (outcome == ATTEMPT_END__OUTCOME__EXITED) /* Somebody killed its agent. */
        outcome = ATTEMPT_END__OUTCOME__LAUNCH_FAILED;
    if (!was_told || outcome == ATTEMPT_END__OUTCOME__LOST)
        MESSAGE_SET(status, outcome, outcome);
}

static void conclude_attempt(struct core *core, int64_t now, struct job *job)
{
    JobStatus *status = job->status;
    AttemptEnd__Outcome outcome = status->outcome;
    status->has_outcome = false;
    status->outcome = 0;
    if (status->stop_cause == STOP_CAUSE__CANCEL) {
        finish(core, now, job, JOB_STATE__CANCELLED);
        return;
    }
    if (status->stop_cause == STOP_CAUSE__RESTART) {
        restart(core, job);
        return;
    }
    switch (outcome) {
    case ATTEMPT_END__OUTCOME__EXITED:
        finish(core, now, job, status->wait_status ? JOB_STATE__FAILED : JOB_STATE__COMPLETED);
        break;
    case ATTEMPT_END__OUTCOME__TIMED_OUT:
        finish(core, now, job, JOB_STATE__TIMEOUT);
        break;
    case ATTEMPT_END__OUTCOME__OUT_OF_MEMORY:
        finish(core, now, job, JOB_STATE__OUT_OF_MEMORY);
        break;
    case ATTEMPT_END__OUTCOME__CHECKPOINTED:
    case ATTEMPT_END__OUTCOME__NEVER_RAN:
    case ATTEMPT_END__OUTCOME__IMAGE_UNREACHABLE:
        wait_again(core, job);
        break;
    case ATTEMPT_END__OUTCOME__STOPPED:
    case ATTEMPT_END__OUTCOME__RESTORE_FAILED:
        restart_or_finish(core, now, job, JOB_STATE__PREEMPTED);
        break;
    case ATTEMPT_END__OUTCOME__LOST:
        restart_or_finish(core, now, job, JOB_STATE__NODE_FAIL);
        break;
    default:
        finish(core, now, job, JOB_STATE__FAILED);
    }
}

void job_end_part(struct core *core, int64_t now, struct job *job, uint32_t share,
                  const AttemptEnd *end)
{
    JobStatus *status = job_edit(core, job);
    bool was_decided = status->has_outcome;
    account_part(status, end);
    if (share == 0) {
        weigh_script_end(job, end);
        account_script(core, now, job, end);
    } else {
        weigh_other_end(status, end->outcome);
    }
    if (share > 0 || end->outcome != ATTEMPT_END__OUTCOME__CHECKPOINTED)
        job_tell_node(core, job, share, (struct action){ .kind = ACTION_FORGET });
    MESSAGE_SET(status->shares[share], has_ended, true);
    status_set_text(&status->shares[share]->node_epoch, NULL);

    bool any_left = false;
    for (size_t i = 0; i < status->n_shares; i++)
        any_left |= !status->shares[i]->has_ended;
    if (!any_left)
        conclude_attempt(core, now, job);
    else if (status->has_outcome && !was_decided)
        wind_down(core, job);
    else
        job_commit(core, job);
}
