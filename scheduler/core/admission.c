/* Accepting a submission, or saying why it could never run. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "common/message.h"
#include "common/text.h"
#include "common/units.h"
#include "partitions/policy.h"
#include "scheduler/core/dispatch.h"
#include "scheduler/core/gres_admission.h"
#include "scheduler/core/job.h"
#include "scheduler/core/placement.h"
#include "scheduler/core/submission.h"

/* Far above real use, and low enough that no product of them overflows. */
enum {
    MAX_REQUEST_BYTES = 256 << 10,
    MAX_CPUS_ON_NODE = 1 << 20,
};
static const uint64_t max_memory_mib = UINT64_C(1) << 36;

static int check_bounds(const JobRequest *request, struct error *err)
{
    if (job_request__get_packed_size(request) > MAX_REQUEST_BYTES)
        return error_set(err, E2BIG, "the job's options are longer than the limit of %d KiB",
                         MAX_REQUEST_BYTES >> 10);
    if (request->tasks > MAX_JOB_COUNT || request->min_nodes > MAX_JOB_COUNT ||
        (uint64_t)request->min_nodes * request->tasks_per_node > MAX_JOB_COUNT)
        return error_set(err, ERANGE, "a job may have at most %d tasks", MAX_JOB_COUNT);
    if ((uint64_t)MAX(request->tasks_per_node, 1) * MAX(request->cpus_per_task, 1) >
        MAX_CPUS_ON_NODE)
        return error_set(err, ERANGE, "no node has more than %d CPUs", MAX_CPUS_ON_NODE);
    if ((uint64_t)request->tasks * request->cpus_per_task > MAX_JOB_COUNT)
        return error_set(err, ERANGE, "a job may have at most %d CPUs", MAX_JOB_COUNT);
    if (request->memory_per_node_mib > max_memory_mib ||
        request->memory_per_cpu_mib > max_memory_mib ||
        request->memory_per_gpu_mib > max_memory_mib)
        return error_set(err, ERANGE, "no node has more than %s of memory",
                         format_size(max_memory_mib).text);
    if (request->work_dir[0] != '/')
        return error_set(err, EINVAL, "the working folder must be an absolute path");
    if (request->warning && (request->warning->signal == 0 || request->warning->signal >= NSIG))
        return error_set(err, EINVAL, "there is no signal %u", request->warning->signal);
    return gres_check_request(request, err);
}

/* Returns the tasks in their usual spelling, or leaves *out alone if the job is no array. */
static int check_array(const struct site *site, const JobRequest *request, char **out,
                       struct error *err)
{
    if (!request->array_tasks)
        return 0;
    cleanup_with(task_set_clear) struct task_set tasks = { 0 };
    if (task_set_parse(request->array_tasks, &tasks, err) < 0)
        return error_prefix(err, "--array");
    if (tasks.count == 0 || tasks.runs[tasks.count - 1].last >= site->max_array_size)
        return error_set(err, ERANGE, "--array: indexes must lie below MaxArraySize, which is %u",
                         site->max_array_size);
    *out = task_set_format(&tasks);
    return 0;
}

static int check_limits(const struct demand *demand, struct error *err)
{
    const struct partition *partition = demand->partition;
    if (partition->max_time_s &&
        (!demand->time_limit_s || demand->time_limit_s > partition->max_time_s))
        return error_set(err, ERANGE, "partition %s allows at most %s of run time; lower --time",
                         partition->name, format_duration_long(partition->max_time_s).text);
    uint32_t nodes = demand_least_nodes(demand);
    if (partition->max_nodes && nodes > partition->max_nodes)
        return error_set(err, ERANGE, "the job needs %u nodes, and partition %s allows at most %u",
                         nodes, partition->name, partition->max_nodes);
    if (nodes > demand->max_nodes && demand->max_nodes < (demand->request->max_nodes ?: nodes))
        return error_set(err, EINVAL,
                         "%u tasks at %u a node need %u nodes, but the GPUs that the job asks for "
                         "can be spread over only %u; use --gpus-per-node",
                         demand->units, demand->units_per_node, nodes, demand->max_nodes);
    if (nodes > demand->max_nodes)
        return error_set(
            err, EINVAL,
            "%u tasks at %u a node need %u nodes, but --nodes allows %u; change one of them",
            demand->units, demand->units_per_node, nodes, demand->max_nodes);
    return 0;
}

/* For a demand of which no single part is too large for the largest of the offers. */
static int explain_layout(const struct demand *demand, const GArray *offers, struct error *err)
{
    const char *partition = demand->partition->name;
    bool has_gres = demand->wants.count > 0;
    const char *units = demand->deals_gres ? "GPUs" : "tasks";
    uint64_t capacity = 0;
    uint32_t usable = 0;
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        uint32_t held = demand_capacity(demand, offer->node, offer->room);
        if (!held && demand_requires(demand, offer->node))
            return error_set(err, ENOSPC,
                             "node %s, which --nodelist names, has too few CPUs%s or too little "
                             "memory for the job",
                             offer->node->config->name, has_gres ? " or GRES," : "");
        capacity += held;
        usable += held > 0;
    }
    if (usable < demand_least_nodes(demand))
        return error_set(err, ENOSPC,
                         "the job needs %u node(s), and %u of those that it may use in partition "
                         "%s have %s and the memory",
                         demand_least_nodes(demand), usable, partition,
                         has_gres ? "the GRES, the CPUs" : "both the CPUs");
    if (capacity < demand->units)
        return error_set(err, ENOSPC,
                         "the job has %u %s, and the nodes that it may use in partition %s have "
                         "the %sCPUs and memory for %" PRIu64,
                         demand->units, units, partition, has_gres ? "GRES, " : "", capacity);
    return error_set(err, ENOSPC,
                     "the job's %u %s do not fit on the %u node(s) that it may have in "
                     "partition %s",
                     demand->units, units, demand->max_nodes, partition);
}

/* For a demand that does not fit in the offers, which are whole nodes. */
static int explain_misfit(const struct demand *demand, const GArray *offers, struct error *err)
{
    const struct partition *partition = demand->partition;
    if (offers->len == 0)
        return error_set(
            err, ENOSPC,
            "no node of partition %s is left by --nodelist, --exclude and --constraint",
            partition->name);
    struct room largest = { 0 };
    const struct node *widest = g_array_index(offers, struct offer, 0).node;
    int required = 0;
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        if (offer->room.cpus > largest.cpus)
            widest = offer->node;
        largest.cpus = MAX(largest.cpus, offer->room.cpus);
        largest.memory_mib = MAX(largest.memory_mib, offer->room.memory_mib);
        required += demand_requires(demand, offer->node);
    }
    if (demand->required && required < hwloc_bitmap_weight(demand->required))
        return error_set(err, ENOSPC,
                         "--nodelist names a node that is outside partition %s, or that --exclude "
                         "or --constraint rules out",
                         partition->name);
    if (demand_least_nodes(demand) > offers->len)
        return error_set(err, ENOSPC,
                         "the job needs %u nodes, and partition %s has %u that it may use",
                         demand_least_nodes(demand), partition->name, offers->len);

    if (gres_explain_misfit(demand, offers, err) < 0)
        return -err->code;

    bool spreads_freely = demand->units && demand->max_nodes > offers->len;
    uint32_t units = spreads_freely ? 1 : demand_even_units(demand, demand->max_nodes);
    struct room need = demand_room(demand, widest, units);
    uint64_t memory_limit = partition->max_memory_per_node_mib;
    if (memory_limit && need.memory_mib > (int64_t)memory_limit)
        return error_set(err, ENOSPC,
                         "the job needs %s of memory on a node, and partition %s allows %s",
                         format_size((uint64_t)need.memory_mib).text, partition->name,
                         format_size(memory_limit).text);
    if (need.memory_mib > largest.memory_mib)
        return error_set(err, ENOSPC,
                         "the job needs %s of memory on one node, and the most that it can have in "
                         "partition %s is %s; lower %s",
                         format_size((uint64_t)need.memory_mib).text, partition->name,
                         format_size((uint64_t)largest.memory_mib).text,
                         demand->memory_rule == MEMORY_PER_GPU ? "--mem-per-gpu"
                                                               : "--mem or --mem-per-cpu");
    if (need.cpus <= largest.cpus)
        return explain_layout(demand, offers, err);
    int64_t per_cpu_limit = (int64_t)partition->max_memory_per_cpu_mib;
    bool for_memory = per_cpu_limit && need.memory_mib > largest.cpus * per_cpu_limit;
    const char *why = for_memory ? " (its memory counts, by MaxMemPerCPU)"
                      : demand->request->one_thread_per_core && widest->config->cpus_per_core > 1
                          ? " (each that it asks for is a whole core)"
                          : "";
    bool could_spread = demand->units && units > 1 && demand->max_nodes < offers->len &&
                        demand->max_nodes != partition->max_nodes;
    return error_set(err, ENOSPC,
                     "the job needs %" PRId64 " CPUs on one node%s, and the most that it can have "
                     "in partition %s is %" PRId64 "; ask for less%s",
                     need.cpus, why, partition->name, largest.cpus,
                     could_spread ? ", or for more nodes" : "");
}

static int check_partition(const struct core *core, const struct submission *submission,
                           const struct submitter *submitter, const struct queue *queue,
                           struct error *err)
{
    struct demand demand = demand_of(submission, NULL, queue->partition);
    if (partition_check_user(queue->partition, submitter->uid, submitter->user, submitter->groups,
                             err) < 0 ||
        check_limits(&demand, err) < 0)
        return -err->code;
    g_autoptr(GArray) offers = offers_for(core, submission, &demand, queue->nodes);
    for (unsigned i = 0; i < offers->len; i++) {
        struct offer *offer = &g_array_index(offers, struct offer, i);
        offer->room = node_size(offer->node);
    }
    return can_place(&demand, offers) ? 0 : explain_misfit(&demand, offers, err);
}

static int refuse_partition_name(const struct site *site, const char *name, struct error *err)
{
    struct spelling spelling = { .typed = name };
    for (unsigned i = 0; i < site->partition_count; i++)
        spelling_offer(&spelling, site->partitions[i].name);
    if (spelling.nearest)
        return error_set(err, ENOENT, "there is no partition \"%s\"; did you mean \"%s\"?", name,
                         spelling.nearest);
    return error_set(err, ENOENT, "there is no partition \"%s\"; sinfo lists them", name);
}

/* Fills in record->partitions. If none admits the job, the first one's refusal is the error. */
static int choose_partitions(const struct core *core, struct submission *submission,
                             const struct submitter *submitter, struct error *err)
{
    Submission *record = submission->record;
    size_t count = record->request->n_partitions;
    char *const *names = record->request->partitions;
    if (count == 0 && !core->site->default_partition)
        return error_set(err, ENOENT, "this cluster has no default partition; name one with -p");
    if (count == 0) {
        count = 1;
        names = &core->site->default_partition->name;
    }
    record->partitions = xcalloc(count, sizeof(char *));
    autofree bool *seen = xcalloc(core->site->partition_count, sizeof *seen);
    for (size_t i = 0; i < count; i++) {
        const struct queue *queue = queue_named(core, names[i]);
        if (!queue)
            return refuse_partition_name(core->site, names[i], err);
        struct error later;
        if (!seen[queue->partition->index] &&
            check_partition(core, submission, submitter, queue, i == 0 ? err : &later) == 0)
            record->partitions[record->n_partitions++] = xstrdup(names[i]);
        seen[queue->partition->index] = true;
    }
    return record->n_partitions ? 0 : -err->code;
}

static struct submission *draft_submission(uint32_t id, int64_t now,
                                           const struct submitter *submitter,
                                           const JobRequest *request)
{
    Submission record = SUBMISSION__INIT;
    record.id = id;
    record.request = (JobRequest *)request;
    record.uid = submitter->uid;
    record.gid = submitter->gid;
    record.user = (char *)submitter->user;
    record.group = (char *)submitter->group;
    record.time = now;
    return submission_new(message_copy(&record));
}

int core_submit(struct core *core, int64_t now, const struct submitter *submitter,
                const JobRequest *request, uint32_t *id, struct error *err)
{
    autofree char *array_tasks = NULL;
    if (check_bounds(request, err) < 0 || check_array(core->site, request, &array_tasks, err) < 0)
        return -err->code;
    if ((uint32_t)g_tree_nnodes(core->jobs) - core->ended.length >= core->site->max_job_count)
        return error_set(err, EAGAIN, "the queue is full: MaxJobCount is %u; try again later",
                         core->site->max_job_count);

    struct submission *submission = draft_submission(core->last_id + 1, now, submitter, request);
    if (submission_resolve_nodes(core, submission, err) < 0 ||
        choose_partitions(core, submission, submitter, err) < 0) {
        submission_free(submission);
        return -err->code;
    }
    *id = ++core->last_id;
    submission_resolve_queues(core, submission);
    g_hash_table_insert(core->submissions, GUINT_TO_POINTER(*id), submission);

    JobStatus status = JOB_STATUS__INIT;
    status.id = *id;
    status.array_tasks = array_tasks;
    MESSAGE_SET(&status, hold, request->hold ? HOLD__BY_USER : HOLD__NONE);
    MESSAGE_SET(&status, time_limit_s,
                demand_of(submission, NULL, submission->queues[0]->partition).time_limit_s);
    job_commit(core, job_new(core, submission, message_copy(&status)));
    dispatch(core, now);
    return 0;
}
