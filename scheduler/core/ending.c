#include "scheduler/core/ending.h"

#include "common/message.h"
#include "scheduler/core/dependency.h"
#include "scheduler/core/history.h"
#include "scheduler/core/job.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/outcome.h"
#include "scheduler/core/saving.h"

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
    job_drop_image(core, job->status);
    history_note_finish(job->status);
    job->status->state = state;
    MESSAGE_SET(job->status, end_time, now);
    job_commit(core, job);
    job_announce(core, ACTION_JOB_ENDED, job);
    if (job->submission->unfinished == 0)
        job_announce(core, ACTION_SUBMISSION_ENDED, job);
    dependencies_hear_of(core, job);
}

static void wait_again(struct core *core, struct job *job)
{
    JobStatus *status = job->status;
    status->state = JOB_STATE__PENDING;
    status->has_stop_cause = false;
    status->stop_cause = STOP_CAUSE__NONE_GIVEN;
    MESSAGE_SET(status, wait_status, 0);
    if (status->is_suspended)
        MESSAGE_SET(status, hold, HOLD__BY_ADMIN);
    if (!status->image) {
        status_clear_shares(status);
        status->has_start_time = false;
        status->start_time = 0;
        MESSAGE_SET(status, run_ms, 0);
        status->has_limit_base_ms = false;
        status->limit_base_ms = 0;
    }
    job_commit(core, job);
}

static void restart(struct core *core, struct job *job)
{
    job_drop_image(core, job->status);
    history_note_restart(job->status);
    MESSAGE_SET(job->status, restarts, job->status->restarts + 1);
    wait_again(core, job);
    job_announce(core, ACTION_JOB_REQUEUED, job);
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
    JobStatus *status = job_edit(core, job);
    status_set_text(&status->note, note);
    if (job_has_attempt(job)) {
        job_forget_image(core, status);
        status->image->attempt = LOST_IMAGE;
        job_commit(core, job);
    } else {
        restart_or_finish(core, now, job, JOB_STATE__NODE_FAIL);
    }
}

void job_give_up(struct core *core, struct job *job, JobState state, const char *note)
{
    status_set_text(&job_edit(core, job)->note, note);
    finish(core, core->now, job, state);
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
    MESSAGE_SET(&image, is_anchored, status->saving == SAVING__DUMPING_ALL);
    MESSAGE_SET(&image, stranded, end->image_is_anchored);
    image.gpu_needs = end->gpu_needs;
    status->image = message_copy(&image);
    MESSAGE_SET(status, checkpoints, status->checkpoints + 1);
}

static void account_part(JobStatus *status, uint32_t share, const AttemptEnd *end)
{
    history_note_part(status, share, end);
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
        job_drop_image(core, status);
    }
    if (end->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED)
        keep_image(status, job_batch_node(core, job), end);
}

static void conclude_attempt(struct core *core, int64_t now, struct job *job)
{
    JobStatus *status = job->status;
    AttemptEnd__Outcome outcome = status->outcome;
    status->has_outcome = false;
    status->outcome = 0;
    if (outcome_keeps_image(outcome) && !job_image_is_whole(core, job))
        outcome = ATTEMPT_END__OUTCOME__LOST;
    if (status->departure == DEPARTURE__OUT_OF_TIME) {
        /* Without its image it would only run to the same limit again. */
        if (outcome == ATTEMPT_END__OUTCOME__STOPPED)
            outcome = ATTEMPT_END__OUTCOME__TIMED_OUT;
        if (outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED) {
            MESSAGE_SET(status, limit_base_ms, status->run_ms);
            MESSAGE_SET(status, queued_after, core->last_id);
            MESSAGE_SET(status, eligible_time, now);
        }
    }
    saving_forget(job);
    history_note_end(status, now, outcome);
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

/* Whether the job would lose something by starting again, and a checkpoint might prevent that. */
static bool is_worth_saving(const struct job *job)
{
    const JobRequest *request = job->submission->record->request;
    return request->checkpoint && !request->interactive &&
           (!request->requeue || job->status->image || job->status->run_ms > 0);
}

/* Whether the script, which may have begun all the same, is to leave as if for an owner, because
 * another part never did. */
static bool calls_for_saving(const struct job *job, uint32_t share, const AttemptEnd *end)
{
    JobState state = job->status->state;
    return share > 0 && end->outcome == ATTEMPT_END__OUTCOME__NEVER_RAN &&
           (state == JOB_STATE__RUNNING || state == JOB_STATE__FROZEN) &&
           (job_is_saving(job) || is_worth_saving(job));
}

void job_end_part(struct core *core, int64_t now, struct job *job, uint32_t share,
                  const AttemptEnd *end)
{
    JobStatus *status = job->status;
    bool is_saved = calls_for_saving(job, share, end);
    if (share == 0)
        outcome_weigh_script(job, end);
    bool is_news = share == 0 || is_saved || outcome_weigh_other(job, end);
    account_part(status, share, end);
    job_release_share(core, job, share);
    if (share > 0 || end->outcome != ATTEMPT_END__OUTCOME__CHECKPOINTED)
        job_tell_node(core, job, share, (struct action){ .kind = ACTION_FORGET });
    bool is_last = job->live_parts == 0;
    if (!is_news && !is_last)
        return;

    job_edit(core, job);
    if (share == 0)
        account_script(core, now, job, end);
    if (is_saved) {
        if (status->state == JOB_STATE__RUNNING)
            MESSAGE_SET(status, preempt_time, now);
        status->state = JOB_STATE__DISPLACED;
        MESSAGE_SET(status, outcome, ATTEMPT_END__OUTCOME__NEVER_RAN);
        saving_begin(job);
    }
    if (is_last)
        conclude_attempt(core, now, job);
    else
        wind_down(core, job);
}

void job_end_dumped_parts(struct core *core, int64_t now, struct job *job)
{
    JobStatus *status = job->status;
    uint64_t bytes = 0;
    for (uint32_t share = 0; share < status->n_shares; share++) {
        const AttemptEnd *end = g_hash_table_lookup(job->answers, GUINT_TO_POINTER(share));
        account_part(status, share, end);
        job_release_share(core, job, share);
        bytes += end->image_bytes;
    }
    job_edit(core, job);
    account_script(core, now, job, g_hash_table_lookup(job->answers, GUINT_TO_POINTER(0)));
    status->image->bytes = bytes;
    MESSAGE_SET(status, outcome, ATTEMPT_END__OUTCOME__CHECKPOINTED);
    conclude_attempt(core, now, job);
}
