#include "cli/job_row.h"

#include <string.h>
#include <sys/wait.h>

#include "cli/job_waiting.h"
#include "common/job_state.h"

const struct shown_state shown_states[] = {
    [JOB_STATE__PENDING] = { "PENDING", "PD" },
    [JOB_STATE__RUNNING] = { "RUNNING", "R" },
    [JOB_STATE__DISPLACED] = { "REQUEUED", "RQ" }, /* Only a name that filters accept. */
    [JOB_STATE__FROZEN] = { "SUSPENDED", "S" },
    [JOB_STATE__COMPLETING] = { "COMPLETING", "CG" },
    [JOB_STATE__COMPLETED] = { "COMPLETED", "CD" },
    [JOB_STATE__FAILED] = { "FAILED", "F" },
    [JOB_STATE__CANCELLED] = { "CANCELLED", "CA" },
    [JOB_STATE__TIMEOUT] = { "TIMEOUT", "TO" },
    [JOB_STATE__OUT_OF_MEMORY] = { "OUT_OF_MEMORY", "OOM" },
    [JOB_STATE__PREEMPTED] = { "PREEMPTED", "PR" },
    [JOB_STATE__NODE_FAIL] = { "NODE_FAIL", "NF" },
    [JOB_STATE__DEADLINE] = { "DEADLINE", "DL" },
    { "BOOT_FAIL", "BF" },
    { "CONFIGURING", "CF" },
    { "REQUEUE_FED", "RF" },
    { "REQUEUE_HOLD", "RH" },
    { "RESIZING", "RS" },
    { "RESV_DEL_HOLD", "RD" },
    { "REVOKED", "RV" },
    { "SIGNALING", "SI" },
    { "SPECIAL_EXIT", "SE" },
    { "STAGE_OUT", "SO" },
    { "STOPPED", "ST" },
    { 0 },
};

struct job_row job_row_of(const JobInfo *job, int64_t now)
{
    const JobStatus *status = job->status;
    return (struct job_row){ .job = job,
                             .now = now,
                             .tasks = status->has_array_task ? NULL : status->array_tasks,
                             .task = status->array_task,
                             .is_task = status->has_array_task };
}

static int compare_numbers(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

int job_row_compare(const void *a, const void *b)
{
    const struct job_row *left = a;
    const struct job_row *right = b;
    int result = compare_numbers(left->job->submission->id, right->job->submission->id);
    if (result == 0)
        result = compare_numbers(left->is_task ? left->task : UINT32_MAX,
                                 right->is_task ? right->task : UINT32_MAX);
    return result ?: compare_numbers(left->job->status->id, right->job->status->id);
}

const struct shown_state *job_account_state(const JobInfo *job)
{
    unsigned state = job->status->state;
    if (state == JOB_STATE__DISPLACED)
        return &shown_states[JOB_STATE__RUNNING];
    if (state == JOB_STATE__FROZEN)
        return &shown_states[JOB_STATE__PENDING];
    return &shown_states[state <= JOB_STATE__DEADLINE ? state : JOB_STATE__FAILED];
}

const struct shown_state *job_queue_state(const JobInfo *job)
{
    bool is_suspended = job_is_parked(job->status) || job->status->state == JOB_STATE__FROZEN;
    return is_suspended ? &shown_states[JOB_STATE__FROZEN] : job_account_state(job);
}

const char *job_reason(const JobInfo *job)
{
    const JobStatus *status = job->status;
    switch (status->state) {
    case JOB_STATE__PENDING:
        if (job_is_parked(status) && status->hold == HOLD__NONE &&
            strcmp(job->reason ?: "", "CheckpointNodeDown") != 0)
            return "Checkpointed";
        return job->reason && *job->reason ? job->reason : "None";
    case JOB_STATE__FROZEN:
        return status->is_suspended ? "None" : "Frozen";
    case JOB_STATE__FAILED:
        if (WIFSIGNALED(status->wait_status))
            return "RaisedSignal";
        return status->wait_status ? "NonZeroExitCode" : "JobLaunchFailure";
    case JOB_STATE__TIMEOUT:
        return "TimeLimit";
    case JOB_STATE__OUT_OF_MEMORY:
        return "OutOfMemory";
    case JOB_STATE__NODE_FAIL:
        return "NodeDown";
    case JOB_STATE__DEADLINE:
        return "DeadLine";
    case JOB_STATE__CANCELLED:
        return job_died_with_dependency(job) ? "DependencyNeverSatisfied" : "None";
    default:
        return "None";
    }
}

bool job_is_placed(const JobInfo *job)
{
    return job->status->state != JOB_STATE__PENDING && job->status->n_shares > 0;
}

bool job_has_attempt(const JobInfo *job)
{
    return job_state_has_attempt(job->status->state);
}

struct job_totals job_totals(const JobInfo *job)
{
    /* A pending job may come with the shares of its last attempt, and then without totals. */
    if (!job_is_placed(job) && job->has_nodes)
        return (struct job_totals){ job->nodes, job->tasks, job->cpus, job->memory_mib };
    struct job_totals totals = { .nodes = job->status->n_shares };
    for (size_t i = 0; i < job->status->n_shares; i++) {
        totals.tasks += job->status->shares[i]->tasks;
        totals.cpus += job->status->shares[i]->cpus;
        totals.memory_mib += job->status->shares[i]->memory_mib;
    }
    return totals;
}

uint64_t job_min_cpus(const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    uint64_t tasks = request->tasks_per_node ?: 1;
    uint64_t cpus = tasks * (request->cpus_per_task ?: 1);
    return cpus > request->min_cpus_per_node ? cpus : request->min_cpus_per_node;
}

uint64_t job_min_memory_mib(const JobInfo *job)
{
    if (job->has_memory_per_cpu_mib)
        return job->memory_per_cpu_mib;
    if (job->submission->request->has_memory_per_node_mib)
        return job->submission->request->memory_per_node_mib;
    struct job_totals totals = job_totals(job);
    return totals.memory_mib / (totals.nodes ?: 1);
}

int job_worst_step_status(const JobInfo *job)
{
    int worst = 0;
    for (size_t i = 0; i < job->n_steps; i++)
        worst = job->steps[i]->wait_status > worst ? job->steps[i]->wait_status : worst;
    return worst;
}

static bool will_start_from_the_top(const JobStatus *status)
{
    return status->state == JOB_STATE__PENDING && !job_is_parked(status);
}

int64_t job_start_ms(const JobInfo *job)
{
    return will_start_from_the_top(job->status) ? 0 : job->status->start_time;
}

int64_t job_queue_start_ms(const struct job_row *row)
{
    return job_start_ms(row->job) ?: job_expected_start_ms(row->job, row->now);
}

int64_t job_end_ms(const struct job_row *row)
{
    const JobStatus *status = row->job->status;
    if (job_state_is_final(status->state))
        return status->end_time;
    if (status->time_limit_s == 0)
        return 0;
    if (status->state == JOB_STATE__PENDING) {
        int64_t start = job_expected_start_ms(row->job, row->now);
        return start ? start + (int64_t)job_seconds_left(row) * 1000 : 0;
    }
    return status->attempt_start + (int64_t)status->time_limit_s * 1000 -
           (status->run_ms - status->limit_base_ms);
}

uint64_t job_seconds_used(const struct job_row *row)
{
    const JobStatus *status = row->job->status;
    return will_start_from_the_top(status) ? 0 : (uint64_t)job_elapsed_ms(status, row->now) / 1000;
}

static int64_t end_or_now(const struct job_row *row)
{
    return job_state_is_final(row->job->status->state) ? row->job->status->end_time : row->now;
}

static uint64_t seconds_between(int64_t from, int64_t to)
{
    return from && to > from ? (uint64_t)(to - from) / 1000 : 0;
}

uint64_t job_seconds_parked(const struct job_row *row)
{
    const JobStatus *status = row->job->status;
    if (!status->preempt_time && !status->checkpoints)
        return 0;
    return seconds_between(job_start_ms(row->job),
                           end_or_now(row) - job_elapsed_ms(status, row->now));
}

uint64_t job_seconds_in_line(const struct job_row *row)
{
    return seconds_between(row->job->status->eligible_time,
                           job_start_ms(row->job) ?: end_or_now(row));
}

uint64_t job_seconds_left(const struct job_row *row)
{
    const JobStatus *status = row->job->status;
    int64_t used_ms = job_elapsed_ms(status, row->now) - status->limit_base_ms;
    uint64_t used = will_start_from_the_top(status) || used_ms < 0 ? 0 : (uint64_t)used_ms / 1000;
    return used < status->time_limit_s ? status->time_limit_s - used : 0;
}
