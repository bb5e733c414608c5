#include "cli/job_checkpoint.h"

#include "cli/command.h"
#include "cli/following.h"
#include "cli/job_control.h"
#include "cli/job_list.h"
#include "common/job_state.h"
#include "common/message.h"

enum {
    MAX_TRIES = 5
};

static void complain(const struct job_id *id, const char *sentence, int *status)
{
    autofree char *name = job_id_format(id);
    command_complain("job %s: %s", name, sentence);
    *status = EXIT_FAILURE;
}

static const char *why_none_runs(const struct job_list *list)
{
    const char *why = list->count ? "it has already ended" : "there is no such job";
    for (size_t i = 0; i < list->count; i++) {
        const JobInfo *job = list->rows[i].job;
        if (job_has_attempt(job))
            return NULL;
        if (job_is_parked(job->status))
            why = "it is not running; it has a checkpoint already, and waits to resume";
        else if (job->status->state == JOB_STATE__PENDING)
            why = "it is not running, so there is nothing to save";
    }
    return why;
}

static int follow_running(const struct job_id *id, struct following *following, int *status,
                          struct error *err)
{
    cleanup_with(job_filter_clear) struct job_filter filter = { .scope = LIST_JOBS__SCOPE__RECENT };
    cleanup_with(job_list_clear) struct job_list list = { 0 };
    job_ids_add(&filter.ids, id->id, id->tasks);
    if (job_list_load(&filter, &list, err) < 0)
        return -err->code;
    const char *why = why_none_runs(&list);
    if (why)
        complain(id, why, status);
    for (size_t i = 0; i < list.count; i++)
        if (job_has_attempt(list.rows[i].job))
            following_add(following, &list.rows[i]);
    return 0;
}

static bool is_untouched(const struct followed_job *job)
{
    const JobStatus *before = job->before->status, *latest = job->latest->status;
    return latest->attempt == before->attempt && latest->state == before->state &&
           latest->departure == before->departure && latest->refusals == before->refusals;
}

/* Jobs that the scheduler refuses are dropped. */
static int ask_for_untouched(struct following *following, int *status, struct error *err)
{
    autoids struct job_ids ids = { 0 };
    autofree size_t *asked = xcalloc(following->count, sizeof *asked);
    for (size_t i = 0; i < following->count; i++) {
        if (is_untouched(&following->jobs[i])) {
            asked[ids.count] = i;
            job_ids_add(&ids, following->jobs[i].id.id, following->jobs[i].id.tasks);
        }
    }
    if (ids.count == 0)
        return 0;
    ControlJobs control = CONTROL_JOBS__INIT;
    control.action = CONTROL_JOBS__ACTION__CHECKPOINT;
    automessage Reply *reply = NULL;
    if (job_control(control, &ids, &reply, err) < 0)
        return -err->code;
    for (size_t i = 0; i < reply->n_failures; i++) {
        struct followed_job *job = &following->jobs[asked[reply->failures[i]->selector]];
        complain(&job->id, reply->failures[i]->message, status);
        job->is_dropped = true;
    }
    return 0;
}

/* Inside the job, the checkpoint itself may cut off the reply. To ask again blindly would then
 * bring another, and perhaps no end of them. */
static int ask(struct following *following, int *status, struct error *err)
{
    for (int tries = 1; ask_for_untouched(following, status, err) < 0; tries++)
        if (err->code == EREMOTE || tries == MAX_TRIES || following_refresh(following, err) < 0)
            return -err->code;
    return 0;
}

int checkpoint_outcome(const struct followed_job *job, struct error *err)
{
    const JobStatus *before = job->before->status, *latest = job->latest->status;
    if (latest->restarts > before->restarts) {
        autofree char *text = followed_job_restart_text(job);
        return error_set(err, ECANCELED, "it %s", text);
    }
    if (latest->checkpoints > before->checkpoints)
        return 0;
    if (job_state_is_final(latest->state))
        return error_set(err, ECANCELED, "it ended as %s before it could be checkpointed",
                         job_account_state(job->latest)->name);
    if (latest->refusals > before->refusals)
        return error_set(err, ECANCELED, "%s; it runs on",
                         latest->note ?: "it could not be checkpointed");
    if (job->silent_node)
        return error_set(err, EHOSTDOWN, "its node %s is not responding", job->silent_node);
    return error_set(err, ECANCELED, "it was not checkpointed, and is now %s",
                     job_queue_state(job->latest)->name);
}

int jobs_checkpoint(const struct job_ids *ids, struct error *err)
{
    int status = 0;
    autofollowing struct following following = { 0 };
    for (size_t i = 0; i < ids->count; i++)
        if (follow_running(&ids->items[i], &following, &status, err) < 0)
            return -err->code;
    if (following_wait(&following, followed_job_is_resuming, err) < 0 ||
        ask(&following, &status, err) < 0 ||
        following_wait(&following, followed_job_is_leaving, err) < 0)
        return -err->code;
    for (size_t i = 0; i < following.count; i++)
        if (!following.jobs[i].is_dropped && checkpoint_outcome(&following.jobs[i], err) < 0)
            complain(&following.jobs[i].id, err->message, &status);
    return status;
}
