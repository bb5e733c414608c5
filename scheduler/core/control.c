/* What users and admins do to jobs: cancel, signal, hold, release, requeue, suspend, resume and
 * checkpoint. */
#include <signal.h>

#include "common/job_state.h"
#include "common/message.h"
#include "scheduler/core/ending.h"
#include "scheduler/core/job.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/saving.h"

struct command {
    struct core *core;
    int64_t now;
    struct caller caller;
    const ControlJobs *request;
};

static int set_hold(const struct command *command, struct job *job, bool held, struct error *err)
{
    Hold hold = job->status->hold;
    if (hold == HOLD__BY_ADMIN && !command->caller.is_admin)
        return held ? 0
                    : error_set(err, EPERM, "an admin holds it, and only an admin may release it");
    bool is_own = job->submission->record->uid == command->caller.uid ||
                  command->request->action == CONTROL_JOBS__ACTION__USER_HOLD;
    Hold wanted = !held ? HOLD__NONE : is_own ? HOLD__BY_USER : HOLD__BY_ADMIN;
    if (wanted != hold) {
        JobStatus *status = job_edit(command->core, job);
        MESSAGE_SET(status, hold, wanted);
        if (status->state == JOB_STATE__PENDING)
            status->has_is_suspended = status->is_suspended = false;
        job_commit(command->core, job);
    }
    return 0;
}

static int check_reach(const struct command *command, const struct job *job, struct error *err)
{
    if (job_is_saving(job))
        return error_set(err, EINVAL, "it is being checkpointed");
    for (size_t i = 0; i < job->status->n_shares; i++) {
        const Share *share = job->status->shares[i];
        if (!share->has_ended && !node_named(command->core, share->node)->up)
            return error_set(err, EINVAL, "its node %s is not responding", share->node);
    }
    return 0;
}

static int send_signal(const struct command *command, const struct job *job, struct error *err)
{
    uint32_t signal = command->request->signal;
    if (signal == 0 || signal >= NSIG)
        return error_set(err, EINVAL, "there is no signal %u", signal);
    if (job->status->state != JOB_STATE__RUNNING && job->status->state != JOB_STATE__COMPLETING)
        return error_set(err, EINVAL, "it is not running");
    if (check_reach(command, job, err) < 0)
        return -err->code;
    Order order = ORDER__INIT;
    order.kind = ORDER__KIND__SIGNAL;
    MESSAGE_SET(&order, signal, signal);
    MESSAGE_SET(&order, target, command->request->target);
    job_tell_nodes(command->core, job, (struct action){ .kind = ACTION_ORDER, .order = order });
    return 0;
}

static int requeue(const struct command *command, struct job *job, struct error *err)
{
    if (job->submission->record->request->interactive)
        return error_set(err, EINVAL, "it is interactive, and has no script to start again");
    if (!job->submission->record->request->requeue)
        return error_set(err, EINVAL, "it was submitted with --no-requeue");
    if (command->request->action == CONTROL_JOBS__ACTION__REQUEUE_HOLD)
        set_hold(command, job, true, err);
    job_stop(command->core, command->now, job, STOP_CAUSE__RESTART, command->caller.uid);
    return 0;
}

/* This and the next succeed if there is nothing to do, since a request may come twice. */
static int suspend(const struct command *command, struct job *job, struct error *err)
{
    const JobStatus *status = job->status;
    if (!command->caller.is_admin)
        return error_set(err, EPERM, "only an admin may suspend a job");
    if (status->is_suspended)
        return 0;
    if (status->state != JOB_STATE__RUNNING && status->state != JOB_STATE__FROZEN)
        return error_set(err, EINVAL, "it is not running");
    if (status->image)
        return error_set(err, EINVAL, "it is still resuming from its last checkpoint");
    if (check_reach(command, job, err) < 0)
        return -err->code;
    job_suspend(command->core, command->now, job);
    return 0;
}

/* It thaws as any frozen job does, once its CPUs are free. */
static int resume(const struct command *command, struct job *job, struct error *err)
{
    if (!command->caller.is_admin)
        return error_set(err, EPERM, "only an admin may resume a job");
    if (!job->status->is_suspended)
        return job_has_attempt(job) ? 0 : error_set(err, EINVAL, "it is not suspended");
    JobStatus *status = job_edit(command->core, job);
    status->has_is_suspended = status->is_suspended = false;
    if (status->state == JOB_STATE__PENDING)
        MESSAGE_SET(status, hold, HOLD__NONE);
    job_commit(command->core, job);
    return 0;
}

static int apply(const struct command *command, struct job *job, struct error *err)
{
    switch (command->request->action) {
    case CONTROL_JOBS__ACTION__CANCEL:
        job_stop(command->core, command->now, job, STOP_CAUSE__CANCEL, command->caller.uid);
        return 0;
    case CONTROL_JOBS__ACTION__SIGNAL:
        return send_signal(command, job, err);
    case CONTROL_JOBS__ACTION__HOLD:
    case CONTROL_JOBS__ACTION__USER_HOLD:
        return set_hold(command, job, true, err);
    case CONTROL_JOBS__ACTION__RELEASE:
        return set_hold(command, job, false, err);
    case CONTROL_JOBS__ACTION__REQUEUE:
    case CONTROL_JOBS__ACTION__REQUEUE_HOLD:
        return requeue(command, job, err);
    case CONTROL_JOBS__ACTION__SUSPEND:
        return suspend(command, job, err);
    case CONTROL_JOBS__ACTION__RESUME:
        return resume(command, job, err);
    case CONTROL_JOBS__ACTION__CHECKPOINT:
        return saving_ask(command->core, job, DEPARTURE__ASKED, err);
    default:
        return error_set(err, EINVAL, "this scheduler does not know that action");
    }
}

/* The job to act on for the wanted tasks, or NULL. They are split off if that would change them. */
static struct job *narrow(const struct command *command, struct job *job,
                          const struct task_set *wanted)
{
    if (!job_has_any_task(job, wanted))
        return NULL;
    ControlJobs__Action action = command->request->action;
    Hold hold = job->status->hold;
    bool changes = action == CONTROL_JOBS__ACTION__CANCEL || action == CONTROL_JOBS__ACTION__HOLD ||
                   action == CONTROL_JOBS__ACTION__USER_HOLD ||
                   action == CONTROL_JOBS__ACTION__REQUEUE_HOLD ||
                   (action == CONTROL_JOBS__ACTION__RELEASE && hold != HOLD__NONE);
    if (!changes || job_state_is_final(job->status->state))
        return job;
    return job_narrow(command->core, job, wanted);
}

/* Succeeds if any of the selected jobs could be acted on. */
static int apply_to_selector(const struct command *command, const JobSelector *selector,
                             struct error *err)
{
    cleanup_with(task_set_clear) struct task_set wanted = { 0 };
    if (selector->array_tasks && task_set_parse(selector->array_tasks, &wanted, err) < 0)
        return -err->code;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    const struct submission *array =
        g_hash_table_lookup(command->core->submissions, GUINT_TO_POINTER(selector->id));
    if (array && selector->array_tasks)
        jobs_with_tasks(array, &wanted, ids);
    else
        core_jobs_named(command->core, selector->id, ids);

    int result = error_set(err, ENOENT, "there is no such job");
    for (unsigned i = 0; i < ids->len; i++) {
        struct job *job = job_find(command->core, g_array_index(ids, uint32_t, i));
        const Submission *record = job->submission->record;
        if (record->uid != command->caller.uid && !command->caller.is_admin)
            return error_set(err, EPERM, "it belongs to %s", record->user);
        if (selector->array_tasks)
            job = narrow(command, job, &wanted);
        if (!job)
            continue;
        if (!job_state_is_final(job->status->state)) {
            int applied = apply(command, job, err);
            result = result == 0 ? 0 : applied;
        } else if (result == -ENOENT) {
            result = error_set(err, EALREADY, "it has already ended");
        }
    }
    return result;
}

static ControlFailure__Cause cause_of(const struct error *err)
{
    switch (err->code) {
    case ENOENT:
        return CONTROL_FAILURE__CAUSE__UNKNOWN_JOB;
    case EALREADY:
        return CONTROL_FAILURE__CAUSE__ALREADY_ENDED;
    case EPERM:
        return CONTROL_FAILURE__CAUSE__NOT_PERMITTED;
    default:
        return CONTROL_FAILURE__CAUSE__WRONG_STATE;
    }
}

GPtrArray *core_control(struct core *core, int64_t now, struct caller caller,
                        const ControlJobs *request)
{
    core->now = now;
    struct command command = { .core = core, .now = now, .caller = caller, .request = request };
    GPtrArray *failures = g_ptr_array_new_with_free_func(message_free);
    for (size_t i = 0; i < request->n_jobs; i++) {
        struct error err;
        if (apply_to_selector(&command, request->jobs[i], &err) == 0)
            continue;
        ControlFailure failure = CONTROL_FAILURE__INIT;
        failure.selector = (uint32_t)i;
        failure.cause = cause_of(&err);
        failure.message = err.message;
        g_ptr_array_add(failures, message_copy(&failure));
    }
    return failures;
}
