#include "cli/slurm/json_accounts.h"

#include "cli/job_waiting.h"
#include "cli/slurm/gres_text.h"
#include "cli/slurm/job_text.h"
#include "cli/slurm/json.h"
#include "common/job_state.h"

/* The ids that Slurm's accounts give these resources. Those of GPUs differ from site to site. */
enum tres_id {
    TRES_OTHER,
    TRES_CPU,
    TRES_MEMORY,
    TRES_NODE = 4,
    TRES_BILLING,
    TRES_DISK
};

static const struct {
    const char *path;
    field_text *text;
} texts[] = {
    { "account", job_text_account },
    { "association/account", job_text_account },
    { "association/cluster", job_text_cluster },
    { "association/user", job_text_user },
    { "cluster", job_text_cluster },
    { "comment/job", job_text_comment },
    { "comment/system", job_text_note },
    { "constraints", job_text_features },
    { "group", job_text_group },
    { "name", job_text_name },
    { "nodes", job_text_accounted_nodes },
    { "partition", job_text_partition },
    { "qos", job_text_qos },
    { "state/reason", job_text_reason },
    { "stderr_expanded", job_text_stderr },
    { "stdin_expanded", job_text_stdin },
    { "stdout_expanded", job_text_stdout },
    { "user", job_text_user },
    { "wckey/wckey", job_text_wckey },
    { "working_directory", job_text_work_dir },
};

static void add_tres(json_t *list, enum tres_id id, const char *name, uint64_t count)
{
    static const char *const types[] = {
        [TRES_OTHER] = "gres", [TRES_CPU] = "cpu",         [TRES_MEMORY] = "mem",
        [TRES_NODE] = "node",  [TRES_BILLING] = "billing", [TRES_DISK] = "fs",
    };
    json_t *tres = json_object();
    json_put_text(tres, "type", types[id]);
    json_put_text(tres, "name", name);
    json_put_count(tres, "id", id);
    json_put_count(tres, "count", count);
    json_array_append_new(list, tres);
}

static json_t *resources_of(const JobInfo *job, struct gres_sums (*gres_of)(const JobInfo *job))
{
    json_t *list = json_array();
    struct job_totals totals = job_totals(job);
    add_tres(list, TRES_CPU, NULL, totals.cpus);
    add_tres(list, TRES_MEMORY, NULL, totals.memory_mib);
    add_tres(list, TRES_NODE, NULL, totals.nodes);
    add_tres(list, TRES_BILLING, NULL, totals.cpus);
    cleanup_with(gres_sums_clear) struct gres_sums sums = gres_of(job);
    for (size_t i = 0; i < sums.count; i++)
        add_tres(list, TRES_OTHER, sums.items[i].key, sums.items[i].count);
    return list;
}

static void put_cpu_time(json_t *item, int64_t ms)
{
    json_put_count(item, "time/total/seconds", (uint64_t)ms / 1000);
    json_put_count(item, "time/total/microseconds", (uint64_t)ms % 1000 * 1000);
}

/* Slurm files what was used and read under "requested", and what was written under "consumed". */
static void put_usage(json_t *item, const Usage *usage)
{
    json_t *peaks = json_array(), *taken = json_array(), *given = json_array();
    add_tres(peaks, TRES_MEMORY, NULL, usage->peak_memory_bytes);
    add_tres(taken, TRES_CPU, NULL, (uint64_t)usage->cpu_ms);
    add_tres(taken, TRES_DISK, "disk", usage->read_bytes);
    add_tres(given, TRES_DISK, "disk", usage->written_bytes);
    json_put(item, "tres/requested/max", peaks);
    json_put(item, "tres/requested/total", taken);
    json_put(item, "tres/consumed/total", given);
    put_cpu_time(item, usage->cpu_ms);
}

static json_t *step_item(const struct step_row *row)
{
    const StepRecord *step = row->step;
    json_t *item = json_object(), *nodes = json_of_hosts(step->nodes), *allocated = json_array();
    struct cell cell = { 0 };
    json_put_field(item, "step/id", step_text_raw_id, row);
    json_put_text(item, "step/name", step->name);
    json_put(item, "state", json_of_flags(step_text_state(row, &cell)));
    json_put(item, "exit_code", json_of_wait_status(step->wait_status, true));
    json_put(item, "time/start", json_of_instant(step->start_time));
    json_put(item, "time/end", json_of_instant(step->end_time));
    json_put_count(item, "time/elapsed", step_seconds(row));
    json_put_count(item, "tasks/count", step->tasks);
    add_tres(allocated, TRES_CPU, NULL, step->cpus);
    add_tres(allocated, TRES_NODE, NULL, json_array_size(nodes));
    json_put_count(item, "nodes/count", json_array_size(nodes));
    json_put_text(item, "nodes/range", step->nodes);
    json_put(item, "nodes/list", nodes);
    json_put(item, "tres/allocated", allocated);
    put_usage(item, step->usage);
    cell_clear(&cell);
    return item;
}

static void put_times(json_t *item, const struct job_row *row)
{
    const JobStatus *status = row->job->status;
    int64_t end = job_state_is_final(status->state) ? status->end_time : 0;
    json_put_count(item, "time/submission", (uint64_t)row->job->submission->time / 1000);
    json_put_count(item, "time/eligible", (uint64_t)job_eligible_ms(row->job, row->now) / 1000);
    json_put_count(item, "time/start", (uint64_t)job_start_ms(row->job) / 1000);
    json_put_count(item, "time/end", (uint64_t)end / 1000);
    json_put_count(item, "time/elapsed", job_seconds_used(row));
    json_put_count(item, "time/suspended", job_seconds_parked(row));
    json_put(item, "time/planned", json_of_number(job_seconds_in_line(row)));
    json_put(item, "time/limit", json_of_time_limit(status->time_limit_s));
    put_cpu_time(item, status->cpu_ms);
}

static void put_resources(json_t *item, const JobInfo *job)
{
    bool is_placed = job_is_placed(job);
    json_put_count(item, "allocation_nodes", is_placed ? job_totals(job).nodes : 0);
    json_put_count(item, "required/CPUs", job_totals(job).cpus);
    json_put(item, "required/memory_per_cpu",
             json_of_optional(job->has_memory_per_cpu_mib, job_min_memory_mib(job)));
    json_put(item, "required/memory_per_node",
             json_of_optional(!job->has_memory_per_cpu_mib, job_min_memory_mib(job)));
    json_put(item, "tres/requested", resources_of(job, gres_requested));
    json_put(item, "tres/allocated", is_placed ? resources_of(job, gres_allocated) : json_array());
    json_put_count(item, "max_rss", job->status->peak_memory_bytes);
}

static json_t *job_item(const struct job_row *row, const struct selection *selection)
{
    const JobInfo *job = row->job;
    json_t *item = json_object(), *steps = json_array();
    json_put_count(item, "job_id", job->status->id);
    json_put_count(item, "array/job_id", row->is_task || row->tasks ? job->submission->id : 0);
    json_put(item, "array/task_id", json_of_optional(row->is_task, row->task));
    json_put_text(item, "array/task", row->tasks);
    json_put_count(item, "array/limits/max/running/tasks", request_of(row)->array_throttle);
    json_put(item, "state/current", json_of_flags(job_account_state(job)->name));
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        json_put_field(item, texts[i].path, texts[i].text, row);
    json_put(item, "exit_code",
             json_of_wait_status(job->status->wait_status, job_state_is_final(job->status->state)));
    json_put(item, "derived_exit_code", json_of_wait_status(job_worst_step_status(job), true));
    json_put(item, "hold", json_boolean(job->status->hold != HOLD__NONE));
    json_put(item, "priority", json_of_number(job->priority));
    json_put_count(item, "restart_cnt", job->status->restarts);
    json_put_count(item, "checkpoints", job->status->checkpoints);
    put_times(item, row);
    put_resources(item, job);
    for (size_t i = 0; selection && i < job->n_steps; i++)
        if (selection_shows(selection, row, job->steps[i]->id))
            json_array_append_new(steps, step_item(&(struct step_row){ *row, job->steps[i] }));
    json_put(item, "steps", steps);
    return item;
}

void json_print_accounts(const struct job_list *jobs, const struct selection *steps)
{
    struct json_document document = json_document_begin("jobs");
    for (size_t i = 0; i < jobs->count; i++)
        json_document_add(&document, job_item(&jobs->rows[i], steps));
    json_document_end(&document, jobs->cluster);
}
