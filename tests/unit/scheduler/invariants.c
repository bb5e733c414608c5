#include "invariants.h"

#include <inttypes.h>

#include "common/message.h"
#include "eligibility.h"
#include "indexes.h"
#include "partitions/policy.h"
#include "spaces.h"

static void check_allocation(const struct cluster *c, const struct core *core)
{
    struct spaces spaces = free_spaces(c, NULL);
    for (unsigned i = 0; i < c->site->node_count; i++) {
        NodeInfo node = NODE_INFO__INIT;
        core_describe_node(core, i, &node);
        assert_true(spaces.on[i].cpus >= 0 && spaces.on[i].memory >= 0 && spaces.on[i].gpus >= 0);
        if (c->site->nodes[i].gres_count)
            assert_int_equal(core_allocated_gres(core, i, 0) + spaces.on[i].gpus,
                             size_of(&c->site->nodes[i]).gpus);
        assert_int_equal(node.drain != NULL, c->machines[i].drain != NULL);
        assert_int_equal(node.allocated_cpus + spaces.on[i].cpus, c->site->nodes[i].cpus);
        assert_int_equal(node.allocated_memory_mib + spaces.on[i].memory,
                         c->site->nodes[i].memory_mib);
    }
}

static void check_quota(const struct cluster *c, const struct qos *qos)
{
    struct quota_use use = { 0 };
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const JobStatus *status = status_of(c, id);
        if (!job_state_has_attempt(status->state) || standing_of(c, id).qos != qos)
            continue;
        use.jobs++;
        for (size_t i = 0; i < status->n_shares; i++)
            use.cpus += status->shares[i]->has_ended ? 0 : status->shares[i]->cpus;
    }
    assert_in_range(use.cpus, 0, qos->limits.cpus ?: UINT32_MAX);
    assert_in_range(use.jobs, 0, qos->limits.jobs ?: UINT32_MAX);
}

static uint32_t attempts_under_way(const struct cluster *c, uint32_t submission)
{
    uint32_t count = 0;
    for (uint32_t id = submission; id <= c->records->len; id++) {
        JobState state = status_of(c, id)->state;
        count += record_of(c, id)->submission == submission && state != JOB_STATE__PENDING &&
                 !job_state_is_final(state);
    }
    return count;
}

static bool is_in_line(const struct cluster *c, uint32_t job)
{
    const JobStatus *status = status_of(c, job);
    const Submission *submission = submission_of(c, job);
    uint32_t throttle = submission->request->array_throttle;
    uint32_t under_way = throttle ? attempts_under_way(c, submission->id) : 0;
    assert_true(under_way <= throttle);
    return status->state == JOB_STATE__PENDING && status->hold == HOLD__NONE &&
           status->has_eligible_time && (!throttle || under_way < throttle);
}

static bool displaces_any(const struct cluster *c, struct standing standing)
{
    for (unsigned i = 0; i < c->site->partition_count; i++)
        if (partition_displaces(c->site, standing.partition, &c->site->partitions[i]))
            return true;
    return standing.qos->level > 0;
}

static bool displaces_at_once(const struct cluster *c, struct standing claimant,
                              struct standing holder)
{
    enum preempt_mode mode = holder.partition->preempt_mode;
    bool shares_quota =
        claimant.qos == holder.qos && (holder.qos->limits.cpus || holder.qos->limits.jobs);
    return displaces(c, claimant, holder) && !shares_quota &&
           !(c->site->preempt_exempt_s && (mode == PREEMPT_REQUEUE || mode == PREEMPT_CANCEL));
}

static uint64_t rank_of(struct standing standing)
{
    return rank_of_service(standing.partition, standing.qos);
}

static void set_aside_for_frozen(const struct cluster *c, struct standing standing,
                                 struct spaces *spaces)
{
    for (uint32_t id = 1; id <= c->records->len; id++)
        if (job_awaits_thaw(status_of(c, id)) && rank_of(standing) <= rank_of(standing_of(c, id)))
            add_shares(c, status_of(c, id), (struct factor){ .cpus = -1 }, spaces);
}

/* The nodes that are kept from it for frozen jobs, or for any that ever were frozen. */
static unsigned nodes_of_frozen(const struct cluster *c, struct standing standing, bool ever)
{
    unsigned mask = 0;
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const JobStatus *status = status_of(c, id);
        bool counts = ever ? status->has_preempt_time && !job_state_is_final(status->state)
                           : job_awaits_thaw(status);
        if (!counts || rank_of(standing) > rank_of(standing_of(c, id)) ||
            !displaces_any(c, standing))
            continue;
        for (size_t i = 0; i < status->n_shares; i++)
            mask |= node_bit(c, status->shares[i]->node);
    }
    return mask;
}

static bool may_come_first(const struct cluster *c, uint32_t job, struct standing its,
                           uint32_t other, struct standing others)
{
    if (rank_of(its) != rank_of(others))
        return rank_of(its) > rank_of(others);
    return job != other && may_have_earlier_turn(c, job, its, other, others);
}

/* The nodes that another waiting job, which does not come later, may be keeping. If it may be
 * keeping the quota, that is all. */
static unsigned nodes_spoken_for(const struct cluster *c, uint32_t job, struct standing standing)
{
    unsigned mask = 0;
    bool has_quota = standing.qos->limits.cpus || standing.qos->limits.jobs;
    for (uint32_t other = 1; other <= c->records->len; other++) {
        const Submission *submission = submission_of(c, other);
        if (!is_in_line(c, other))
            continue;
        for (size_t i = 0; i < submission->n_partitions; i++) {
            struct standing its = standing_in(c, other, submission->partitions[i]);
            if (may_come_first(c, other, its, job, standing) &&
                !displaces_at_once(c, its, standing))
                mask |= has_quota && its.qos == standing.qos ? UINT_MAX
                                                             : nodes_of(c, its.partition, false);
        }
    }
    return mask;
}

/* A waiting job, in one of its partitions. */
struct waiter {
    uint32_t job;
    struct wish wish;
    struct standing standing;
};

/* In particular, no owner waits while guests hold what it needs, nor a floating share that is
 * within its limit. */
static void check_that_it_has_to_wait(const struct cluster *c, const struct waiter *waiter)
{
    struct standing its = waiter->standing;
    struct quota_use use = { 0 };
    for (uint32_t id = 1; id <= c->records->len; id++)
        if (job_state_has_attempt(status_of(c, id)->state))
            count_in_quota(c, id, its.qos, &use);
    struct spaces spaces = free_spaces(c, &its);
    set_aside_for_frozen(c, its, &spaces);
    unsigned up = nodes_of(c, its.partition, true) & ~nodes_of_frozen(c, its, false);
    if (quota_admits(its.qos, use, waiter->wish) && fits(c, waiter->wish, spaces, up) &&
        fits(c, waiter->wish, spaces, up & ~nodes_spoken_for(c, waiter->job, its)))
        fail_msg("job %u waits, and could run in %s", waiter->job, its.partition->name);
}

static bool is_behind(const struct cluster *c, uint32_t job, const struct waiter *waiter)
{
    const Submission *submission = submission_of(c, job);
    for (size_t i = 0; i < submission->n_partitions; i++)
        if (may_come_first(c, job, standing_in(c, job, submission->partitions[i]), waiter->job,
                           waiter->standing))
            return false;
    return submission != submission_of(c, waiter->job);
}

static bool has_jumped(const struct cluster *c, uint32_t job, const struct waiter *waiter)
{
    for (unsigned i = 0; i < c->launched->len; i++)
        if (g_array_index(c->launched, uint32_t, i) == job)
            return is_behind(c, job, waiter) &&
                   !displaces_at_once(c, waiter->standing, standing_of(c, job));
    return false;
}

/* Whether time limits do not say when all tenants leave, or did not until this event. */
static bool is_vague(const struct cluster *c, const struct waiter *waiter)
{
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const struct record *record = record_of(c, id);
        JobState state = record->status->state;
        /* A booking is not brought forward when a shorter job merely takes its victims' place. */
        if (state == JOB_STATE__RUNNING && record->has_displaced &&
            !displaces(c, standing_of(c, id), waiter->standing))
            return true;
        if (state == JOB_STATE__FROZEN || state == JOB_STATE__COMPLETING ||
            (state == JOB_STATE__DISPLACED && waiter->standing.qos->index &&
             standing_of(c, id).qos == waiter->standing.qos) ||
            (record->is_unchecked && record->former && record->former->state == JOB_STATE__FROZEN))
            return true;
    }
    return false;
}

/* If each tenant leaves at its limit. Nobody can count on the end of one that could displace it. */
static bool fits_at(const struct cluster *c, const struct waiter *waiter, int64_t time,
                    bool with_jumpers)
{
    struct standing its = waiter->standing;
    struct spaces spaces = idle_spaces(c);
    struct quota_use use = { 0 };
    for (uint32_t id = 1; id <= c->records->len; id++) {
        if (!is_tenant(status_of(c, id)) || (!with_jumpers && has_jumped(c, id, waiter)))
            continue;
        if (limit_of(c, id) > time)
            count_in_quota(c, id, its.qos, &use);
        if (limit_of(c, id) > time || displaces(c, standing_of(c, id), its) ||
            is_cut_off(c, status_of(c, id)))
            withhold(c, id, &its, &spaces);
    }
    return quota_admits(its.qos, use, waiter->wish) &&
           fits(c, waiter->wish, spaces, nodes_of(c, its.partition, true));
}

/* INT64_MAX if time limits promise none. */
static int64_t earliest_start(const struct cluster *c, const struct waiter *waiter,
                              bool with_jumpers)
{
    int64_t earliest = INT64_MAX;
    for (uint32_t id = 1; id <= c->records->len; id++)
        if (is_tenant(status_of(c, id)) && limit_of(c, id) < earliest &&
            fits_at(c, waiter, limit_of(c, id), with_jumpers))
            earliest = limit_of(c, id);
    return fits_at(c, waiter, c->now, with_jumpers) ? c->now : MAX(earliest, c->now);
}

unsigned backfills_judged;

/* The start of another job in this event may be what has let it join the line. */
static bool is_just_released(const struct cluster *c, uint32_t job)
{
    return submission_of(c, job)->request->n_dependencies &&
           status_of(c, job)->eligible_time == c->now;
}

/* Whether a job has started that was ahead of the waiter for only part of this event: in another
 * partition, once it was released, or by way of a task that its throttle now holds back. */
static bool had_fleeting_rival(const struct cluster *c, const struct waiter *waiter)
{
    for (unsigned i = 0; i < c->launched->len; i++) {
        uint32_t job = g_array_index(c->launched, uint32_t, i);
        const Submission *submission = submission_of(c, job);
        if (submission->request->array_throttle || is_just_released(c, job) ||
            (submission->n_partitions > 1 && !is_behind(c, job, waiter)))
            return true;
    }
    return false;
}

static void check_that_backfill_has_not_delayed(const struct cluster *c,
                                                const struct waiter *waiter)
{
    bool any_jumped = false;
    for (unsigned i = 0; i < c->launched->len; i++)
        any_jumped |= has_jumped(c, g_array_index(c->launched, uint32_t, i), waiter);
    if (!any_jumped || is_just_released(c, waiter->job) || had_fleeting_rival(c, waiter) ||
        (waiter->wish.exclusive && waiter->standing.qos->limits.cpus) || is_vague(c, waiter) ||
        (nodes_spoken_for(c, waiter->job, waiter->standing) &
         nodes_of(c, waiter->standing.partition, true)))
        return;
    int64_t promised = earliest_start(c, waiter, false), now = earliest_start(c, waiter, true);
    backfills_judged += promised != INT64_MAX;
    if (now > promised)
        fail_msg("job %u could have started in %s at %" PRId64 ", and now only at %" PRId64,
                 waiter->job, waiter->standing.partition->name, promised, now);
}

static void check_waiting_jobs(const struct cluster *c)
{
    for (uint32_t job = 1; job <= c->records->len; job++) {
        struct waiter waiter = { .job = job };
        const Submission *submission = submission_of(c, job);
        if (!is_in_line(c, job) || !recall_wish(c, job, &waiter.wish))
            continue;
        for (size_t i = 0; i < submission->n_partitions; i++) {
            waiter.standing = standing_in(c, job, submission->partitions[i]);
            check_that_it_has_to_wait(c, &waiter);
            check_that_backfill_has_not_delayed(c, &waiter);
        }
    }
}

static void keep_to(const struct cluster *c, struct spaces *spaces, const struct spaces *most,
                    unsigned nodes)
{
    for (unsigned i = 0; i < c->site->node_count; i++) {
        struct space *space = &spaces->on[i];
        if (nodes >> i & 1)
            *space = (struct space){ MIN(space->cpus, most->on[i].cpus),
                                     MIN(space->memory, most->on[i].memory),
                                     MIN(space->gpus, most->on[i].gpus) };
    }
}

static void check_that_no_victim_was_needless(const struct cluster *c)
{
    struct wish wish;
    if (!c->claimant || !recall_wish(c, c->claimant, &wish))
        return;
    const JobStatus *status = status_of(c, c->claimant);
    struct standing its = standing_of(c, c->claimant);
    if (wish.exclusive && its.qos->limits.cpus)
        return; /* Other nodes may have been too large for its quota. */
    unsigned open = nodes_of(c, its.partition, true) & ~nodes_spoken_for(c, c->claimant, its) &
                    ~nodes_of_frozen(c, its, true);
    /* A job that has just started in one partition may have kept nodes in another until then. */
    for (uint32_t id = 1; id <= c->records->len; id++)
        if (submission_of(c, id)->n_partitions > 1 && status_of(c, id)->attempt_start == c->now)
            open = 0;
    struct spaces taken = { 0 };
    add_shares(c, status, (struct factor){ 1, 1 }, &taken);
    for (unsigned i = 0; i < c->victims->len; i++) {
        uint32_t victim = g_array_index(c->victims, uint32_t, i);
        struct spaces spaces = free_spaces(c, NULL);
        const JobStatus *its_status = status_of(c, victim);
        bool stays = its_status->state == JOB_STATE__FROZEN;
        bool was_frozen = record_of(c, victim)->former->state == JOB_STATE__FROZEN;
        add_shares(c, status, (struct factor){ 1, 1 }, &spaces);
        add_shares(c, its_status, (struct factor){ -!was_frozen, -!stays }, &spaces);
        keep_to(c, &spaces, &taken, ~open);
        if (fits(c, wish, spaces, nodes_of(c, its.partition, true)))
            fail_msg("job %u did not need job %u to go", c->claimant, victim);
    }
}

static void check_that_no_job_stays_frozen_needlessly(const struct cluster *c)
{
    struct spaces spaces = free_spaces(c, NULL);
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const JobStatus *status = status_of(c, id);
        bool could_thaw = job_awaits_thaw(status);
        for (size_t i = 0; could_thaw && i < status->n_shares; i++) {
            unsigned node = site_find_node(c->site, status->shares[i]->node)->index;
            could_thaw =
                c->machines[node].connected && spaces.on[node].cpus >= status->shares[i]->cpus;
        }
        if (could_thaw)
            fail_msg("job %u is frozen, and its CPUs are free", id);
    }
}

static void check_same_job(const struct core *live, const struct core *rebuilt, uint32_t id)
{
    JobInfo a, b;
    assert_true(core_describe_job(live, id, &a) && core_describe_job(rebuilt, id, &b));
    /* These depend on which nodes are up, and on when priorities were last reckoned. */
    a.reason = b.reason = NULL;
    a.has_priority = b.has_priority = a.has_expected_start = b.has_expected_start = false;
    ProtobufCBinaryData a_bytes = message_pack(&a), b_bytes = message_pack(&b);
    assert_int_equal(a_bytes.len, b_bytes.len);
    assert_memory_equal(a_bytes.data, b_bytes.data, a_bytes.len);
    assert_int_equal(core_submission_is_active(live, id), core_submission_is_active(rebuilt, id));
    free(a_bytes.data);
    free(b_bytes.data);
}

static void check_that_the_records_are_all_there_is(const struct cluster *c)
{
    struct core *rebuilt = cluster_rebuild(c);
    check_allocation(c, rebuilt);
    uint32_t id = 0;
    while (core_next_job(c->core, id)) {
        assert_int_equal(core_next_job(rebuilt, id), core_next_job(c->core, id));
        id = core_next_job(c->core, id);
        check_same_job(c->core, rebuilt, id);
    }
    assert_int_equal(core_next_job(rebuilt, id), 0);
    core_free(rebuilt);
}

void check_invariants(const struct cluster *c)
{
    check_allocation(c, c->core);
    for (unsigned i = 0; i < c->site->qos_count; i++)
        check_quota(c, &c->site->qoses[i]);
    check_eligibility(c);
    check_indexes(c);
    check_waiting_jobs(c);
    check_that_no_victim_was_needless(c);
    check_that_no_job_stays_frozen_needlessly(c);
    check_protocol(c);
    check_that_the_records_are_all_there_is(c);
}
