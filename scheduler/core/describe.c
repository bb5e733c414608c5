#include "scheduler/core/describe.h"

#include "common/message.h"
#include "scheduler/core/booking.h"
#include "scheduler/core/dependency.h"
#include "scheduler/core/dormancy.h"
#include "scheduler/core/fair_share.h"
#include "scheduler/core/job.h"
#include "scheduler/core/priority.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/submission.h"
#include "scheduler/core/waiting.h"

static const char REASON_PRIORITY[] = "Priority";

/* Sizes that depend on the node are those on the partition's first. */
static void describe_demand(const struct core *core, const struct job *job,
                            const struct partition *partition, JobInfo *out)
{
    struct demand demand = demand_in_partition(job->submission, NULL, partition);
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

static const struct partition *first_partition(const struct site *site, const Submission *record)
{
    const struct partition *partition = NULL;
    for (size_t i = 0; !partition && i < record->n_partitions; i++)
        partition = site_find_partition(site, record->partitions[i]);
    return partition;
}

JobInfo describe_request(const struct core *core, const struct job *job)
{
    JobInfo info = JOB_INFO__INIT;
    info.submission = job->submission->record;
    info.status = job->status;
    const struct partition *partition =
        job->status->n_shares ? site_find_partition(core->site, job->status->partition)
                              : first_partition(core->site, info.submission);
    if (partition)
        describe_demand(core, job, partition, &info);
    return info;
}

void core_add_totals(struct core *core, JobInfo *job)
{
    if (job->status->n_shares)
        return;
    struct submission submission = { .record = job->submission };
    struct error ignored; /* Nodes that have left the configuration count for nothing. */
    submission_resolve_nodes(core, &submission, &ignored);
    *job =
        describe_request(core, &(struct job){ .submission = &submission, .status = job->status });
    filter_release(core, submission.filter);
}

struct shape *described_shape(const struct job *job)
{
    struct shape *first = NULL;
    for (unsigned i = 0; job->shapes && i < job->submission->queue_count; i++) {
        if (job->shapes[i] && job->shapes[i]->lane->queue->head == job)
            return job->shapes[i];
        first = first ?: job->shapes[i];
    }
    return first;
}

static bool may_fit_in(const struct core *core, const struct shape *shape, const struct view *view)
{
    struct sight sight = sight_of(core, shape->lane, view, &shape->box.least, shape->box.first);
    return sight_may_fit(&sight, NULL, 0);
}

/* Judges by the outline, and remembers it, since a listing asks for every job. */
static void judge(const struct core *core, struct shape *shape)
{
    const struct queue *queue = shape->lane->queue;
    if (shape->reason && shape->judged_in == core->generation)
        return;
    shape->judged_in = core->generation;
    QosLimit limit;
    shape->reason = queue->quota
                        ? quota_shortage(queue->quota, queue->quota->free,
                                         outline_totals(shape->lane, &shape->box.least), &limit)
                        : NULL;
    if (shape->reason)
        return;
    if (may_fit_in(core, shape, queue->prospect))
        shape->reason = REASON_PRIORITY;
    else
        shape->reason = may_fit_in(core, shape, core->usable) ? "Resources" : "ReqNodeNotAvail";
}

static const char *reason_in_line(const struct core *core, const struct job *job,
                                  struct shape *shape)
{
    const struct queue *queue = shape->lane->queue;
    judge(core, shape);
    if (shape->reason != REASON_PRIORITY)
        return shape->reason;
    if (queue->head != job)
        return queue->head && turn_precedes(turn_in(shape_in(queue->head, queue), queue->head),
                                            turn_in(shape, job))
                   ? REASON_PRIORITY
                   : "Resources";
    const struct booking *booking = queue->booking;
    QosLimit limit;
    const char *shortage = booking && queue->quota
                               ? quota_shortage(queue->quota, queue->quota->free,
                                                holdings_totals(booking->holdings), &limit)
                               : NULL;
    return shortage ?: may_fit_in(core, shape, queue->reach) ? REASON_PRIORITY : "Resources";
}

static const char *reason_out_of_line(const struct core *core, const struct job *job)
{
    const struct submission *submission = job->submission;
    if (job->status->hold != HOLD__NONE)
        return job->status->hold == HOLD__BY_USER ? "JobHeldUser" : "JobHeldAdmin";
    if (submission->queue_count == 0)
        return submission_qos(core, submission) ? "PartitionConfig" : "InvalidQOS";
    if (job->status->image)
        return job_image_is_in_reach(core, job) ? "Checkpointed" : "CheckpointNodeDown";
    if (job->status->has_eligible_time)
        return submission_is_throttled(submission) ? "JobArrayTaskLimit"
               : job->shapes                       ? "PartitionDown"
                                                   : REASON_PRIORITY;
    DependencyMark verdict = dependencies_verdict(job);
    if (verdict == DEPENDENCY_MARK__NEVER)
        return "DependencyNeverSatisfied";
    return verdict == DEPENDENCY_MARK__UNMET || job->status->not_before > core->now ? "Dependency"
                                                                                    : "BeginTime";
}

/* A job that stands in line may be dormant. */
static void describe_wait(const struct core *core, const struct job *job, JobInfo *out)
{
    struct shape *shape = described_shape(job);
    if (shape) {
        const struct queue *queue = shape->lane->queue;
        bool is_parked = job->status && job->status->image;
        out->reason = (char *)(is_parked ? "Checkpointed" : reason_in_line(core, job, shape));
        MESSAGE_SET(out, priority, priority_shown(turn_in(shape, job).priority));
        if (queue->head == job && queue->booking && start_is_known(core, queue->booking->start))
            MESSAGE_SET(out, expected_start, MAX(queue->booking->start, core->now));
        return;
    }
    const JobStatus *status = job->status;
    const struct submission *submission = job->submission;
    out->reason = (char *)reason_out_of_line(core, job);
    int64_t merit = priority_merit(core, submission, submission->association->factor,
                                   status->has_eligible_time ? status->eligible_time : core->now);
    int64_t bonus =
        submission->queue_count ? priority_queue_bonus(core, submission, submission->queues[0]) : 0;
    MESSAGE_SET(out, priority, status->hold == HOLD__NONE ? priority_shown(merit + bonus) : 0);
    if (!status->has_eligible_time && job_earliest_start(job) > core->now &&
        status->hold == HOLD__NONE && dependencies_verdict(job) == DEPENDENCY_MARK__MET)
        MESSAGE_SET(out, expected_start, job_earliest_start(job));
}

bool core_describe_job(const struct core *core, uint32_t id, JobInfo *out)
{
    const struct job *job = job_find(core, id);
    if (!job)
        return false;
    *out = describe_request(core, job);
    if (job->status->state == JOB_STATE__PENDING)
        describe_wait(core, job, out);
    return true;
}

void core_pack_job(const struct core *core, const struct job_entry *entry, ProtobufCBuffer *out)
{
    const struct job *job = entry->job;
    JobInfo info = JOB_INFO__INIT;
    if (!job->packed || !job->packed->has_totals || !described_shape(job)) {
        core_describe_job(core, job->id, &info);
        job_info__pack_to_buffer(&info, out);
        return;
    }
    describe_wait(core, job, &info);
    JobWait wait = JOB_WAIT__INIT;
    wait.reason = info.reason;
    MESSAGE_SET(&wait, priority, info.priority);
    if (info.has_expected_start)
        MESSAGE_SET(&wait, expected_start, info.expected_start);
    out->append(out, job->packed->size, job->packed->data);
    job_wait__pack_to_buffer(&wait, out);
}

void core_describe_factors(const struct core *core, uint32_t id, GArray *factors)
{
    const struct job *job = g_tree_lookup(core->jobs, GUINT_TO_POINTER(id));
    for (unsigned i = 0; job && job->shapes && i < job->submission->queue_count; i++) {
        if (!job->shapes[i])
            continue;
        PriorityFactors one = priority_factors(core, job, job->shapes[i]);
        g_array_append_val(factors, one);
    }
}
