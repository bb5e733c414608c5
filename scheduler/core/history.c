#include "scheduler/core/history.h"

#include <string.h>

#include "common/message.h"
#include "scheduler/core/job.h"

/* They are written again at each change of the job. */
enum {
    MAX_ATTEMPTS_KEPT = 500
};

static AttemptSummary *last_of(const JobStatus *status)
{
    return status->n_attempts ? status->attempts[status->n_attempts - 1] : NULL;
}

static void drop_last(JobStatus *status)
{
    message_free(status->attempts[--status->n_attempts]);
    if (status->n_attempts == 0)
        free(take_pointer(&status->attempts));
}

static AttemptSummary *current_of(JobStatus *status)
{
    AttemptSummary *last = last_of(status);
    if (last && last->number == status->attempt)
        return last;
    AttemptSummary summary = ATTEMPT_SUMMARY__INIT;
    autofree char *nodes = job_node_list(status);
    summary.number = status->attempt;
    summary.nodes = nodes;
    summary.start_time = last ? status->attempt_start : status->start_time;
    if (status->n_attempts == MAX_ATTEMPTS_KEPT) {
        message_free(status->attempts[0]);
        memmove(status->attempts, status->attempts + 1,
                --status->n_attempts * sizeof(AttemptSummary *));
    }
    status->attempts =
        xreallocarray(status->attempts, status->n_attempts + 1, sizeof(AttemptSummary *));
    return status->attempts[status->n_attempts++] = message_copy(&summary);
}

void history_note_launch(JobStatus *status)
{
    if (status->n_attempts)
        current_of(status);
}

void history_note_start(JobStatus *status, int64_t now)
{
    AttemptSummary *summary = current_of(status);
    MESSAGE_SET(summary, restore_ms, MAX(now - summary->start_time, 0));
}

void history_note_part(JobStatus *status, uint32_t share, const AttemptEnd *end)
{
    AttemptSummary *summary = current_of(status);
    if (share == 0)
        MESSAGE_SET(summary, run_ms, end->run_ms);
    if (end->note || (status->saving == SAVING__GIVEN_UP && !summary->note))
        status_set_text(&summary->note, end->note ?: status->note);
    if (end->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED) {
        MESSAGE_SET(summary, dump_ms, MAX(summary->dump_ms, end->dump_ms));
        MESSAGE_SET(summary, image_bytes, summary->image_bytes + end->image_bytes);
    }
}

void history_note_end(JobStatus *status, int64_t now, AttemptEnd__Outcome outcome)
{
    AttemptSummary *summary = current_of(status);
    MESSAGE_SET(summary, end_time, now);
    MESSAGE_SET(summary, end,
                outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED ? ATTEMPT_SUMMARY__END__CHECKPOINTED
                                                              : ATTEMPT_SUMMARY__END__FINISHED);
    if (outcome == ATTEMPT_END__OUTCOME__NEVER_RAN ||
        outcome == ATTEMPT_END__OUTCOME__IMAGE_UNREACHABLE)
        drop_last(status);
}

void history_note_restart(JobStatus *status)
{
    AttemptSummary *last = last_of(status);
    if (last && last->end == ATTEMPT_SUMMARY__END__FINISHED)
        last->end = ATTEMPT_SUMMARY__END__RESTARTED;
}

void history_note_finish(JobStatus *status)
{
    if (status->n_attempts == 1 && last_of(status)->end == ATTEMPT_SUMMARY__END__FINISHED)
        drop_last(status);
}
