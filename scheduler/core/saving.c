#include "scheduler/core/saving.h"

#include "common/message.h"
#include "scheduler/core/ending.h"
#include "scheduler/core/job.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/orders.h"

/* A part may have connected to another that had been examined already. They are all frozen by the
 * second time, but keepers let them run for a moment before each later pair. */
enum {
    MAX_EXAMINATIONS = 12
};

static void clear_findings(JobStatus *status)
{
    for (size_t i = 0; i < status->n_shares; i++)
        message_free(take_pointer(&status->shares[i]->finding));
}

static void begin_round(JobStatus *status, Saving saving)
{
    clear_findings(status);
    MESSAGE_SET(status, saving, saving);
    MESSAGE_SET(status, round, status->round + 1);
    if (saving == SAVING__EXAMINING)
        MESSAGE_SET(status, examinations, status->examinations + 1);
}

void saving_begin(struct job *job)
{
    JobStatus *status = job->status;
    if (status->saving == SAVING__NOT_SAVING)
        begin_round(status, status->n_shares > 1 ? SAVING__EXAMINING : SAVING__DUMPING_FIRST);
}

void saving_forget(struct job *job)
{
    JobStatus *status = job->status;
    clear_findings(status);
    status->has_saving = status->has_departure = status->has_examinations = false;
    status->saving = SAVING__NOT_SAVING;
    status->departure = DEPARTURE__STAYS;
    status->examinations = 0;
    g_clear_pointer(&job->dumped, g_hash_table_unref);
}

int saving_ask(struct core *core, struct job *job, Departure departure, struct error *err)
{
    const JobRequest *request = job->submission->record->request;
    if (request->interactive)
        return error_set(err, EINVAL, "it is interactive, and a terminal cannot be saved");
    if (!request->checkpoint)
        return error_set(err, EINVAL, "it was submitted with --checkpoint=off");
    if (job_is_saving(job))
        return 0;
    if (job->status->state != JOB_STATE__RUNNING)
        return error_set(err, EINVAL, "it is not running");
    if (job->status->image)
        return error_set(err, EINVAL, "it is still resuming from its last checkpoint");
    for (size_t i = 0; departure != DEPARTURE__OUT_OF_TIME && i < job->status->n_shares; i++)
        if (!node_named(core, job->status->shares[i]->node)->up)
            return error_set(err, EINVAL, "its node %s is not responding",
                             job->status->shares[i]->node);
    JobStatus *status = job_edit(core, job);
    MESSAGE_SET(status, departure, departure);
    saving_begin(job);
    job_commit(core, job);
    job_order_parts(core, job);
    return 0;
}

/* Whether a displaced job's memory and devices are still free on all its nodes. */
static bool may_stay_frozen(const struct core *core, const struct job *job)
{
    for (size_t i = 0; i < job->status->n_shares; i++) {
        const Share *share = job->status->shares[i];
        if (share->has_ended)
            return false;
        const struct node *node = node_named(core, share->node);
        struct room kept = job_room_of(job, share, node);
        kept.cpus = node->free.cpus;
        if (!room_holds(node->free, kept))
            return false;
    }
    return job->queue != NULL;
}

/* The ladder. Once any part may have been dumped, the job can no longer go on where it is. */
static void give_up(struct core *core, struct job *job, const char *why)
{
    bool is_whole = job->status->saving != SAVING__DUMPING_ALL;
    bool is_displaced = job->status->state == JOB_STATE__DISPLACED;
    bool is_out_of_time = job->status->departure == DEPARTURE__OUT_OF_TIME;
    bool stays = is_whole && !is_out_of_time && (!is_displaced || may_stay_frozen(core, job));
    JobStatus *status = job_edit(core, job);
    autofree char *note = xasprintf("it could not be checkpointed: %s", why);
    status_set_text(&status->note, note);
    if (status->departure != DEPARTURE__STAYS)
        MESSAGE_SET(status, refusals, status->refusals + 1);
    if (stays) {
        saving_forget(job);
        status->state = is_displaced ? JOB_STATE__FROZEN : JOB_STATE__RUNNING;
    } else {
        MESSAGE_SET(status, saving, SAVING__GIVEN_UP);
        status->state = is_displaced ? JOB_STATE__DISPLACED : JOB_STATE__COMPLETING;
        if (is_out_of_time)
            MESSAGE_SET(status, stop_cause, STOP_CAUSE__TIME_IS_UP);
    }
    job_commit(core, job);
    job_order_parts(core, job);
}

static bool all_have_found(const JobStatus *status, Finding__Kind kind)
{
    for (size_t i = 0; i < status->n_shares; i++) {
        const Share *share = status->shares[i];
        if (!share->has_ended && (!share->finding || share->finding->kind != kind))
            return false;
    }
    return true;
}

static void weigh_examination(struct core *core, struct job *job)
{
    const JobStatus *status = job->status;
    if (status->saving != SAVING__EXAMINING || !job_is_saving(job) ||
        !all_have_found(status, FINDING__KIND__FIT))
        return;
    uint64_t balance = 0;
    bool is_spread = false, lacks_part = false;
    for (size_t i = 0; i < status->n_shares; i++) {
        const Finding *finding = status->shares[i]->has_ended ? NULL : status->shares[i]->finding;
        lacks_part |= !finding;
        balance += finding ? finding->balance : 0;
        is_spread |= finding && i > 0 && (finding->has_belongings || finding->balance);
    }
    Saving next = is_spread ? SAVING__DUMPING_ALL : SAVING__DUMPING_FIRST;
    const char *why = NULL;
    if (balance && status->examinations < MAX_EXAMINATIONS)
        next = SAVING__EXAMINING;
    else if (lacks_part && (is_spread || balance))
        why = "one of its nodes never started its part";
    else if (balance && !job->submission->record->request->forces_checkpoint)
        why = OUTSIDE_CONNECTION;
    else if (is_spread && status->departure == DEPARTURE__EVACUATED)
        why = "it has tasks or files on several nodes, and could resume only on the same ones";
    if (why) {
        give_up(core, job, why);
        return;
    }
    begin_round(job_edit(core, job), next);
    job_commit(core, job);
    job_order_parts(core, job);
}

/* Findings are not recorded as they come, since nodes repeat them after a restart. */
void saving_take_finding(struct core *core, int64_t now, struct job *job, uint32_t share,
                         const Finding *finding)
{
    JobStatus *status = job->status;
    struct error ignored; /* It is on its way out already, or will reach its limit again. */
    if (finding->kind == FINDING__KIND__AT_LIMIT) {
        saving_ask(core, job, DEPARTURE__OUT_OF_TIME, &ignored);
        return;
    }
    if (finding->round != status->round)
        return;
    if (finding->kind == FINDING__KIND__REFUSED) {
        if (job_is_saving(job))
            give_up(core, job, finding->why ?: "no cause was given");
        return;
    }
    message_free(status->shares[share]->finding);
    status->shares[share]->finding = message_copy(finding);
    weigh_examination(core, job);
    if (status->state == JOB_STATE__RUNNING && status->image &&
        all_have_found(status, FINDING__KIND__RESTORED)) {
        clear_findings(status);
        job_note_started(core, now, job);
        job_order_parts(core, job);
    }
}

static void collect_dumped(struct core *core, int64_t now, struct job *job, uint32_t share,
                           const AttemptEnd *end)
{
    job->dumped = job->dumped ?: g_hash_table_new_full(NULL, NULL, NULL, message_free);
    g_hash_table_insert(job->dumped, GUINT_TO_POINTER(share), message_copy(end));
    if (g_hash_table_size(job->dumped) < job->status->n_shares)
        return;
    g_autoptr(GHashTable) ends = take_pointer(&job->dumped);
    job_end_dumped_parts(core, now, job, ends);
}

void saving_take_end(struct core *core, int64_t now, struct job *job, uint32_t share,
                     const AttemptEnd *end)
{
    Saving saving = job->status->saving;
    bool is_dumped = end->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED;
    bool is_saving = job_is_saving(job);
    if (is_saving && saving == SAVING__DUMPING_ALL && is_dumped) {
        collect_dumped(core, now, job, share, end);
        return;
    }
    AttemptEnd counted = *end;
    if (is_dumped && (share > 0 || saving != SAVING__DUMPING_FIRST))
        counted.outcome = ATTEMPT_END__OUTCOME__STOPPED; /* It is of no use without the others. */
    bool spoils = is_saving && share > 0 && saving != SAVING__DUMPING_FIRST &&
                  job->status->state == JOB_STATE__DISPLACED &&
                  end->outcome != ATTEMPT_END__OUTCOME__NEVER_RAN &&
                  end->outcome != ATTEMPT_END__OUTCOME__LOST;
    autofree char *why =
        spoils ? xasprintf("its part on node %s ended first", job->status->shares[share]->node)
               : NULL;
    job_end_part(core, now, job, share, &counted);
    if (!job_has_attempt(job) || !job_is_saving(job))
        return;
    if (why || saving == SAVING__DUMPING_ALL)
        give_up(core, job, why ?: "one of its parts ended first");
    else
        weigh_examination(core, job);
}
