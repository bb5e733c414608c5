#include "protocol.h"

#include <string.h>

/* For a part whose reports have all arrived. It is not left waiting for an answer, and does only
 * what its job's state allows. */
static bool is_rightly_told(const struct cluster *c, const struct attempt *part)
{
    const JobStatus *status = status_of(c, part->job);
    bool is_saving = status->saving != SAVING__NOT_SAVING && status->saving != SAVING__GIVEN_UP &&
                     status->stop_cause == STOP_CAUSE__NONE_GIVEN &&
                     !status->shares[0]->has_ended &&
                     (!status->has_outcome || status->outcome == OUTCOME(NEVER_RAN));
    if (part->gave_up_cpus != (status->state != JOB_STATE__RUNNING) &&
        (status->state == JOB_STATE__DISPLACED || status->state == JOB_STATE__FROZEN ||
         (status->state == JOB_STATE__RUNNING && !is_saving)))
        return false;
    if (status->state == JOB_STATE__FROZEN)
        return part->phase == FROZEN;
    if (!is_saving && status->state == JOB_STATE__RUNNING)
        return part->phase <= RUNNING && (part->phase != RESTORED || status->image);
    if (!is_saving)
        return part->phase == STOPPING;
    if (status->saving == SAVING__EXAMINING)
        return part->round == status->round && (part->phase == EXAMINING || part->phase == WAITING);
    return part->phase ==
           (part->share && status->saving == SAVING__DUMPING_FIRST ? FROZEN : DUMPING);
}

static void check_that_nodes_know_their_parts(const struct cluster *c, uint32_t job)
{
    const JobStatus *status = status_of(c, job);
    bool has_attempt = status->state != JOB_STATE__PENDING && !job_state_is_final(status->state);
    assert_true(has_attempt || (record_of(c, job)->parts->len == 0 && !status->has_outcome &&
                                !status->saving && !status->departure));
    for (uint32_t i = 0; has_attempt && i < status->n_shares; i++) {
        const struct attempt *part = part_of(c, job, i);
        if (status->shares[i]->has_ended)
            assert_null(part);
        else if (node_is_heard(c, site_find_node(c->site, status->shares[i]->node)->index) &&
                 (part ? !is_rightly_told(c, part) : status->saving != SAVING__DUMPING_ALL))
            fail_msg("part %u of job %u does not know what to do", i, job);
    }
}

static bool holds_image(const struct cluster *c, const JobStatus *status, unsigned node)
{
    const char *name = c->site->nodes[node].name;
    if (!status->image || status->image->attempt == 0)
        return false;
    for (size_t i = 0; status->image->is_anchored && i < status->n_shares; i++)
        if (strcmp(status->shares[i]->node, name) == 0)
            return true;
    return strcmp(status->image->node, name) == 0;
}

bool uses_node(const struct cluster *c, uint32_t job, unsigned node)
{
    const JobStatus *status = status_of(c, job);
    for (size_t i = 0; !job_state_is_final(status->state) && i < status->n_shares; i++)
        if (!status->shares[i]->has_ended &&
            strcmp(status->shares[i]->node, c->site->nodes[node].name) == 0)
            return true;
    return holds_image(c, status, node);
}

void check_that_nobody_waits_for(const struct cluster *c, unsigned node)
{
    for (uint32_t id = 1; id <= c->records->len; id++)
        if (uses_node(c, id, node))
            fail_msg("job %u waits for a node that is lost", id);
}

static void check_that_nothing_is_left_on(const struct cluster *c, unsigned node)
{
    const GPtrArray *attempts = c->machines[node].attempts;
    for (unsigned i = 0; node_is_heard(c, node) && i < attempts->len; i++) {
        const struct attempt *attempt = attempts->pdata[i];
        const JobStatus *status = status_of(c, attempt->job);
        bool is_image = holds_image(c, status, node) && status->image->attempt == attempt->number;
        bool is_collected = status->saving == SAVING__DUMPING_ALL &&
                            status->attempt == attempt->number &&
                            !status->shares[attempt->share]->has_ended;
        if (attempt->phase == ENDED && !is_image && !is_collected)
            fail_msg("attempt %u of job %u is never forgotten", attempt->number, attempt->job);
    }
}

static void check_that_no_work_is_lost_needlessly(const struct cluster *c, uint32_t job)
{
    struct record *record = record_of(c, job);
    const JobStatus *now = record->status, *before = record->former;
    const JobRequest *request = submission_of(c, job)->request;
    if (!record->is_unchecked || !before)
        return;
    record->is_unchecked = false;
    if (now->restarts == before->restarts &&
        (now->state <= JOB_STATE__CANCELLED || now->state == JOB_STATE__DEADLINE))
        return;
    enum preempt_mode mode = site_find_partition(c->site, before->partition)->preempt_mode;
    if (!record->has_mishap && request->checkpoint && !request->interactive &&
        mode != PREEMPT_REQUEUE && mode != PREEMPT_CANCEL && mode != PREEMPT_SUSPEND)
        fail_msg("job %u has lost its work, and nothing went wrong", job);
    record->has_mishap = false;
}

static void check_attempts_on_record(const struct cluster *c, uint32_t job)
{
    const JobStatus *status = status_of(c, job);
    bool has_attempt = status->state != JOB_STATE__PENDING && !job_state_is_final(status->state);
    for (size_t i = 0; i < status->n_attempts; i++) {
        const AttemptSummary *summary = status->attempts[i];
        assert_true(i == 0 || summary->number > status->attempts[i - 1]->number);
        assert_int_equal(summary->has_end_time, !has_attempt || summary->number < status->attempt);
        assert_true(!summary->has_end_time || summary->end_time >= summary->start_time);
    }
}

void check_protocol(const struct cluster *c)
{
    for (uint32_t id = 1; id <= c->records->len; id++) {
        check_that_nodes_know_their_parts(c, id);
        check_that_no_work_is_lost_needlessly(c, id);
        check_attempts_on_record(c, id);
    }
    for (unsigned node = 0; node < c->site->node_count; node++)
        check_that_nothing_is_left_on(c, node);
}
