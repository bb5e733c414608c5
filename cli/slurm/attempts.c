#include "cli/slurm/attempts.h"

#include "cli/slurm/job_text.h"
#include "cli/slurm/sacct_usage.h"
#include "common/job_state.h"

static const AttemptSummary no_attempt = ATTEMPT_SUMMARY__INIT;

static const AttemptSummary *attempt_of(const void *row)
{
    size_t index = ((const struct attempt_row *)row)->index;
    return index < status_of(row)->n_attempts ? status_of(row)->attempts[index] : &no_attempt;
}

bool attempt_was_left(const AttemptSummary *attempt)
{
    return attempt->has_end_time && attempt->end != ATTEMPT_SUMMARY__END__FINISHED;
}

size_t attempt_row_count(const JobInfo *job)
{
    size_t count = job->status->n_attempts;
    return count && attempt_was_left(job->status->attempts[count - 1]) ? count + 1 : count;
}

const char *attempt_text_number(const void *row, struct cell *cell)
{
    return attempt_of(row)->number ? cell_number(cell, attempt_of(row)->number) : NULL;
}

const char *attempt_text_state(const void *row, struct cell *cell)
{
    if (!attempt_was_left(attempt_of(row)))
        return job_account_state(job_of(row))->name;
    return attempt_of(row)->end == ATTEMPT_SUMMARY__END__CHECKPOINTED ? "CHECKPOINTED" : "REQUEUED";
}

const char *attempt_text_node_list(const void *row, struct cell *cell)
{
    return attempt_of(row)->nodes ?: "None assigned";
}

const char *attempt_text_start(const void *row, struct cell *cell)
{
    bool ended = job_state_is_final(status_of(row)->state);
    return cell_instant(cell, attempt_of(row)->start_time, ended ? "None" : "Unknown");
}

const char *attempt_text_end(const void *row, struct cell *cell)
{
    const JobStatus *status = status_of(row);
    int64_t job_end = job_state_is_final(status->state) ? status->end_time : 0;
    return cell_instant(cell, attempt_of(row)->end_time ?: job_end, "Unknown");
}

static uint64_t seconds(const void *row)
{
    const AttemptSummary *attempt = attempt_of(row);
    int64_t ms = attempt->run_ms;
    if (attempt != &no_attempt && !attempt->has_end_time)
        ms += job_elapsed_ms(status_of(row), ((const struct job_row *)row)->now) -
              status_of(row)->run_ms;
    return ms > 0 ? (uint64_t)ms / 1000 : 0;
}

const char *attempt_text_elapsed(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(seconds(row)));
}

const char *attempt_text_image_size(const void *row, struct cell *cell)
{
    uint64_t bytes = attempt_of(row)->image_bytes;
    return bytes ? cell_disk_traffic(cell, bytes) : NULL;
}

const char *attempt_text_dump_time(const void *row, struct cell *cell)
{
    return attempt_of(row)->has_dump_ms ? cell_cpu_time(cell, attempt_of(row)->dump_ms) : NULL;
}

const char *attempt_text_restore_time(const void *row, struct cell *cell)
{
    const AttemptSummary *attempt = attempt_of(row);
    return attempt->has_restore_ms ? cell_cpu_time(cell, attempt->restore_ms) : NULL;
}

const char *attempt_text_note(const void *row, struct cell *cell)
{
    return attempt_of(row)->note;
}

static const char *latest(field_text *text, const void *row, struct cell *cell)
{
    struct attempt_row attempt = { *(const struct job_row *)row, status_of(row)->n_attempts };
    const char *value = NULL;
    while (!value && attempt.index-- > 0)
        value = text(&attempt, cell);
    return value;
}

const char *job_text_attempt(const void *row, struct cell *cell)
{
    return status_of(row)->attempt ? cell_number(cell, status_of(row)->attempt) : NULL;
}

const char *job_text_image_size(const void *row, struct cell *cell)
{
    return latest(attempt_text_image_size, row, cell);
}

const char *job_text_dump_time(const void *row, struct cell *cell)
{
    return latest(attempt_text_dump_time, row, cell);
}

const char *job_text_restore_time(const void *row, struct cell *cell)
{
    return latest(attempt_text_restore_time, row, cell);
}

static const char *elapsed_seconds(const void *row, struct cell *cell)
{
    return cell_number(cell, seconds(row));
}

/* An attempt's own are not recorded. They differ only if it had whole nodes of another size. */
static uint64_t cpus(const void *row)
{
    return attempt_of(row) == &no_attempt ? 0 : job_totals(job_of(row)).cpus;
}

static const char *allocated_cpus(const void *row, struct cell *cell)
{
    return cell_number(cell, cpus(row));
}

static const char *cpu_time(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(seconds(row) * cpus(row)));
}

static const char *cpu_seconds(const void *row, struct cell *cell)
{
    return cell_number(cell, seconds(row) * cpus(row));
}

static const char *allocated_nodes(const void *row, struct cell *cell)
{
    return cell_node_count(cell, attempt_of(row)->nodes ?: "");
}

static const char *nodes(const void *row, struct cell *cell)
{
    return attempt_of(row)->nodes ? allocated_nodes(row, cell) : job_text_nodes(row, cell);
}

static const char *exit_code(const void *row, struct cell *cell)
{
    return attempt_was_left(attempt_of(row)) ? "0:0" : job_text_exit_code(row, cell);
}

static const char *note(const void *row, struct cell *cell)
{
    const AttemptSummary *attempt = attempt_of(row);
    bool ended_job = !attempt_was_left(attempt) && job_state_is_final(status_of(row)->state);
    return attempt->note ?: ended_job ? status_of(row)->note : NULL;
}

const struct field attempt_fields[] = {
    { "AllocCPUS", .text = allocated_cpus },
    { "AllocNodes", .text = allocated_nodes },
    { "Attempt", .text = attempt_text_number },
    { "CPUTime", .text = cpu_time },
    { "CPUTimeRAW", .text = cpu_seconds },
    { "DumpTime", .text = attempt_text_dump_time },
    { "Elapsed", .text = attempt_text_elapsed },
    { "ElapsedRaw", .text = elapsed_seconds },
    { "End", .text = attempt_text_end },
    { "ExitCode", .text = exit_code },
    { "ImageSize", .text = attempt_text_image_size },
    { "NCPUS", .text = allocated_cpus },
    { "NNodes", .text = nodes },
    { "NodeList", .text = attempt_text_node_list },
    { "Note", .text = note },
    { "RestoreTime", .text = attempt_text_restore_time },
    { "Start", .text = attempt_text_start },
    { "State", .text = attempt_text_state },
    { 0 },
};

const struct field blank_totals[] = {
    { "CancelledBy", .fixed = "" }, { "Checkpoints", .fixed = "" },
    { "MaxDiskRead", .fixed = "" }, { "MaxDiskWrite", .fixed = "" },
    { "MaxRSS", .fixed = "" },      { "Reason", .fixed = "" },
    { "Restarts", .fixed = "" },    { "TotalCPU", .fixed = "" },
    { "Suspended", .fixed = "" },   { 0 },
};
