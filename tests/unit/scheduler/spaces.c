#include "spaces.h"

void add_shares(const struct cluster *c, const JobStatus *status, struct factor factor,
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

struct space size_of(const struct site_node *node)
{
    return (struct space){ node->cpus, (int64_t)node->memory_mib,
                           node->gres_count ? (int64_t)node->gres[0].count : 0 };
}

struct spaces idle_spaces(const struct cluster *c)
{
    struct spaces spaces = { 0 };
    for (unsigned i = 0; i < c->site->node_count; i++)
        spaces.on[i] = size_of(&c->site->nodes[i]);
    return spaces;
}

bool is_tenant(const JobStatus *status)
{
    return status->state == JOB_STATE__RUNNING || status->state == JOB_STATE__COMPLETING ||
           status->state == JOB_STATE__FROZEN;
}

static enum preempt_mode mode_of(const struct cluster *c, const JobStatus *status)
{
    return site_find_partition(c->site, status->partition)->preempt_mode;
}

bool is_cut_off(const struct cluster *c, const JobStatus *status)
{
    unsigned batch_node = site_find_node(c->site, status->shares[0]->node)->index;
    return !c->machines[batch_node].connected && !status->shares[0]->has_ended;
}

static bool is_safe_from(const struct cluster *c, uint32_t job, const struct standing *claimant)
{
    const JobStatus *status = status_of(c, job);
    bool is_exempt =
        (mode_of(c, status) == PREEMPT_REQUEUE || mode_of(c, status) == PREEMPT_CANCEL) &&
        status->state == JOB_STATE__RUNNING &&
        job_elapsed_ms(status, c->now) < (int64_t)c->site->preempt_exempt_s * 1000;
    return !claimant || is_exempt || is_cut_off(c, status) ||
           !displaces(c, *claimant, standing_of(c, job));
}

static bool keeps_memory(const struct cluster *c, const JobStatus *status)
{
    return mode_of(c, status) == PREEMPT_SUSPEND && status->state != JOB_STATE__COMPLETING &&
           status->departure == DEPARTURE__STAYS && !(status->image && status->image->is_anchored);
}

void withhold(const struct cluster *c, uint32_t job, const struct standing *claimant,
              struct spaces *spaces)
{
    const JobStatus *status = status_of(c, job);
    if (is_safe_from(c, job, claimant))
        add_shares(c, status, (struct factor){ -(status->state != JOB_STATE__FROZEN), -1 }, spaces);
    else if (keeps_memory(c, status))
        add_shares(c, status, (struct factor){ .memory = -1 }, spaces);
}

struct spaces free_spaces(const struct cluster *c, const struct standing *claimant)
{
    struct spaces spaces = idle_spaces(c);
    for (uint32_t id = 1; id <= c->records->len; id++)
        if (is_tenant(status_of(c, id)))
            withhold(c, id, claimant, &spaces);
    return spaces;
}

void count_in_quota(const struct cluster *c, uint32_t job, const struct qos *qos,
                    struct quota_use *use)
{
    const JobStatus *status = status_of(c, job);
    if (standing_of(c, job).qos != qos)
        return;
    use->jobs++;
    for (size_t i = 0; i < status->n_shares; i++)
        use->cpus += status->shares[i]->cpus;
}

static uint32_t cpus_at_most(struct wish wish)
{
    uint32_t nodes = MAX(wish.nodes, 1);
    if (wish.exclusive)
        return MOST_CPUS * MAX(MAX(nodes, wish.max_nodes), wish.tasks);
    return (wish.tasks ?: nodes * MAX(wish.tasks_per_node, 1)) * MAX(wish.cpus, 1);
}

bool quota_admits(const struct qos *qos, struct quota_use use, struct wish wish)
{
    return use.jobs < (qos->limits.jobs ?: UINT32_MAX) &&
           use.cpus + cpus_at_most(wish) <= (qos->limits.cpus ?: UINT32_MAX);
}

static bool takes_jobs(const struct cluster *c, unsigned node)
{
    const struct machine *machine = &c->machines[node];
    return machine->connected && !machine->drain && machine->shunned_until <= c->now;
}

unsigned nodes_of(const struct cluster *c, const struct partition *partition, bool only_up)
{
    unsigned mask = 0;
    for (unsigned i = 0; i < partition->node_count; i++)
        if (!only_up || takes_jobs(c, partition->nodes[i]))
            mask |= 1U << partition->nodes[i];
    return mask;
}

unsigned node_bit(const struct cluster *c, const char *name)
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
bool fits(const struct cluster *c, struct wish wish, struct spaces spaces, unsigned allowed)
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

bool recall_wish(const struct cluster *c, uint32_t job, struct wish *out)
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
