/* The core's life, and the questions that it answers. */
#include "common/job_state.h"
#include "common/message.h"
#include "partitions/policy.h"
#include "scheduler/core/dispatch.h"
#include "scheduler/core/job.h"
#include "scheduler/core/need.h"
#include "scheduler/core/submission.h"

static int compare_ids(const void *a, const void *b, void *unused)
{
    return (a > b) - (a < b);
}

static void make_queues(struct core *core)
{
    const struct site *site = core->site;
    core->queues = xcalloc(site->partition_count, sizeof *core->queues);
    for (unsigned i = 0; i < site->partition_count; i++) {
        struct queue *queue = &core->queues[i];
        *queue = (struct queue){
            .partition = &site->partitions[i],
            .jobs = g_tree_new(job_compare),
            .nodes = hwloc_bitmap_alloc(),
            .exposed = hwloc_bitmap_alloc(),
        };
        for (unsigned n = 0; n < queue->partition->node_count; n++)
            hwloc_bitmap_set(queue->nodes, queue->partition->nodes[n]);
    }
    const struct queue *end = core->queues + site->partition_count;
    for (struct queue *claimant = core->queues; claimant < end; claimant++)
        for (struct queue *holder = core->queues; holder < end; holder++)
            if (partition_displaces(site, claimant->partition, holder->partition)) {
                hwloc_bitmap_or(holder->exposed, holder->exposed, claimant->nodes);
                claimant->displaces_any = true;
            }
}

struct core *core_new(const struct site *site, uint32_t last_id)
{
    struct core *core = xcalloc(1, sizeof *core);
    *core = (struct core){
        .site = site,
        .nodes = xcalloc(site->node_count, sizeof *core->nodes),
        .jobs = g_tree_new_full(compare_ids, NULL, NULL, job_free),
        .submissions = g_hash_table_new_full(NULL, NULL, NULL, submission_free),
        .respelled = g_hash_table_new(NULL, NULL),
        .frozen = g_tree_new(job_compare),
        .last_id = last_id,
        .actions = g_array_new(false, false, sizeof(struct action)),
    };
    for (unsigned i = 0; i < site->node_count; i++) {
        struct node *node = &core->nodes[i];
        *node = (struct node){
            .config = &site->nodes[i],
            .tenants = g_array_new(false, false, sizeof(struct tenant)),
            .attempts = g_hash_table_new(NULL, NULL),
            .images = g_hash_table_new(NULL, NULL),
        };
        node->free = node_size(node);
    }
    make_queues(core);
    return core;
}

void core_free(struct core *core)
{
    for (unsigned i = 0; i < core->site->partition_count; i++) {
        g_tree_unref(core->queues[i].jobs);
        hwloc_bitmap_free(core->queues[i].nodes);
        hwloc_bitmap_free(core->queues[i].exposed);
    }
    for (unsigned i = 0; i < core->site->node_count; i++) {
        struct node *node = &core->nodes[i];
        free(node->host);
        free(node->trouble);
        free(node->epoch);
        g_array_unref(node->tenants);
        g_hash_table_unref(node->attempts);
        g_hash_table_unref(node->images);
        message_free(node->drain);
        message_free(node->gpu_makes);
    }
    g_queue_clear(&core->ended);
    g_tree_unref(core->frozen);
    g_tree_unref(core->jobs);
    g_hash_table_unref(core->submissions);
    g_hash_table_unref(core->respelled);
    g_array_unref(core->actions);
    free(core->queues);
    free(core->nodes);
    free(core);
}

void core_expire(struct core *core, int64_t now)
{
    int64_t cutoff = now - (int64_t)core->site->min_job_age_s * 1000;
    for (struct job *job;
         (job = g_queue_peek_head(&core->ended)) && job->status->end_time <= cutoff;)
        job_delete(core, g_queue_pop_head(&core->ended));

    bool any_recovered = false;
    for (struct node *node = core->nodes; node < core->nodes + core->site->node_count; node++)
        if (node->trouble && node->retry_at <= now) {
            free(take_pointer(&node->trouble));
            any_recovered = true;
        }
    if (any_recovered || core->site->preempt_exempt_s)
        dispatch(core, now);
}

GArray *core_take_actions(struct core *core)
{
    GArray *actions = core->actions;
    core->actions = g_array_new(false, false, sizeof(struct action));
    return actions;
}

static const char *reason_for_waiting(const struct core *core, const struct job *job)
{
    const struct submission *submission = job->submission;
    if (job->status->hold != HOLD__NONE)
        return job->status->hold == HOLD__BY_USER ? "JobHeldUser" : "JobHeldAdmin";
    if (submission->queue_count == 0)
        return "PartitionConfig";
    if (job->status->image)
        return job_image_is_in_reach(core, job) ? "Checkpointed" : "CheckpointNodeDown";
    if (submission_is_throttled(submission))
        return "JobArrayTaskLimit";
    bool any_up = false;
    for (unsigned i = 0; i < submission->queue_count; i++)
        any_up |= submission->queues[i]->partition->up;
    if (!any_up)
        return "PartitionDown";
    static const char *const reasons[] = {
        [OBSTACLE_EARLIER_JOBS] = "Priority",
        [OBSTACLE_RESOURCES] = "Resources",
        [OBSTACLE_NODES_DOWN] = "ReqNodeNotAvail",
    };
    return reasons[job->obstacle];
}

/* Sizes that depend on the node are those on the partition's first. */
static void describe_demand(const struct core *core, const struct job *job,
                            const struct partition *partition, JobInfo *out)
{
    struct demand demand = demand_of(job->submission, NULL, partition);
    if (demand.memory_rule == MEMORY_PER_CPU)
        MESSAGE_SET(out, memory_per_cpu_mib, (uint64_t)demand.memory_mib);
    if (job->status->n_shares || partition->node_count == 0)
        return;
    const struct node *sample = &core->nodes[partition->nodes[0]];
    uint32_t units = demand_least_units(&demand);
    uint32_t nodes = demand_least_nodes(&demand);
    uint32_t capacity = demand_capacity(&demand, sample, node_size(sample));
    if (capacity)
        nodes = CLAMP((units + capacity - 1) / capacity, nodes, MAX(nodes, demand.max_nodes));
    struct room fuller = demand_room(&demand, sample, units / nodes + 1);
    struct room usual = demand_room(&demand, sample, units / nodes);
    uint32_t extra = units % nodes;
    MESSAGE_SET(out, nodes, nodes);
    MESSAGE_SET(out, tasks, demand_tasks(&demand, nodes));
    MESSAGE_SET(out, cpus, (uint32_t)(fuller.cpus * extra + usual.cpus * (nodes - extra)));
    MESSAGE_SET(out, memory_mib,
                (uint64_t)(fuller.memory_mib * extra + usual.memory_mib * (nodes - extra)));
}

bool core_describe_job(const struct core *core, uint32_t id, JobInfo *out)
{
    const struct job *job = job_find(core, id);
    if (!job)
        return false;
    *out = (JobInfo)JOB_INFO__INIT;
    out->submission = job->submission->record;
    out->status = job->status;
    if (job->status->state == JOB_STATE__PENDING)
        out->reason = (char *)reason_for_waiting(core, job);
    const struct queue *queue = job->status->n_shares ? queue_named(core, job->status->partition)
                                : job->submission->queue_count ? job->submission->queues[0]
                                                               : NULL;
    if (queue)
        describe_demand(core, job, queue->partition, out);
    return true;
}

void core_add_totals(const struct core *core, JobInfo *job)
{
    if (job->status->n_shares)
        return;
    struct job former = { .submission = submission_new(job->submission), .status = job->status };
    struct error ignored; /* Nodes that have left the configuration count for nothing. */
    submission_resolve_nodes(core, former.submission, &ignored);
    submission_resolve_queues(core, former.submission);
    if (former.submission->queue_count)
        describe_demand(core, &former, former.submission->queues[0]->partition, job);
    former.submission->record = NULL;
    submission_free(former.submission);
}

uint32_t core_next_job(const struct core *core, uint32_t after)
{
    GTreeNode *next = g_tree_upper_bound(core->jobs, GUINT_TO_POINTER(after));
    return next ? GPOINTER_TO_UINT(g_tree_node_key(next)) : 0;
}

void core_jobs_named(const struct core *core, uint32_t id, GArray *ids)
{
    const struct submission *submission =
        g_hash_table_lookup(core->submissions, GUINT_TO_POINTER(id));
    if (!submission && job_find(core, id))
        g_array_append_val(ids, id);
    for (const GList *item = submission ? submission->jobs.head : NULL; item; item = item->next)
        g_array_append_val(ids, ((struct job *)item->data)->status->id);
}

bool core_submission_is_active(const struct core *core, uint32_t id)
{
    const struct submission *submission =
        g_hash_table_lookup(core->submissions, GUINT_TO_POINTER(id));
    return submission && submission->unfinished > 0;
}

void core_describe_node(const struct core *core, unsigned node, NodeInfo *out)
{
    const struct node *state = &core->nodes[node];
    struct room used = room_subtract(node_size(state), state->free);
    out->up = state->up;
    out->host = state->host;
    out->trouble = state->trouble;
    out->drain = state->drain;
    MESSAGE_SET(out, images, g_hash_table_size(state->images));
    out->allocated_cpus = (uint32_t)used.cpus;
    out->allocated_memory_mib = (uint64_t)used.memory_mib;
}

uint64_t core_allocated_gres(const struct core *core, unsigned node, unsigned index)
{
    const struct node *state = &core->nodes[node];
    return (uint64_t)(node_size(state).gres[index] - state->free.gres[index]);
}
