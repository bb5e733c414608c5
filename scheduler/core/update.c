/* Changing the options of a job in the queue. The tasks of an array share theirs, so of single
 * tasks only the time limit changes, and only while they are under way. */
#include <string.h>

#include "common/message.h"
#include "scheduler/core/admission.h"
#include "scheduler/core/amendment.h"
#include "scheduler/core/demand.h"
#include "scheduler/core/dependency.h"
#include "scheduler/core/job.h"
#include "scheduler/core/orders.h"
#include "scheduler/core/submission.h"

struct revision {
    struct core *core;
    const struct submitter *submitter;
    struct submission *submission;
    GPtrArray *jobs; /* Those that are named, and have not ended. */
    bool is_whole;   /* They are all of the submission's. */
    bool any_under_way;
    JobRequest request; /* As it will be. */
    int kinds;
};

/* It runs, or has a checkpoint to resume from. */
static bool is_under_way(const struct job *job)
{
    return job_has_attempt(job) || job->status->image;
}

static bool select_jobs(struct revision *revision, const JobSelector *selector, struct error *err)
{
    cleanup_with(task_set_clear) struct task_set wanted = { 0 };
    if (selector->array_tasks && task_set_parse(selector->array_tasks, &wanted, err) < 0)
        return false;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    core_jobs_named(revision->core, selector->id, ids);
    for (unsigned i = 0; i < ids->len; i++) {
        struct job *job = job_find(revision->core, g_array_index(ids, uint32_t, i));
        if (selector->array_tasks && !job_has_any_task(job, &wanted))
            continue;
        revision->submission = job->submission;
        if (job_state_is_final(job->status->state))
            continue;
        g_ptr_array_add(revision->jobs, job);
        revision->any_under_way |= is_under_way(job);
    }
    if (!revision->submission) {
        error_set(err, ENOENT, "there is no such job");
        return false;
    }
    if (revision->jobs->len == 0)
        error_set(err, EALREADY, "it has already ended");
    revision->is_whole = !selector->array_tasks && selector->id == revision->submission->id;
    return revision->jobs->len > 0;
}

static int check_states(const struct revision *revision, struct error *err)
{
    const struct submission *submission = revision->submission;
    for (unsigned i = 0; !revision->is_whole && i < revision->jobs->len; i++)
        if (revision->kinds != AMENDS_LIMIT || !is_under_way(revision->jobs->pdata[i]))
            return error_set(err, EINVAL,
                             "the tasks of an array share their options; update job %u as a whole",
                             submission->id);
    if (revision->any_under_way && revision->kinds & ~(AMENDS_LABELS | AMENDS_LIMIT))
        return error_set(err, EINVAL,
                         "%s running or checkpointed, and that changes only before a start",
                         submission->array ? "some of its tasks are" : "it is");
    if (submission->array && submission->has_begun && revision->kinds & AMENDS_CHARGE)
        return error_set(err, EINVAL, "some of its tasks have run under its account and QOS");
    return 0;
}

static int check_labels(const struct revision *revision, struct error *err)
{
    const JobRequest *request = &revision->request;
    if (request->array_throttle && !revision->submission->array)
        return error_set(err, EINVAL, "it is no array, and so has no throttle");
    if (request->interactive && request->requeue)
        return error_set(err, EINVAL, "it is interactive, and has no script to start again");
    if (revision->submission->is_singleton && !(revision->kinds & AMENDS_DEPENDENCIES) &&
        strcmp(request->name, revision->submission->record->request->name) != 0)
        return error_set(
            err, EINVAL,
            "it is a singleton by its name; give its Dependency anew with the new one");
    if (request->priority != revision->submission->priority && !revision->submitter->is_admin)
        return error_set(err, EPERM, "only an admin may change a priority; Nice lowers yours");
    return admission_check_bounds(request, err);
}

static bool is_longer(uint32_t limit_s, uint32_t than_s)
{
    return than_s && (!limit_s || limit_s > than_s);
}

/* For jobs under way, which no admission bounds. */
static int check_limit(const struct revision *revision, struct error *err)
{
    if (!revision->request.has_time_limit_s)
        return error_set(err, EINVAL, "the time limit is missing");
    for (unsigned i = 0; !revision->submitter->is_admin && i < revision->jobs->len; i++) {
        const struct job *job = revision->jobs->pdata[i];
        if (is_longer(revision->request.time_limit_s, job->status->time_limit_s))
            return error_set(err, EPERM,
                             "only an admin may raise the time limit of a job that has started");
    }
    return 0;
}

static bool is_used(const struct revision *revision, const char *partition)
{
    for (unsigned i = 0; i < revision->jobs->len; i++) {
        const struct job *job = revision->jobs->pdata[i];
        if (is_under_way(job) && strcmp(job->status->partition, partition) == 0)
            return true;
    }
    return false;
}

/* An admin's extension is for the run that is under way, not for later ones or for waiting tasks.
 * Nor must a limit that it has in one partition get it past the MaxTime of another. */
static void fit_record_to_limit(const struct revision *revision, Submission *record)
{
    JobRequest *request = record->request;
    for (size_t i = 0; i < record->n_partitions; i++) {
        const struct partition *partition =
            site_find_partition(revision->core->site, record->partitions[i]);
        if (partition && is_longer(request->time_limit_s, partition->max_time_s) &&
            is_used(revision, partition->name))
            request->time_limit_s = partition->max_time_s;
    }
    if (is_longer(request->time_min_s ?: 1, request->time_limit_s))
        request->time_min_s = request->time_limit_s;
    size_t kept = 0;
    for (size_t i = 0; i < record->n_partitions; i++) {
        char *name = record->partitions[i];
        const struct partition *partition = site_find_partition(revision->core->site, name);
        if (partition && is_longer(request->time_limit_s, partition->max_time_s))
            free(name);
        else
            record->partitions[kept++] = name;
    }
    record->n_partitions = kept;
}

/* Returns NULL if the request would be refused. The caller frees it. */
static Submission *revised_record(struct revision *revision, struct error *err)
{
    Submission record = *revision->submission->record;
    record.request = &revision->request;
    if (revision->any_under_way || !(revision->kinds & ~AMENDS_LABELS)) {
        Submission *copy = message_copy(&record);
        if (revision->kinds & AMENDS_LIMIT)
            fit_record_to_limit(revision, copy);
        return copy;
    }
    struct submission *draft =
        admission_draft(revision->core, revision->submitter, &revision->request, err);
    if (!draft)
        return NULL;
    record.partitions = draft->record->partitions;
    record.n_partitions = draft->record->n_partitions;
    record.account = draft->record->account;
    record.qos = draft->record->qos;
    Submission *copy = message_copy(&record);
    submission_free(revision->core, draft);
    return copy;
}

static void revise_waiting(const struct revision *revision, struct job *job)
{
    const struct submission *submission = job->submission;
    const JobRequest *request = submission->record->request;
    JobStatus *status = job->status;
    if (submission->queue_count)
        MESSAGE_SET(status, time_limit_s,
                    demand_of(submission, NULL, submission->queues[0]).time_limit_s);
    bool has_new_dependencies = revision->kinds & AMENDS_DEPENDENCIES;
    if (has_new_dependencies) {
        free(status->dependency_marks.data);
        status->dependency_marks = (ProtobufCBinaryData){ 0 };
        status->has_dependency_marks = status->has_not_before = false;
        status->not_before = 0;
    }
    if ((has_new_dependencies && request->n_dependencies) ||
        request->begin_time > revision->core->now) {
        status->has_eligible_time = false;
        status->eligible_time = 0;
    }
}

/* Completes the edit of a job. `limit_s` is the new one, if that is among the changes. */
static void revise_job(const struct revision *revision, struct job *job, uint32_t limit_s)
{
    bool has_new_limit = is_under_way(job) && revision->kinds & AMENDS_LIMIT;
    if (has_new_limit) {
        MESSAGE_SET(job->status, time_limit_s, limit_s);
        MESSAGE_SET(job->status, limit_was_changed, true);
    } else if (!is_under_way(job)) {
        revise_waiting(revision, job);
    }
    job_commit(revision->core, job);
    for (uint32_t i = 0; has_new_limit && job_has_attempt(job) && i < job->status->n_shares; i++)
        job_tell_limit(revision->core, job, i);
}

/* Takes the record, which is NULL if only single tasks change. The revision's request is void
 * afterwards. */
static void carry_out(const struct revision *revision, Submission *record)
{
    struct core *core = revision->core;
    struct submission *submission = revision->submission;
    if (record && strcmp(record->request->name, submission->record->request->name) != 0)
        dependencies_leave_name(core, submission);
    if (record)
        dependencies_unwatch(core, submission);
    for (unsigned i = 0; i < revision->jobs->len; i++)
        job_edit(core, revision->jobs->pdata[i]);
    if (record)
        submission_replace_record(core, submission, record);
    for (unsigned i = 0; i < revision->jobs->len; i++)
        revise_job(revision, revision->jobs->pdata[i], revision->request.time_limit_s);
    if (!record)
        return;
    job_announce(core, ACTION_RECORD_SUBMISSION, revision->jobs->pdata[0]);
    dependencies_watch(core, submission);
    if (revision->kinds & AMENDS_DEPENDENCIES)
        dependencies_catch_up(core, submission, revision->submitter);
    else
        release_if_first_of_name(core, submission);
}

int core_update(struct core *core, int64_t now, const struct submitter *submitter,
                const UpdateJob *update, struct error *err)
{
    core->now = now;
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    struct revision revision = { .core = core, .submitter = submitter, .jobs = jobs };
    if (!select_jobs(&revision, update->job, err))
        return -err->code;
    revision.request = *revision.submission->record->request;
    revision.kinds = amendment_apply(update, &revision.request, err);
    /* Only the new values need the caller's rights. An admin may have set the others. */
    if (revision.kinds < 0 || check_states(&revision, err) < 0 ||
        check_labels(&revision, err) < 0 ||
        admission_check_wishes(core, submitter, update->values, err) < 0 ||
        dependencies_check_cycle(core, revision.submission->id, update->values, err) < 0 ||
        (revision.any_under_way && revision.kinds & AMENDS_LIMIT &&
         check_limit(&revision, err) < 0))
        return -err->code;
    Submission *record = revision.is_whole ? revised_record(&revision, err) : NULL;
    if (revision.is_whole && !record)
        return -err->code;
    carry_out(&revision, record);
    return 0;
}
