#include "executor/keeper/time_limit.h"

#include "executor/keeper/phases.h"
#include "executor/keeper/verdict.h"

enum {
    FOLLOWER_PATIENCE_MS = 2000
};

/* The first node goes first, so that its script does not see its steps fail. Its clock began later
 * if it had to restore the job. */
static int64_t lag_of(const struct custody *custody)
{
    if (is_first_node(custody))
        return 0;
    return FOLLOWER_PATIENCE_MS + (status_of(custody)->image ? criu_patience_ms(custody) : 0);
}

int64_t time_limit_enforce(struct custody *custody, int64_t now)
{
    const JobStatus *status = status_of(custody);
    if (!status->time_limit_s)
        return 0;
    int64_t limit = custody->running_since + (int64_t)status->time_limit_s * 1000 -
                    (status->run_ms - status->limit_base_ms);
    const WarningSignal *warning = request_of(custody)->warning;
    /* A limit that has been raised since the warning brings another. */
    if (warning && warning->lead_s &&
        limit - (int64_t)warning->lead_s * 1000 > now + FOLLOWER_PATIENCE_MS)
        custody->was_warned = false;
    if (warning && !custody->was_warned) {
        /* A script that is warned before its second line has had no chance to set a trap. */
        int64_t earliest = custody->running_since + 1000 - status->run_ms;
        int64_t due = limit - (int64_t)warning->lead_s * 1000;
        due = due > earliest ? due : earliest;
        if (now < due && due < limit)
            return due;
        custody->was_warned = true;
        signal_job(custody, (int)warning->signal, warning->target);
    }
    if (now < limit + lag_of(custody))
        return limit + lag_of(custody);
    if (request_of(custody)->resumes_at_limit) {
        Finding finding = FINDING__INIT;
        finding.kind = FINDING__KIND__AT_LIMIT;
        custody->is_at_limit = true;
        await_answer(custody, &finding);
    } else {
        announce(custody, "CANCELLED", " DUE TO TIME LIMIT");
        stop(custody, ATTEMPT_END__OUTCOME__TIMED_OUT);
    }
    return custody->phase_deadline;
}
