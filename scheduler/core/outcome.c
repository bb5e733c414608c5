#include "scheduler/core/outcome.h"

#include "common/message.h"
#include "scheduler/core/orders.h"

#define OUTCOME(name) ATTEMPT_END__OUTCOME__##name

static bool never_began(AttemptEnd__Outcome outcome)
{
    return outcome == OUTCOME(NEVER_RAN) || outcome == OUTCOME(IMAGE_UNREACHABLE);
}

bool outcome_keeps_image(AttemptEnd__Outcome outcome)
{
    return outcome == OUTCOME(CHECKPOINTED) || never_began(outcome);
}

/* `other` is why another part ended first, or could have. */
static AttemptEnd__Outcome combine(AttemptEnd__Outcome script, int wait_status,
                                   AttemptEnd__Outcome other)
{
    if (script == OUTCOME(EXITED) && wait_status == 0 && other != OUTCOME(OUT_OF_MEMORY))
        return script;
    /* A failure of the job's own making would only come again. */
    if (never_began(script) && (other == OUTCOME(LOST) || other == OUTCOME(STOPPED)))
        return script;
    return other;
}

static bool has_failed_step(const AttemptEnd *end)
{
    for (size_t i = 0; i < end->n_steps; i++)
        if (end->steps[i]->wait_status != 0)
            return true;
    return false;
}

void outcome_weigh_script(struct job *job, const AttemptEnd *end)
{
    JobStatus *status = job->status;
    AttemptEnd__Outcome outcome = end->outcome;
    if (job_is_being_saved(job)) {
        /* A step may have failed for want of the other node, and the image would remember that. */
        if (outcome != OUTCOME(CHECKPOINTED) || has_failed_step(end))
            outcome = combine(outcome, end->wait_status, OUTCOME(LOST));
    } else if (status->has_outcome) {
        outcome = combine(outcome, end->wait_status, status->outcome);
    } else if (outcome == OUTCOME(EXITED) && status->n_shares > 1 &&
               status->state == JOB_STATE__DISPLACED && !job_gets_checkpoint(job)) {
        outcome =
            combine(outcome, end->wait_status, OUTCOME(STOPPED)); /* Its steps were evicted. */
    }
    MESSAGE_SET(status, outcome, outcome);
}

/* A part without the script never ends by itself. Returns why this one did. */
static AttemptEnd__Outcome cause_of_other(const AttemptEnd *end)
{
    if (end->outcome == OUTCOME(NEVER_RAN))
        return end->node_is_at_fault ? OUTCOME(LOST) : OUTCOME(STOPPED);
    /* With EXITED, somebody killed its agent. */
    return end->outcome == OUTCOME(EXITED) ? OUTCOME(LAUNCH_FAILED) : end->outcome;
}

/* Of a report that comes after the script's. */
static bool explains_script_end(const JobStatus *status, const AttemptEnd *end)
{
    return end->outcome == OUTCOME(LOST) ||
           (status->outcome == OUTCOME(EXITED) &&
            (end->node_is_at_fault || end->outcome == OUTCOME(OUT_OF_MEMORY)));
}

bool outcome_weigh_other(struct job *job, const AttemptEnd *end)
{
    JobStatus *status = job->status;
    AttemptEnd__Outcome outcome = cause_of_other(end);
    bool was_told = status->state == JOB_STATE__DISPLACED || status->state == JOB_STATE__COMPLETING;
    if (status->shares[0]->has_ended) {
        if (!explains_script_end(status, end))
            return false;
        outcome = combine(status->outcome, status->wait_status, outcome);
    } else if (was_told && end->outcome != OUTCOME(LOST)) {
        return false;
    }
    bool changes = !status->has_outcome || status->outcome != outcome;
    MESSAGE_SET(status, outcome, outcome);
    return changes;
}
