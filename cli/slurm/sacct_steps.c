#include "cli/slurm/sacct_steps.h"

#include <string.h>
#include <sys/wait.h>

#include "cli/slurm/job_text.h"
#include "cli/slurm/sacct_usage.h"
#include "common/task_set.h"

static const StepRecord *step_of(const void *row)
{
    return ((const struct step_row *)row)->step;
}

const char *step_text_id(const void *row, struct cell *cell)
{
    autofree char *job = xstrdup(job_text_id(row, cell));
    if (step_of(row)->id == BATCH_STEP)
        return cell_format(cell, "%s.batch", job);
    return cell_format(cell, "%s.%u", job, step_of(row)->id);
}

const char *step_text_raw_id(const void *row, struct cell *cell)
{
    return cell_format(cell, "%u.%u", status_of(row)->id, step_of(row)->id);
}

static const char *name(const void *row, struct cell *cell)
{
    return step_of(row)->name;
}

const char *step_text_state(const void *row, struct cell *cell)
{
    int status = step_of(row)->wait_status;
    return status == 0 ? "COMPLETED" : WIFSIGNALED(status) ? "CANCELLED" : "FAILED";
}

static const char *exit_code(const void *row, struct cell *cell)
{
    return cell_wait_status(cell, step_of(row)->wait_status);
}

static const char *node_list(const void *row, struct cell *cell)
{
    return step_of(row)->nodes;
}

static const char *nodes(const void *row, struct cell *cell)
{
    return cell_node_count(cell, step_of(row)->nodes);
}

static const char *tasks(const void *row, struct cell *cell)
{
    return cell_number(cell, step_of(row)->tasks);
}

static const char *cpus(const void *row, struct cell *cell)
{
    return cell_number(cell, step_of(row)->cpus);
}

static const char *resources(const void *row, struct cell *cell)
{
    struct cell count = { 0 };
    return cell_format(cell, "cpu=%u,node=%s", step_of(row)->cpus, nodes(row, &count));
}

static const char *start(const void *row, struct cell *cell)
{
    return cell_instant(cell, step_of(row)->start_time, "Unknown");
}

static const char *end(const void *row, struct cell *cell)
{
    return cell_instant(cell, step_of(row)->end_time, "Unknown");
}

uint64_t step_seconds(const void *row)
{
    const StepRecord *step = step_of(row);
    if (step->end_time < step->start_time)
        return 0;
    return ((uint64_t)step->end_time - (uint64_t)step->start_time) / 1000;
}

static const char *elapsed(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(step_seconds(row)));
}

static const char *elapsed_seconds(const void *row, struct cell *cell)
{
    return cell_number(cell, step_seconds(row));
}

static const char *cpu_time(const void *row, struct cell *cell)
{
    return cell_units(cell, format_duration_long(step_seconds(row) * step_of(row)->cpus));
}

static const char *cpu_seconds(const void *row, struct cell *cell)
{
    return cell_number(cell, step_seconds(row) * step_of(row)->cpus);
}

static const char *used_cpu_time(const void *row, struct cell *cell)
{
    return cell_cpu_time(cell, step_of(row)->usage->cpu_ms);
}

static const char *peak_memory(const void *row, struct cell *cell)
{
    return cell_peak_memory(cell, step_of(row)->usage->peak_memory_bytes);
}

static const char *disk_read(const void *row, struct cell *cell)
{
    return cell_disk_traffic(cell, step_of(row)->usage->read_bytes);
}

static const char *disk_written(const void *row, struct cell *cell)
{
    return cell_disk_traffic(cell, step_of(row)->usage->written_bytes);
}

static uint64_t per_task(const void *row, uint64_t total)
{
    return total / (step_of(row)->tasks ?: 1);
}

static const char *mean_cpu_time(const void *row, struct cell *cell)
{
    uint64_t ms = per_task(row, (uint64_t)step_of(row)->usage->cpu_ms);
    return cell_units(cell, format_duration_long(ms / 1000));
}

static const char *mean_disk_read(const void *row, struct cell *cell)
{
    return cell_disk_traffic(cell, per_task(row, step_of(row)->usage->read_bytes));
}

static const char *mean_disk_written(const void *row, struct cell *cell)
{
    return cell_disk_traffic(cell, per_task(row, step_of(row)->usage->written_bytes));
}

/* The last stands in for all that are not listed. */
static const struct field step_fields[] = {
    { "Account", .text = job_text_account },
    { "AllocCPUS", .text = cpus },
    { "AllocNodes", .text = nodes },
    { "AllocTRES", .text = resources },
    { "AveCPU", .text = mean_cpu_time },
    { "AveDiskRead", .text = mean_disk_read },
    { "AveDiskWrite", .text = mean_disk_written },
    { "Cluster", .text = job_text_cluster },
    { "CPUTime", .text = cpu_time },
    { "CPUTimeRAW", .text = cpu_seconds },
    { "Elapsed", .text = elapsed },
    { "ElapsedRaw", .text = elapsed_seconds },
    { "Eligible", .text = start },
    { "End", .text = end },
    { "ExitCode", .text = exit_code },
    { "JobID", .text = step_text_id },
    { "JobIDRaw", .text = step_text_raw_id },
    { "JobName", .text = name },
    { "MaxDiskRead", .text = disk_read },
    { "MaxDiskWrite", .text = disk_written },
    { "MaxRSS", .text = peak_memory },
    { "NCPUS", .text = cpus },
    { "NNodes", .text = nodes },
    { "NodeList", .text = node_list },
    { "NTasks", .text = tasks },
    { "ReqCPUS", .text = cpus },
    { "ReqNodes", .text = nodes },
    { "Start", .text = start },
    { "State", .text = step_text_state },
    { "Submit", .text = start },
    { "TotalCPU", .text = used_cpu_time },
    { .fixed = "" },
};

struct table step_table_like(const struct table *jobs)
{
    return table_with_fields(jobs, step_fields);
}

static int select_one(struct selection *selection, const char *text, struct error *err)
{
    const char *dot = strchrnul(text, '.');
    uint64_t step = 0;
    if (selection->takes_batch && strcmp(dot, ".batch") == 0)
        step = BATCH_STEP;
    else if (*dot && parse_count(dot + 1, 0, UINT32_MAX, &step, err) < 0)
        return error_set(
            err, EINVAL,
            "Invalid step id %s; write 7.0 for job 7's first step, or 7 for its script", text);
    autofree char *job = xasprintf("%.*s", (int)(dot - text), text);
    if (option_job_ids(job, &selection->jobs, err) < 0)
        return -err->code;
    size_t count = selection->jobs.count;
    selection->steps = xreallocarray(selection->steps, count, sizeof *selection->steps);
    selection->steps[count - 1] = *dot ? (int64_t)step : WHOLE_JOB;
    selection->names_steps |= *dot != '\0';
    return 0;
}

int option_selection(const char *value, void *field, struct error *err)
{
    autowords struct words texts = { 0 };
    if (option_words(value, &texts, err) < 0)
        return error_set(err, EINVAL, "a job id is empty");
    for (size_t i = 0; i < texts.count; i++)
        if (select_one(field, texts.items[i], err) < 0)
            return -err->code;
    return 0;
}

static bool names_row(const struct job_id *wanted, const struct job_row *row)
{
    if (wanted->id != row->job->submission->id)
        return wanted->id == row->job->status->id && !wanted->tasks;
    if (!wanted->tasks || !row->is_task)
        return true;
    cleanup_with(task_set_clear) struct task_set set = { 0 };
    struct error err;
    return task_set_parse(wanted->tasks, &set, &err) == 0 && task_set_contains(&set, row->task);
}

bool selection_shows(const struct selection *selection, const struct job_row *row, int64_t step)
{
    for (size_t i = 0; selection->names_steps && i < selection->jobs.count; i++)
        if ((selection->steps[i] == WHOLE_JOB || selection->steps[i] == step) &&
            names_row(&selection->jobs.items[i], row))
            return true;
    return !selection->names_steps;
}

void selection_clear(struct selection *selection)
{
    job_ids_clear(&selection->jobs);
    free(selection->steps);
    *selection = (struct selection){ 0 };
}
