#include <string.h>

#include "cli/job_waiting.h"
#include "cli/slurm/fields.h"
#include "cli/slurm/job_text.h"
#include "cli/slurm/size_text.h"
#include "common/job_state.h"

static const char *state_code(const void *row, struct cell *cell)
{
    return job_queue_state(job_of(row))->code;
}

/* The scheduler's reasons are single words, far shorter than a cell. */
static const char *in_parentheses(struct cell *cell, const char *word)
{
    cell->brief[0] = '(';
    memcpy(mempcpy(cell->brief + 1, word, strnlen(word, sizeof cell->brief - 3)), ")", 2);
    return cell->brief;
}

static const char *nodes_or_reason(const void *row, struct cell *cell)
{
    switch (status_of(row)->state) {
    case JOB_STATE__PENDING:
    case JOB_STATE__FAILED:
    case JOB_STATE__TIMEOUT:
    case JOB_STATE__OUT_OF_MEMORY:
    case JOB_STATE__DEADLINE:
        return in_parentheses(cell, job_reason(job_of(row)));
    default:
        return job_text_node_list(row, cell);
    }
}

static const char *array_task(const void *row, struct cell *cell)
{
    return job_text_array_task(row, cell) ?: "N/A";
}

static const char *batch_host(const void *row, struct cell *cell)
{
    return job_text_batch_host(row, cell) ?: "n/a";
}

static const char *resources(const void *row, struct cell *cell)
{
    return job_text_allocated(row, cell) ?: job_text_resources(row, cell);
}

static const char *tres_per_node(const void *row, struct cell *cell)
{
    return job_text_tres_per_node(row, cell) ?: "N/A";
}

static const char *tres_per_job(const void *row, struct cell *cell)
{
    return job_text_tres_per_job(row, cell) ?: "N/A";
}

static const char *tres_per_task(const void *row, struct cell *cell)
{
    return job_text_tres_per_task(row, cell) ?: "N/A";
}

static const char *cpus_per_tres(const void *row, struct cell *cell)
{
    return job_text_cpus_per_tres(row, cell) ?: "N/A";
}

static const char *memory_per_tres(const void *row, struct cell *cell)
{
    return job_text_memory_per_tres(row, cell) ?: "N/A";
}

static const char *required_nodes(const void *row, struct cell *cell)
{
    return request_of(row)->required_nodes ?: "";
}

static const char *excluded_nodes(const void *row, struct cell *cell)
{
    return request_of(row)->excluded_nodes ?: "";
}

static int64_t rank_memory(const void *row)
{
    struct job_totals totals = job_totals(job_of(row));
    return (int64_t)(job_of(row)->memory_per_cpu_mib ?: totals.memory_mib / (totals.nodes ?: 1));
}

static int64_t rank_id(const void *row)
{
    const struct job_row *job_row = row;
    uint32_t task = job_row->is_task ? job_row->task : INT32_MAX;
    return (int64_t)job_of(row)->submission->id << 31 | task;
}

static int64_t seconds_used(const void *row)
{
    return (int64_t)job_seconds_used(row);
}

static int64_t seconds_allowed(const void *row)
{
    return status_of(row)->time_limit_s ?: INT64_MAX;
}

static int64_t seconds_left(const void *row)
{
    return status_of(row)->time_limit_s ? (int64_t)job_seconds_left(row) : INT64_MAX;
}

static const char *duration(struct cell *cell, int64_t seconds)
{
    return seconds == INT64_MAX ? "UNLIMITED"
                                : cell_units(cell, format_duration_short((uint64_t)seconds));
}

static const char *time_used(const void *row, struct cell *cell)
{
    return duration(cell, seconds_used(row));
}

static const char *time_limit(const void *row, struct cell *cell)
{
    return duration(cell, seconds_allowed(row));
}

static const char *time_left(const void *row, struct cell *cell)
{
    return duration(cell, seconds_left(row));
}

static const char *start_time(const void *row, struct cell *cell)
{
    return cell_instant(cell, job_queue_start_ms(row), "N/A");
}

static int64_t rank_start(const void *row)
{
    return job_queue_start_ms(row) / 1000 ?: INT64_MAX;
}

static const char *eligible_time(const void *row, struct cell *cell)
{
    return cell_instant(cell, job_eligible_ms(job_of(row), ((const struct job_row *)row)->now),
                        "N/A");
}

static const char *deadline(const void *row, struct cell *cell)
{
    return cell_instant(cell, request_of(row)->deadline, "N/A");
}

static const char *normalized_priority(const void *row, struct cell *cell)
{
    return cell_normalized_priority(cell, job_of(row)->priority);
}

static int64_t rank_priority(const void *row)
{
    return job_of(row)->priority;
}

static struct unit_text count_or_any(uint32_t count)
{
    struct unit_text shown = { "*" };
    if (count)
        snprintf(shown.text, sizeof shown.text, "%u", count);
    return shown;
}

static const char *min_sockets(const void *row, struct cell *cell)
{
    return cell_units(cell, count_or_any(request_of(row)->min_sockets));
}

static const char *min_cores(const void *row, struct cell *cell)
{
    return cell_units(cell, count_or_any(request_of(row)->min_cores_per_socket));
}

static const char *min_threads(const void *row, struct cell *cell)
{
    return cell_units(cell, count_or_any(request_of(row)->min_threads_per_core));
}

static const char *min_shape(const void *row, struct cell *cell)
{
    const JobRequest *request = request_of(row);
    return cell_format(cell, "%s:%s:%s", count_or_any(request->min_sockets).text,
                       count_or_any(request->min_cores_per_socket).text,
                       count_or_any(request->min_threads_per_core).text);
}

static const char *min_tmp_disk(const void *row, struct cell *cell)
{
    uint64_t mib = request_of(row)->min_tmp_disk_mib;
    return mib ? cell_units(cell, size_text_of_request(mib)) : "0";
}

static int64_t rank_nice(const void *row)
{
    return request_of(row)->nice;
}

static const char *end_time(const void *row, struct cell *cell)
{
    bool is_unknown = status_of(row)->state == JOB_STATE__PENDING &&
                      !job_expected_start_ms(job_of(row), ((const struct job_row *)row)->now);
    return cell_instant(cell, job_end_ms(row), is_unknown ? "N/A" : "NONE");
}

static const char *preempt_time(const void *row, struct cell *cell)
{
    return cell_instant(cell, status_of(row)->preempt_time, "N/A");
}

static int64_t rank_end(const void *row)
{
    return job_end_ms(row) / 1000 ?: INT64_MAX;
}

static int64_t rank_submission(const void *row)
{
    return job_of(row)->submission->time / 1000;
}

static const char *accrue_time(const void *row, struct cell *cell)
{
    return cell_instant(cell, status_of(row)->eligible_time, "N/A");
}

static const char *pending_time(const void *row, struct cell *cell)
{
    const JobStatus *status = status_of(row);
    int64_t until =
        job_state_is_final(status->state) ? status->end_time : ((const struct job_row *)row)->now;
    int64_t ms = (job_start_ms(job_of(row)) ?: until) - job_of(row)->submission->time;
    return cell_number(cell, ms > 0 ? (uint64_t)ms / 1000 : 0);
}

static const char *least_time(const void *row, struct cell *cell)
{
    return duration(cell, request_of(row)->time_min_s);
}

static const char *batch_flag(const void *row, struct cell *cell)
{
    return request_of(row)->interactive ? "0" : "1";
}

static const char *most_nodes(const void *row, struct cell *cell)
{
    return request_of(row)->max_nodes ? cell_number(cell, request_of(row)->max_nodes)
                                      : job_text_nodes(row, cell);
}

static const char *tasks_per_node(const void *row, struct cell *cell)
{
    return cell_number(cell, request_of(row)->tasks_per_node);
}

const struct field squeue_fields[] = {
    { "Account", 'a', "ACCOUNT", .text = job_text_account },
    { "AccrueTime", 0, "ACCRUE_TIME", .text = accrue_time },
    { "AllocNodes", 0, "ALLOC_NODES", .text = job_text_submit_host },
    { "ArrayJobID", 'F', "ARRAY_JOB_ID", .text = job_text_array_id },
    { "ArrayTaskID", 'K', "ARRAY_TASK_ID", .text = array_task },
    { "BatchFlag", 0, "BATCH_FLAG", .text = batch_flag },
    { "BatchHost", 'B', "EXEC_HOST", .text = batch_host },
    { "Checkpoints", 0, "CHECKPOINTS", .text = job_text_checkpoints },
    { "Cluster", 0, "CLUSTER", .text = job_text_cluster },
    { "Command", 'o', "COMMAND", .text = job_text_command },
    { "Comment", 'k', "COMMENT", .text = job_text_comment },
    { "Cores", 'I', "CORES_PER_SOCKET", .text = min_cores },
    { "CPUsPerTask", 0, "CPUS_PER_TASK", .text = job_text_cpus_per_task },
    { "cpus-per-task", 0, "CPUS_PER_TASK", .text = job_text_cpus_per_task },
    { "cpus-per-tres", 0, "CPUS_PER_TRES", .text = cpus_per_tres },
    { "Deadline", 0, "DEADLINE", .text = deadline },
    { "Dependency", 'E', "DEPENDENCY", .text = job_text_dependency },
    { "EligibleTime", 0, "ELIGIBLE_TIME", .text = eligible_time },
    { "EndTime", 'e', "END_TIME", .text = end_time, .rank = rank_end, .traits = SHOWS_ESTIMATE },
    { "ExcNodes", 'x', "EXC_NODES", .text = excluded_nodes },
    { "exit_code", 0, "EXIT_CODE", .text = job_text_exit_code },
    { "Feature", 'f', "FEATURES", .text = job_text_features },
    { "Gres", 0, "TRES_PER_NODE", .text = tres_per_node },
    { "GroupID", 'G', "GROUP", .text = job_text_gid },
    { "GroupName", 'g', "GROUP", .text = job_text_group },
    { "JobArrayID", 'i', "JOBID", .text = job_text_id, .rank = rank_id },
    { "JobID", 'A', "JOBID", .text = job_text_raw_id },
    { "MaxCPUs", 0, "MAX_CPUS", .text = job_text_cpus },
    { "MaxNodes", 0, "MAX_NODES", .text = most_nodes },
    { "mem-per-tres", 0, "MEM_PER_TRES", .text = memory_per_tres },
    { "MinCpus", 'c', "MIN_CPUS", .text = job_text_min_cpus },
    { "MinMemory", 'm', "MIN_MEMORY", .text = job_text_min_memory, .rank = rank_memory },
    { "MinTime", 0, "TIME_MIN", .text = least_time },
    { "MinTmpDisk", 'd', "MIN_TMP_DISK", .text = min_tmp_disk },
    { "Name", 'j', "NAME", .text = job_text_name },
    { "Nice", 'y', "NICE", .text = job_text_nice, .rank = rank_nice },
    { "NodeList", 'N', "NODELIST", .text = job_text_node_list },
    { "NTPerNode", 0, "NTASKS_PER_NODE", .text = tasks_per_node },
    { "NumCPUs", 'C', "CPUS", .text = job_text_cpus },
    { "NumNodes", 'D', "NODES", .text = job_text_nodes },
    { "NumTasks", 0, "TASKS", .text = job_text_tasks },
    { "OverSubscribe", 'h', "OVER_SUBSCRIBE", .text = job_text_oversubscribe },
    { "Partition", 'P', "PARTITION", .text = job_text_partition },
    { "PendingTime", 0, "PENDING_TIME", .text = pending_time },
    { "PreemptTime", 0, "PREEMPT_TIME", .text = preempt_time },
    { "Priority", 'p', "PRIORITY", .text = normalized_priority, .rank = rank_priority },
    { "PriorityLong", 'Q', "PRIORITY", .text = job_text_priority, .rank = rank_priority },
    { "QOS", 'q', "QOS", .text = job_text_qos },
    { "Reason", 'r', "REASON", .text = job_text_reason },
    { "ReasonList", 'R', "NODELIST(REASON)", .text = nodes_or_reason },
    { "ReqNodes", 'n', "REQ_NODES", .text = required_nodes },
    { "Requeue", 0, "REQUEUE", .text = job_text_requeue },
    { "RestartCnt", 0, "RESTART_COUNT", .text = job_text_restarts },
    { "SchedNodes", 'Y', "SCHEDNODES", .text = job_text_expected_nodes, .traits = SHOWS_ESTIMATE },
    { "SCT", 'z', "S:C:T", .text = min_shape },
    { "Sockets", 'H', "SOCKETS_PER_NODE", .text = min_sockets },
    { "StartTime", 'S', "START_TIME", .text = start_time, .rank = rank_start,
      .traits = SHOWS_ESTIMATE },
    { "State", 'T', "STATE", .text = job_text_state },
    { "StateCompact", 't', "ST", .text = state_code },
    { "StdErr", 0, "STDERR", .text = job_text_stderr },
    { "StdIn", 0, "STDIN", .text = job_text_stdin },
    { "StdOut", 0, "STDOUT", .text = job_text_stdout },
    { "SubmitTime", 'V', "SUBMIT_TIME", .text = job_text_submit_time, .rank = rank_submission },
    { "Threads", 'J', "THREADS_PER_CORE", .text = min_threads },
    { "TimeLeft", 'L', "TIME_LEFT", .text = time_left, .rank = seconds_left, .overflows = true },
    { "TimeLimit", 'l', "TIME_LIMIT", .text = time_limit, .rank = seconds_allowed,
      .overflows = true },
    { "TimeUsed", 'M', "TIME", .text = time_used, .rank = seconds_used, .overflows = true },
    { "tres-alloc", 0, "TRES_ALLOC", .text = resources },
    { "tres-per-job", 0, "TRES_PER_JOB", .text = tres_per_job },
    { "tres-per-node", 'b', "TRES_PER_NODE", .text = tres_per_node },
    { "tres-per-task", 0, "TRES_PER_TASK", .text = tres_per_task },
    { "UserID", 'U', "UID", .text = job_text_uid },
    { "UserName", 'u', "USER", .text = job_text_user },
    { "WCKey", 'w', "WCKEY", .text = job_text_wckey },
    { "WorkDir", 'Z', "WORK_DIR", .text = job_text_work_dir },
    /* No job can ask for these, so each shows what Slurm's does for a job that did not. */
    { "admin_comment", 0, "ADMIN_COMMENT", .fixed = "(null)" },
    { "BurstBuffer", 0, "BURST_BUFFER", .fixed = "(null)" },
    { "Container", 0, "CONTAINER", .fixed = "(null)" },
    { "HetJobID", 0, "HET_JOB_ID", .fixed = "N/A" },
    { "HetJobIDSet", 0, "HET_JOB_ID_SET", .fixed = "N/A" },
    { "HetJobOffset", 0, "HET_JOB_OFFSET", .fixed = "N/A" },
    { "MCSLabel", 0, "MCSLABEL", .fixed = "(null)" },
    { "Network", 0, "NETWORK", .fixed = "(null)" },
    { "system_comment", 0, "SYSTEM_COMMENT", .fixed = "(null)" },
    { "tres-per-socket", 0, "TRES_PER_SOCKET", .fixed = "N/A" },
    { "Contiguous", 'O', "CONTIGUOUS", .fixed = "0" },
    { "CoreSpec", 'X', "CORE_SPEC", .fixed = "N/A" },
    { "Licenses", 'W', "LICENSES", .fixed = "(null)" },
    { "Reservation", 'v', "RESERVATION", .fixed = "(null)" },
    { 0 },
};
