#include <inttypes.h>

#include "cli/job_waiting.h"
#include "cli/slurm/attempts.h"
#include "cli/slurm/fields.h"
#include "cli/slurm/gres_text.h"
#include "cli/slurm/job_text.h"
#include "cli/slurm/sacct_usage.h"
#include "cli/slurm/size_text.h"
#include "common/job_state.h"

static const char *state(const void *row, struct cell *cell)
{
    return job_account_state(job_of(row))->name;
}

static const char *cancelled_by(const void *row, struct cell *cell)
{
    const JobStatus *status = status_of(row);
    return status->has_cancelled_by ? cell_number(cell, status->cancelled_by) : NULL;
}

static const char *allocated_cpus(const void *row, struct cell *cell)
{
    return job_is_placed(job_of(row)) ? job_text_cpus(row, cell) : "0";
}

static const char *allocated_nodes(const void *row, struct cell *cell)
{
    return job_is_placed(job_of(row)) ? job_text_nodes(row, cell) : "0";
}

static const char *memory(const void *row, struct cell *cell)
{
    return cell_units(cell, size_text_of_request(job_totals(job_of(row)).memory_mib));
}

/* The accounts list resources in the order of their names. */
static const char *resources_with(const void *row, const char *gres, struct cell *cell)
{
    struct job_totals totals = job_totals(job_of(row));
    return cell_format(cell, "billing=%" PRIu64 ",cpu=%" PRIu64 "%s,mem=%s,node=%" PRIu64,
                       totals.cpus, totals.cpus, gres, size_text_of_request(totals.memory_mib).text,
                       totals.nodes);
}

static const char *resources(const void *row, struct cell *cell)
{
    autofree char *gres = gres_requested_text(job_of(row), TRES_AS_ACCOUNTED);
    return resources_with(row, gres, cell);
}

static const char *allocated_resources(const void *row, struct cell *cell)
{
    if (!job_is_placed(job_of(row)))
        return NULL;
    autofree char *gres = gres_allocated_text(job_of(row), TRES_AS_ACCOUNTED);
    return resources_with(row, gres, cell);
}

static const char *peak_memory(const void *row, struct cell *cell)
{
    return cell_peak_memory(cell, status_of(row)->peak_memory_bytes);
}

static const char *disk_read(const void *row, struct cell *cell)
{
    const JobStatus *status = status_of(row);
    return status->has_read_bytes ? cell_disk_traffic(cell, status->read_bytes) : NULL;
}

static const char *disk_written(const void *row, struct cell *cell)
{
    const JobStatus *status = status_of(row);
    return status->has_written_bytes ? cell_disk_traffic(cell, status->written_bytes) : NULL;
}

static const char *eligible(const void *row, struct cell *cell)
{
    int64_t now = ((const struct job_row *)row)->now;
    return cell_instant(cell, job_eligible_ms(job_of(row), now), "Unknown");
}

static const char *start(const void *row, struct cell *cell)
{
    bool ended = job_state_is_final(status_of(row)->state);
    return cell_instant(cell, job_start_ms(job_of(row)), ended ? "None" : "Unknown");
}

static const char *end(const void *row, struct cell *cell)
{
    bool ended = job_state_is_final(status_of(row)->state);
    return cell_instant(cell, ended ? status_of(row)->end_time : 0, "Unknown");
}

static const char *elapsed(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(job_seconds_used(row)));
}

static const char *elapsed_seconds(const void *row, struct cell *cell)
{
    return cell_number(cell, job_seconds_used(row));
}

static const char *time_limit(const void *row, struct cell *cell)
{
    uint32_t seconds = status_of(row)->time_limit_s;
    return seconds ? cell_units(cell, format_duration_long(seconds)) : "UNLIMITED";
}

static const char *time_limit_minutes(const void *row, struct cell *cell)
{
    uint64_t seconds = status_of(row)->time_limit_s;
    return seconds ? cell_number(cell, (seconds + 59) / 60) : "UNLIMITED";
}

static uint64_t reserved_cpu_seconds(const void *row)
{
    return job_seconds_used(row) * job_totals(job_of(row)).cpus;
}

static const char *cpu_time(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(reserved_cpu_seconds(row)));
}

static const char *cpu_seconds(const void *row, struct cell *cell)
{
    return cell_number(cell, reserved_cpu_seconds(row));
}

static const char *used_cpu_time(const void *row, struct cell *cell)
{
    return cell_cpu_time(cell, status_of(row)->cpu_ms);
}

static const char *derived_exit_code(const void *row, struct cell *cell)
{
    return cell_wait_status(cell, job_worst_step_status(job_of(row)));
}

static const char *planned(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(job_seconds_in_line(row)));
}

static uint64_t waiting_cpu_seconds(const void *row)
{
    return job_seconds_in_line(row) * job_totals(job_of(row)).cpus;
}

static const char *planned_cpu_time(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(waiting_cpu_seconds(row)));
}

static const char *planned_cpu_seconds(const void *row, struct cell *cell)
{
    return cell_number(cell, waiting_cpu_seconds(row));
}

static const char *suspended(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(job_seconds_parked(row)));
}

static const char *requested_qos(const void *row, struct cell *cell)
{
    return request_of(row)->qos;
}

/* An abbreviation means the first that it fits, so they are in Slurm's order. An empty one is not
 * recorded, or only for steps. */
const struct field sacct_fields[] = {
    { "Account", .text = job_text_account, .width = 10 },
    { "AdminComment", .fixed = "", .width = 15 },
    { "AllocCPUS", .text = allocated_cpus, .width = 10 },
    { "AllocNodes", .text = allocated_nodes, .width = 10 },
    { "AllocTRES", .text = allocated_resources, .width = 10 },
    { "AssocID", .fixed = "", .width = 7 },
    { "Attempt", .text = job_text_attempt, .width = 7 },
    { "AveCPU", .fixed = "", .width = 10 },
    { "AveCPUFreq", .fixed = "", .width = 10 },
    { "AveDiskRead", .fixed = "", .width = 14 },
    { "AveDiskWrite", .fixed = "", .width = 14 },
    { "AvePages", .fixed = "", .width = 10 },
    { "AveRSS", .fixed = "", .width = 10 },
    { "AveVMSize", .fixed = "", .width = 10 },
    { "CancelledBy", .text = cancelled_by, .width = 11 },
    { "Checkpoints", .text = job_text_checkpoints, .width = 11 },
    { "Cluster", .text = job_text_cluster, .width = 10 },
    { "Comment", .text = job_text_comment, .width = 14 },
    { "Constraints", .text = job_text_features, .width = 19 },
    { "ConsumedEnergy", .fixed = "", .width = 14 },
    { "ConsumedEnergyRaw", .fixed = "", .width = 17 },
    { "Container", .fixed = "", .width = 19 },
    { "CPUTime", .text = cpu_time, .width = 10 },
    { "CPUTimeRAW", .text = cpu_seconds, .width = 10 },
    { "DerivedExitCode", .text = derived_exit_code, .traits = SUMS_UP_STEPS, .width = 15 },
    { "DumpTime", .text = job_text_dump_time, .width = 10 },
    { "Elapsed", .text = elapsed, .width = 10 },
    { "ElapsedRaw", .text = elapsed_seconds, .width = 10 },
    { "Eligible", .text = eligible, .width = 19 },
    { "End", .text = end, .width = 19 },
    { "ExitCode", .text = job_text_exit_code, .width = 8 },
    { "Extra", .fixed = "", .width = 14 },
    { "FailedNode", .fixed = "", .width = 8 },
    { "Flags", .fixed = "", .width = 19 },
    { "GID", .text = job_text_gid, .width = 6 },
    { "Group", .text = job_text_group, .width = 9 },
    { "ImageSize", .text = job_text_image_size, .width = 10 },
    { "JobID", .text = job_text_id, .width = -12 },
    { "JobIDRaw", .text = job_text_raw_id, .width = -12 },
    { "JobName", .text = job_text_name, .width = 10 },
    { "Layout", .fixed = "", .width = 9 },
    { "Licenses", .fixed = "", .width = 10 },
    { "MaxDiskRead", .text = disk_read, .width = 12 },
    { "MaxDiskReadNode", .fixed = "", .width = 15 },
    { "MaxDiskReadTask", .fixed = "", .width = 15 },
    { "MaxDiskWrite", .text = disk_written, .width = 12 },
    { "MaxDiskWriteNode", .fixed = "", .width = 16 },
    { "MaxDiskWriteTask", .fixed = "", .width = 16 },
    { "MaxPages", .fixed = "", .width = 8 },
    { "MaxPagesNode", .fixed = "", .width = 12 },
    { "MaxPagesTask", .fixed = "", .width = 14 },
    { "MaxRSS", .text = peak_memory, .width = 10 },
    { "MaxRSSNode", .fixed = "", .width = 10 },
    { "MaxRSSTask", .fixed = "", .width = 10 },
    { "MaxVMSize", .fixed = "", .width = 10 },
    { "MaxVMSizeNode", .fixed = "", .width = 14 },
    { "MaxVMSizeTask", .fixed = "", .width = 14 },
    { "McsLabel", .fixed = "", .width = 12 },
    { "MinCPU", .fixed = "", .width = 10 },
    { "MinCPUNode", .fixed = "", .width = 10 },
    { "MinCPUTask", .fixed = "", .width = 10 },
    { "NCPUS", .text = allocated_cpus, .width = 10 },
    { "NNodes", .text = job_text_nodes, .width = 8 },
    { "NodeList", .text = job_text_accounted_nodes, .width = 15 },
    { "Note", .text = job_text_note, .width = -60 },
    { "NTasks", .text = job_text_tasks, .width = 8 },
    { "Partition", .text = job_text_partition, .width = 10 },
    { "Planned", .text = planned, .width = 10 },
    { "PlannedCPU", .text = planned_cpu_time, .width = 10 },
    { "PlannedCPURAW", .text = planned_cpu_seconds, .width = 13 },
    { "Priority", .text = job_text_priority, .width = 10 },
    { "QOS", .text = job_text_qos, .width = 10 },
    { "QOSREQ", .text = requested_qos, .width = 10 },
    { "Reason", .text = job_text_reason, .width = 22 },
    { "ReqCPUFreq", .fixed = "", .width = 10 },
    { "ReqCPUFreqGov", .fixed = "", .width = 13 },
    { "ReqCPUFreqMax", .fixed = "", .width = 13 },
    { "ReqCPUFreqMin", .fixed = "", .width = 13 },
    { "ReqCPUS", .text = job_text_cpus, .width = 8 },
    { "ReqMem", .text = memory, .width = 10 },
    { "ReqNodes", .text = job_text_nodes, .width = 8 },
    { "ReqTRES", .text = resources, .width = 10 },
    { "Reservation", .fixed = "", .width = 20 },
    { "ReservationId", .fixed = "", .width = 8 },
    { "Restarts", .text = job_text_restarts, .width = 8 },
    { "RestoreTime", .text = job_text_restore_time, .width = 11 },
    { "Start", .text = start, .width = 19 },
    { "State", .text = state, .width = 10 },
    { "StdErr", .text = job_text_stderr, .width = 20 },
    { "StdIn", .text = job_text_stdin, .width = 20 },
    { "StdOut", .text = job_text_stdout, .width = 20 },
    { "Submit", .text = job_text_submit_time, .width = 19 },
    { "SubmitLine", .fixed = "", .width = 20 },
    { "Suspended", .text = suspended, .width = 10 },
    { "SystemComment", .fixed = "", .width = 15 },
    { "SystemCPU", .fixed = "", .width = 10 },
    { "Timelimit", .text = time_limit, .width = 10 },
    { "TimelimitRaw", .text = time_limit_minutes, .width = 10 },
    { "TotalCPU", .text = used_cpu_time, .width = 10 },
    { "TRESUsageInAve", .fixed = "", .width = 14 },
    { "TRESUsageInMax", .fixed = "", .width = 14 },
    { "TRESUsageInMaxNode", .fixed = "", .width = 18 },
    { "TRESUsageInMaxTask", .fixed = "", .width = 18 },
    { "TRESUsageInMin", .fixed = "", .width = 14 },
    { "TRESUsageInMinNode", .fixed = "", .width = 18 },
    { "TRESUsageInMinTask", .fixed = "", .width = 18 },
    { "TRESUsageInTot", .fixed = "", .width = 14 },
    { "TRESUsageOutAve", .fixed = "", .width = 15 },
    { "TRESUsageOutMax", .fixed = "", .width = 15 },
    { "TRESUsageOutMaxNode", .fixed = "", .width = 19 },
    { "TRESUsageOutMaxTask", .fixed = "", .width = 19 },
    { "TRESUsageOutTot", .fixed = "", .width = 15 },
    { "UID", .text = job_text_uid, .width = 6 },
    { "User", .text = job_text_user, .width = 9 },
    { "UserCPU", .fixed = "", .width = 10 },
    { "WCKey", .text = job_text_wckey, .width = 10 },
    { "WorkDir", .text = job_text_work_dir, .width = 20 },
    { 0 },
};
