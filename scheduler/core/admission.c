/* Accepting a submission, or saying why it could never run. */
#include "scheduler/core/admission.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "common/message.h"
#include "common/text.h"
#include "common/units.h"
#include "partitions/policy.h"
#include "scheduler/core/dependency.h"
#include "scheduler/core/fair_share.h"
#include "scheduler/core/forecast.h"
#include "scheduler/core/gres_admission.h"
#include "scheduler/core/job.h"
#include "scheduler/core/misfit.h"
#include "scheduler/core/priority.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/submission.h"
#include "scheduler/core/thrift.h"
#include "scheduler/core/waiting.h"

/* Far above real use, and low enough that no product of them overflows. */
enum {
    MAX_REQUEST_BYTES = 256 << 10,
    MAX_CPUS_ON_NODE = 1 << 20,
};
#define MAX_FORESIGHT_MS (INT64_C(100) * 366 * 24 * 60 * 60 * 1000)
static const uint64_t max_memory_mib = UINT64_C(1) << 36;

int admission_check_bounds(const JobRequest *request, struct error *err)
{
    if (job_request__get_packed_size(request) > MAX_REQUEST_BYTES)
        return error_set(err, E2BIG, "the job's options are longer than the limit of %d KiB",
                         MAX_REQUEST_BYTES >> 10);
    if (request->tasks > MAX_JOB_COUNT || request->min_nodes > MAX_JOB_COUNT ||
        (uint64_t)request->min_nodes * request->tasks_per_node > MAX_JOB_COUNT)
        return error_set(err, ERANGE, "a job may have at most %d tasks", MAX_JOB_COUNT);
    if ((uint64_t)MAX(request->tasks_per_node, 1) * MAX(request->cpus_per_task, 1) >
            MAX_CPUS_ON_NODE ||
        request->min_cpus_per_node > MAX_CPUS_ON_NODE)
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
    if (demand->time_limit_s && demand->request->time_min_s > demand->time_limit_s)
        return error_set(err, EINVAL, "--time-min is longer than the job's time limit of %s",
                         format_duration_long(demand->time_limit_s).text);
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

static int check_quota(const struct core *core, const struct lane *lane,
                       const struct demand *demand, struct error *err)
{
    const struct node *quota = demand->queue->quota;
    if (!quota)
        return 0;
    struct room totals = thrift_totals(core, lane, demand);
    QosLimit limit;
    if (!quota_shortage(quota, quota->size, totals, &limit))
        return 0;
    return error_set(err, ERANGE,
                     "the job needs %s=%" PRIu64
                     ", and all jobs of QOS %s together may have %" PRIu64,
                     limit.resource, limit.needed, demand->queue->qos->name, limit.limit);
}

static int check_partition(struct core *core, const struct submission *submission,
                           const struct submitter *submitter, struct queue *queue,
                           struct error *err)
{
    struct demand demand = demand_of(submission, NULL, queue);
    if (partition_check_user(queue->partition, submitter->uid, submitter->user, submitter->groups,
                             err) < 0 ||
        check_limits(&demand, err) < 0)
        return -err->code;
    const struct lane *lane = lane_for(core, submission, &demand);
    if (check_fit(core, submission->filter, lane, &demand, err) < 0)
        return -err->code;
    return check_quota(core, lane, &demand, err);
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
static int choose_partitions(struct core *core, struct submission *submission,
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
        struct queue *queue = submission_queue_in(core, submission, names[i]);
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

int admission_check_wishes(const struct core *core, const struct submitter *submitter,
                           const JobRequest *request, struct error *err)
{
    if (request->nice < 0 && !submitter->is_admin)
        return error_set(err, EPERM, "only an admin may give a job a negative --nice");
    if (request->priority && !submitter->is_admin)
        return error_set(err, EPERM, "only an admin may fix a --priority; --nice lowers yours");
    if (request->reservation)
        return error_set(err, ENOENT, "--reservation: this cluster has no reservation \"%.80s\"",
                         request->reservation);
    if (request->licenses)
        return error_set(err, ENOENT, "--licenses: this cluster has no license \"%.80s\"",
                         request->licenses);
    if (request->begin_time < 0 || request->begin_time > core->now + MAX_FORESIGHT_MS ||
        request->deadline < 0 || request->deadline > core->now + MAX_FORESIGHT_MS)
        return error_set(err, ERANGE, "--begin and --deadline must lie within a hundred years");
    return dependencies_check(core, request, submitter, err);
}

static int check_room_in_queue(const struct core *core, struct error *err)
{
    if ((uint32_t)g_tree_nnodes(core->jobs) - core->ended.length >= core->site->max_job_count)
        return error_set(err, EAGAIN, "the queue is full: MaxJobCount is %u; try again later",
                         core->site->max_job_count);
    /* The tasks of arrays that are queued have yet to get theirs. */
    if (core->last_id >= MAX_JOB_ID - MAX_JOB_ID / 8)
        return error_set(err, EOVERFLOW, "this cluster has run out of job ids");
    return 0;
}

/* A job that may join the queue, and has yet to. */
struct applicant {
    struct core *core;
    struct submission *submission;
    const struct account *account;
    JobStatus status;
};

static void applicant_clear(struct applicant *applicant)
{
    if (applicant->submission)
        submission_free(applicant->core, applicant->submission);
    free(applicant->status.array_tasks);
}

static int draft_submission(struct applicant *applicant, const struct submitter *submitter,
                            const JobRequest *request, struct error *err)
{
    const struct site *site = applicant->core->site;
    const struct qos *qos = NULL;
    if (account_choose(site, request->account, submitter->uid, submitter->user, submitter->groups,
                       &applicant->account, err) < 0 ||
        qos_choose(site, request->qos, submitter->uid, submitter->user, submitter->groups, &qos,
                   err) < 0)
        return -err->code;
    Submission record = SUBMISSION__INIT;
    record.id = applicant->core->last_id + 1;
    record.request = (JobRequest *)request;
    record.uid = submitter->uid;
    record.gid = submitter->gid;
    record.user = (char *)submitter->user;
    record.group = (char *)submitter->group;
    record.time = applicant->core->now;
    record.account = applicant->account->parent ? applicant->account->name : NULL;
    record.qos = qos->index ? qos->name : NULL;
    applicant->submission = submission_new(message_copy(&record));
    return 0;
}

static int find_place(struct applicant *applicant, const struct submitter *submitter,
                      const JobRequest *request, struct error *err)
{
    struct core *core = applicant->core;
    JobStatus *status = &applicant->status;
    if (draft_submission(applicant, submitter, request, err) < 0 ||
        submission_resolve_nodes(core, applicant->submission, err) < 0 ||
        choose_partitions(core, applicant->submission, submitter, err) < 0)
        return -err->code;
    submission_resolve_queues(core, applicant->submission);
    status->id = applicant->submission->id;
    MESSAGE_SET(status, hold, request->hold ? HOLD__BY_USER : HOLD__NONE);
    MESSAGE_SET(
        status, time_limit_s,
        demand_of(applicant->submission, NULL, applicant->submission->queues[0]).time_limit_s);
    int64_t earliest = MAX(core->now, request->begin_time);
    if (job_last_chance(request, status) < earliest)
        return error_set(err, ERANGE,
                         "starting at %s, the job could not end by its deadline; move that, or "
                         "lower --time or --time-min",
                         format_instant(earliest).text);
    return 0;
}

static int admit(struct applicant *applicant, const struct submitter *submitter,
                 const JobRequest *request, struct error *err)
{
    struct core *core = applicant->core;
    if (admission_check_bounds(request, err) < 0 ||
        check_array(core->site, request, &applicant->status.array_tasks, err) < 0 ||
        admission_check_wishes(core, submitter, request, err) < 0 ||
        check_room_in_queue(core, err) < 0)
        return -err->code;
    return find_place(applicant, submitter, request, err);
}

struct submission *admission_draft(struct core *core, const struct submitter *submitter,
                                   const JobRequest *request, struct error *err)
{
    cleanup_with(applicant_clear) struct applicant applicant = { core, .status = JOB_STATUS__INIT };
    if (find_place(&applicant, submitter, request, err) < 0)
        return NULL;
    return take_pointer(&applicant.submission);
}

int core_submit(struct core *core, int64_t now, const struct submitter *submitter,
                const JobRequest *request, uint32_t *id, struct error *err)
{
    core->now = now;
    cleanup_with(applicant_clear) struct applicant applicant = { core, .status = JOB_STATUS__INIT };
    if (admit(&applicant, submitter, request, err) < 0)
        return -err->code;
    struct submission *submission = take_pointer(&applicant.submission);
    *id = ++core->last_id;
    submission_join(core, submission);
    dependencies_watch(core, submission);
    JobStatus *status = g_memdup2(&applicant.status, sizeof applicant.status);
    applicant.status.array_tasks = NULL;
    job_commit(core, job_new(core, submission, status));
    dependencies_catch_up(core, submission, submitter);
    return 0;
}

JobInfo *core_try(struct core *core, int64_t now, const struct submitter *submitter,
                  const JobRequest *request, struct error *err)
{
    core->now = now;
    cleanup_with(applicant_clear) struct applicant applicant = { core, .status = JOB_STATUS__INIT };
    if (admit(&applicant, submitter, request, err) < 0)
        return NULL;
    struct job job = {
        .submission = applicant.submission,
        .status = &applicant.status,
        .id = applicant.status.id,
        .place = (uint64_t)applicant.status.id << 32,
        .merit = priority_merit(core, applicant.submission,
                                fair_share_factor(core, applicant.account, submitter->user), now),
    };
    return forecast_newcomer(core, &job);
}
