#include "invariants.h"

#include "common/message.h"
#include "partitions/policy.h"

struct space {
    int64_t cpus, memory, gpus;
};

struct factor {
    int cpus, memory;
};

struct spaces {
    struct space on[MOST_NODES];
};

/* Adds its shares that have not ended, each resource times its factor. GPUs go with memory. */
static void add_shares(const struct cluster *c, const JobStatus *status, struct factor factor,
                       struct spaces *spaces)
{
    for (size_t i = 0; i < status->n_shares; i++) {
        const Share *share = status->shares[i];
        if (share->has_ended)
            continue;
        struct space *space = &spaces->on[site_find_node(c->site, share->node)->index];
        space->cpus += factor.cpus * (int64_t)share->cpus;
        space->memory += factor.memory * (int64_t)share->memory_mib;
        space->gpus += share->n_gres ? factor.memory * (int64_t)share->gres[0]->count : 0;
    }
}

static struct space size_of(const struct site_node *node)
{
    return (struct space){ node->cpus, (int64_t)node->memory_mib,
                           node->gres_count ? (int64_t)node->gres[0].count : 0 };
}

static struct spaces idle_spaces(const struct cluster *c)
{
    struct spaces spaces = { 0 };
    for (unsigned i = 0; i < c->site->node_count; i++)
        spaces.on[i] = size_of(&c->site->nodes[i]);
    return spaces;
}

static bool is_tenant(const JobStatus *status)
{
    return status->state == JOB_STATE__RUNNING || status->state == JOB_STATE__COMPLETING ||
           status->state == JOB_STATE__FROZEN;
}

static enum preempt_mode mode_of(const struct cluster *c, const JobStatus *status)
{
    return site_find_partition(c->site, status->partition)->preempt_mode;
}

static bool is_safe_from(const struct cluster *c, const JobStatus *status,
                         const struct partition *claimant)
{
    unsigned batch_node = site_find_node(c->site, status->shares[0]->node)->index;
    bool is_exempt =
        (mode_of(c, status) == PREEMPT_REQUEUE || mode_of(c, status) == PREEMPT_CANCEL) &&
        status->state == JOB_STATE__RUNNING &&
        job_elapsed_ms(status, c->now) < (int64_t)c->site->preempt_exempt_s * 1000;
    return !claimant || is_exempt ||
           (!c->machines[batch_node].connected && !status->shares[0]->has_ended) ||
           !partition_displaces(c->site, claimant, site_find_partition(c->site, status->partition));
}

static bool keeps_memory(const struct cluster *c, const JobStatus *status)
{
    return mode_of(c, status) == PREEMPT_SUSPEND && status->state != JOB_STATE__COMPLETING &&
           status->departure == DEPARTURE__STAYS && !(status->image && status->image->is_anchored);
}

/* What is free, and what a claimant, unless it is NULL, could take from others. */
static struct spaces free_spaces(const struct cluster *c, const struct partition *claimant)
{
    struct spaces spaces = idle_spaces(c);
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const JobStatus *status = status_of(c, id);
        if (!is_tenant(status))
            continue;
        if (is_safe_from(c, status, claimant))
            add_shares(c, status, (struct factor){ -(status->state != JOB_STATE__FROZEN), -1 },
                       &spaces);
        else if (keeps_memory(c, status))
            add_shares(c, status, (struct factor){ .memory = -1 }, &spaces);
    }
    return spaces;
}

static bool takes_jobs(const struct cluster *c, unsigned node)
{
    const struct machine *machine = &c->machines[node];
    return machine->connected && !machine->drain && machine->shunned_until <= c->now;
}

static unsigned nodes_of(const struct cluster *c, const struct partition *partition, bool only_up)
{
    unsigned mask = 0;
    for (unsigned i = 0; i < partition->node_count; i++)
        if (!only_up || takes_jobs(c, partition->nodes[i]))
            mask |= 1U << partition->nodes[i];
    return mask;
}

static unsigned node_bit(const struct cluster *c, const char *name)
{
    return name ? 1U << site_find_node(c->site, name)->index : 0;
}

static uint32_t tasks_that_fit(struct wish wish, const struct site_node *node, struct space space)
{
    int64_t cpus = MAX(wish.cpus, 1);
    int64_t tasks = space.cpus / cpus;
    if (wish.memory_per_cpu)
        tasks = MIN(tasks, space.memory / (cpus * wish.memory_per_cpu));
    bool is_idle = space.cpus == node->cpus && space.gpus == size_of(node).gpus;
    if (space.memory < wish.memory || space.gpus < wish.gpus || (wish.exclusive && !is_idle) ||
        tasks < 1)
        return 0;
    uint32_t most = wish.tasks_per_node ?: wish.tasks ?: 1;
    return tasks >= most ? most : wish.tasks ? (uint32_t)tasks : 0;
}

/* Tries every set of the allowed nodes. */
static bool fits(const struct cluster *c, struct wish wish, struct spaces spaces, unsigned allowed)
{
    allowed &= ~node_bit(c, wish.exclude);
    uint32_t least = MIN(MAX(wish.nodes, 1), wish.tasks ?: UINT32_MAX);
    uint32_t most = MIN(MAX(wish.nodes, wish.max_nodes) ?: wish.tasks ?: 1, wish.tasks ?: UINT32_MAX);
    for (unsigned set = allowed; set; set = (set - 1) & allowed) {
        uint32_t nodes = 0, tasks = 0;
        for (unsigned i = 0; i < c->site->node_count; i++) {
            uint32_t here =
                set >> i & 1 ? tasks_that_fit(wish, &c->site->nodes[i], spaces.on[i]) : 0;
            nodes += here > 0;
            tasks += here;
        }
        if (nodes == (uint32_t)__builtin_popcount(set) && nodes >= least && nodes <= most &&
            tasks >= wish.tasks && !(node_bit(c, wish.nodelist) & ~set))
            return true;
    }
    return false;
}

bool could_ever_run(const struct cluster *c, struct wish wish, const char *partition)
{
    return fits(c, wish, idle_spaces(c),
                nodes_of(c, site_find_partition(c->site, partition), false));
}

/* Returns false for a job that fits() cannot judge. */
static bool recall_wish(const struct cluster *c, uint32_t job, struct wish *out)
{
    const JobRequest *request = submission_of(c, job)->request;
    *out = (struct wish){
        .nodes = request->min_nodes,
        .max_nodes = request->max_nodes,
        .tasks = request->tasks,
        .tasks_per_node = request->tasks_per_node,
        .cpus = request->cpus_per_task,
        .memory = (int64_t)request->memory_per_node_mib,
        .memory_per_cpu = (int64_t)request->memory_per_cpu_mib,
        .nodelist = request->required_nodes,
        .exclude = request->excluded_nodes,
        .exclusive = request->exclusive,
        .gpus = request->n_gres ? (uint32_t)request->gres[0]->count : 0,
    };
    return !status_of(c, job)->image && (out->memory || out->memory_per_cpu);
}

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
           (!throttle || under_way < throttle);
}

static bool displaces_any(const struct cluster *c, const struct partition *partition)
{
    for (unsigned i = 0; i < c->site->partition_count; i++)
        if (partition_displaces(c->site, partition, &c->site->partitions[i]))
            return true;
    return false;
}

static uint64_t rank_in(const struct cluster *c, const struct partition *partition)
{
    return rank_of_service(partition, c->site->qoses);
}

static bool is_behind(const struct cluster *c, const struct partition *partition,
                      const JobStatus *status)
{
    return rank_in(c, partition) <= rank_in(c, site_find_partition(c->site, status->partition));
}

static void set_aside_for_frozen(const struct cluster *c, const struct partition *partition,
                                 struct spaces *spaces)
{
    for (uint32_t id = 1; id <= c->records->len; id++)
        if (status_of(c, id)->state == JOB_STATE__FROZEN &&
            is_behind(c, partition, status_of(c, id)))
            add_shares(c, status_of(c, id), (struct factor){ .cpus = -1 }, spaces);
}

/* The nodes that are kept from the partition for frozen jobs, or for any that ever were frozen. */
static unsigned nodes_of_frozen(const struct cluster *c, const struct partition *partition,
                                bool ever)
{
    unsigned mask = 0;
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const JobStatus *status = status_of(c, id);
        bool counts = ever ? status->has_preempt_time && !job_state_is_final(status->state)
                           : status->state == JOB_STATE__FROZEN;
        if (!counts || !is_behind(c, partition, status) || !displaces_any(c, partition))
            continue;
        for (size_t i = 0; i < status->n_shares; i++)
            mask |= node_bit(c, status->shares[i]->node);
    }
    return mask;
}

static uint32_t place_in_line(const struct cluster *c, uint32_t job)
{
    return status_of(c, job)->queued_after ?: submission_of(c, job)->id;
}

static bool may_come_first(const struct cluster *c, uint32_t job, uint32_t other)
{
    uint32_t its = info_of(c, job).priority, others = info_of(c, other).priority;
    return its != others ? its > others : place_in_line(c, job) <= place_in_line(c, other);
}

/* The nodes that another waiting job, which does not come later, may be keeping. */
static unsigned nodes_spoken_for(const struct cluster *c, uint32_t job,
                                 const struct partition *partition)
{
    unsigned mask = 0;
    for (uint32_t other = 1; other <= c->records->len; other++) {
        const Submission *submission = submission_of(c, other);
        if (!is_in_line(c, other))
            continue;
        for (size_t i = 0; i < submission->n_partitions; i++) {
            const struct partition *its = site_find_partition(c->site, submission->partitions[i]);
            bool is_ahead = rank_in(c, its) > rank_in(c, partition) ||
                            (rank_in(c, its) == rank_in(c, partition) && other != job &&
                             may_come_first(c, other, job));
            if (is_ahead && !partition_displaces(c->site, its, partition))
                mask |= nodes_of(c, its, false);
        }
    }
    return mask;
}

/* In particular, no owner waits while guests hold what it needs. */
static void check_that_nobody_waits_needlessly(const struct cluster *c)
{
    for (uint32_t job = 1; job <= c->records->len; job++) {
        struct wish wish;
        const Submission *submission = submission_of(c, job);
        if (!is_in_line(c, job) || !recall_wish(c, job, &wish))
            continue;
        for (size_t i = 0; i < submission->n_partitions; i++) {
            const struct partition *its = site_find_partition(c->site, submission->partitions[i]);
            struct spaces spaces = free_spaces(c, its);
            set_aside_for_frozen(c, its, &spaces);
            unsigned up = nodes_of(c, its, true) & ~nodes_of_frozen(c, its, false);
            if (fits(c, wish, spaces, up) &&
                fits(c, wish, spaces, up & ~nodes_spoken_for(c, job, its)))
                fail_msg("job %u waits, and could run in %s", job, its->name);
        }
    }
}

static void check_that_no_victim_was_needless(const struct cluster *c)
{
    struct wish wish;
    if (!c->claimant || !recall_wish(c, c->claimant, &wish))
        return;
    const JobStatus *status = status_of(c, c->claimant);
    const struct partition *its = site_find_partition(c->site, status->partition);
    unsigned open = nodes_of(c, its, true) & ~nodes_spoken_for(c, c->claimant, its) &
                    ~nodes_of_frozen(c, its, true);
    /* A job that has just started in one partition may have kept nodes in another until then. */
    for (uint32_t id = 1; id <= c->records->len; id++)
        if (submission_of(c, id)->n_partitions > 1 && status_of(c, id)->attempt_start == c->now)
            open = 0;
    for (size_t i = 0; i < status->n_shares; i++)
        open |= node_bit(c, status->shares[i]->node);
    for (unsigned i = 0; i < c->victims->len; i++) {
        uint32_t victim = g_array_index(c->victims, uint32_t, i);
        struct spaces spaces = free_spaces(c, NULL);
        const JobStatus *its_status = status_of(c, victim);
        bool stays = its_status->state == JOB_STATE__FROZEN;
        bool was_frozen = record_of(c, victim)->former->state == JOB_STATE__FROZEN;
        add_shares(c, status, (struct factor){ 1, 1 }, &spaces);
        add_shares(c, its_status, (struct factor){ -!was_frozen, -!stays }, &spaces);
        if (fits(c, wish, spaces, open))
            fail_msg("job %u did not need job %u to go", c->claimant, victim);
    }
}

static void check_that_no_job_stays_frozen_needlessly(const struct cluster *c)
{
    struct spaces spaces = free_spaces(c, NULL);
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const JobStatus *status = status_of(c, id);
        bool could_thaw = status->state == JOB_STATE__FROZEN;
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
    check_that_nobody_waits_needlessly(c);
    check_that_no_victim_was_needless(c);
    check_that_no_job_stays_frozen_needlessly(c);
    check_protocol(c);
    check_that_the_records_are_all_there_is(c);
}
