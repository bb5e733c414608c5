#include "scheduler/core/saving.h"

#include "common/job_state.h"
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

static void clear_answers(struct job *job)
{
    g_clear_pointer(&job->answers, g_hash_table_unref);
}

static void note_answer(struct job *job, uint32_t share, const void *message)
{
    job->answers = job->answers ?: g_hash_table_new_full(NULL, NULL, NULL, message_free);
    g_hash_table_insert(job->answers, GUINT_TO_POINTER(share), message_copy(message));
}

static bool all_have_answered(const struct job *job)
{
    return job->answers && g_hash_table_size(job->answers) == job->live_parts;
}

static void begin_round(struct job *job, Saving saving)
{
    JobStatus *status = job->status;
    clear_answers(job);
    MESSAGE_SET(status, saving, saving);
    MESSAGE_SET(status, round, status->round + 1);
    if (saving == SAVING__EXAMINING)
        MESSAGE_SET(status, examinations, status->examinations + 1);
}

void saving_begin(struct job *job)
{
    JobStatus *status = job->status;
    if (status->saving == SAVING__NOT_SAVING)
        begin_round(job, status->n_shares > 1 ? SAVING__EXAMINING : SAVING__DUMPING_FIRST);
}

void saving_forget(struct job *job)
{
    JobStatus *status = job->status;
    clear_answers(job);
    status->has_saving = status->has_departure = status->has_examinations = false;
    status->saving = SAVING__NOT_SAVING;
    status->departure = DEPARTURE__STAYS;
    status->examinations = 0;
}

static int check_kind(const struct job *job, struct error *err)
{
    const JobRequest *request = job->submission->record->request;
    if (request->interactive)
        return error_set(err, EINVAL, "it is interactive, and a terminal cannot be saved");
    if (!request->checkpoint)
        return error_set(err, EINVAL, "it was submitted with --checkpoint=off");
    return 0;
}

static int check_readiness(const struct core *core, const JobStatus *status, struct error *err)
{
    if (status->state != JOB_STATE__RUNNING)
        return error_set(err, EINVAL, "it is not running");
    if (status->image)
        return error_set(err, EINVAL, "it is still resuming from its last checkpoint");
    for (size_t i = 0; i < status->n_shares; i++)
        if (!node_named(core, status->shares[i]->node)->up)
            return error_set(err, EINVAL, "its node %s is not responding", status->shares[i]->node);
    return 0;
}

/* A checkpoint that is under way serves the new purpose too. */
static void depart(struct core *core, struct job *job, Departure departure)
{
    if (departure <= job->status->departure)
        return;
    bool is_under_way = job_is_saving(job);
    JobStatus *status = job_edit(core, job);
    MESSAGE_SET(status, departure, departure);
    saving_begin(job);
    job_commit(core, job);
    if (!is_under_way)
        job_order_parts(core, job);
}

int saving_ask(struct core *core, struct job *job, Departure departure, struct error *err)
{
    if (check_kind(job, err) < 0 ||
        (!job_is_saving(job) && check_readiness(core, job->status, err) < 0))
        return -err->code;
    depart(core, job, departure);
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
    autofree char *note = xasprintf(NOT_CHECKPOINTED, why);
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

/* The part waits, frozen. In any other state of the job, it has an order coming already. */
static void reach_limit(struct core *core, struct job *job)
{
    struct error err;
    if (job->status->state != JOB_STATE__RUNNING && !job_is_saving(job))
        return;
    if (check_kind(job, &err) == 0) {
        depart(core, job, DEPARTURE__OUT_OF_TIME);
        return;
    }
    JobStatus *status = job_edit(core, job);
    MESSAGE_SET(status, departure, DEPARTURE__OUT_OF_TIME);
    job_commit(core, job);
    give_up(core, job, err.message);
}

static void weigh_examination(struct core *core, struct job *job)
{
    const JobStatus *status = job->status;
    if (status->saving != SAVING__EXAMINING || !all_have_answered(job))
        return;
    uint64_t balance = 0;
    bool is_spread = false, lacks_part = false;
    for (uint32_t i = 0; i < status->n_shares; i++) {
        const Finding *finding = g_hash_table_lookup(job->answers, GUINT_TO_POINTER(i));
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
    else if (is_spread && status->departure == DEPARTURE__EVACUATED &&
             status->state != JOB_STATE__DISPLACED)
        why = "it has tasks or files on several nodes, and could resume only on the same ones";
    if (why) {
        give_up(core, job, why);
        return;
    }
    job_edit(core, job);
    begin_round(job, next);
    job_commit(core, job);
    job_order_parts(core, job);
}

static void weigh_restore(struct core *core, int64_t now, struct job *job)
{
    if (!all_have_answered(job))
        return;
    clear_answers(job);
    job_note_started(core, now, job);
    job_order_parts(core, job);
}

void saving_take_finding(struct core *core, int64_t now, struct job *job, uint32_t share,
                         const Finding *finding)
{
    const JobStatus *status = job->status;
    if (finding->kind == FINDING__KIND__AT_LIMIT) {
        reach_limit(core, job);
    } else if (finding->round != status->round) {
        return;
    } else if (finding->kind == FINDING__KIND__REFUSED && job_is_saving(job)) {
        give_up(core, job, finding->why ?: "no cause was given");
    } else if (finding->kind == FINDING__KIND__FIT && job_is_saving(job) &&
               status->saving == SAVING__EXAMINING) {
        note_answer(job, share, finding);
        weigh_examination(core, job);
    } else if (finding->kind == FINDING__KIND__RESTORED && status->state == JOB_STATE__RUNNING &&
               status->image) {
        note_answer(job, share, finding);
        weigh_restore(core, now, job);
    }
}

void saving_take_end(struct core *core, int64_t now, struct job *job, uint32_t share,
                     const AttemptEnd *end)
{
    Saving saving = job->status->saving;
    bool is_dumped = end->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED;
    if (is_dumped && saving == SAVING__DUMPING_ALL && job_is_saving(job)) {
        note_answer(job, share, end);
        if (all_have_answered(job))
            job_end_dumped_parts(core, now, job);
        return;
    }
    AttemptEnd counted = *end;
    if (is_dumped && (share > 0 || saving != SAVING__DUMPING_FIRST))
        counted.outcome = ATTEMPT_END__OUTCOME__STOPPED; /* It is of no use without the others. */
    if (job->answers)
        g_hash_table_remove(job->answers, GUINT_TO_POINTER(share));
    job_end_part(core, now, job, share, &counted);
    if (!job_is_saving(job) || job->status->saving == SAVING__DUMPING_FIRST)
        return;
    if (end->outcome == ATTEMPT_END__OUTCOME__NEVER_RAN && saving != SAVING__DUMPING_ALL) {
        weigh_examination(core, job);
        return;
    }
    autofree char *why =
        xasprintf("its part on node %s ended first", job->status->shares[share]->node);
    give_up(core, job, why);
}
