#include "cli/slurm/step_commands.h"

#include "cli/command.h"
#include "cli/job_control.h"
#include "cli/slurm/job_text.h"
#include "common/message.h"

#define autosteps cleanup_with(live_steps_clear)

#define STEP_FORMAT "%.15i %.8j %.9P %.8u %.9M %N"

int option_steps(const char *value, void *field, struct error *err)
{
    ((struct selection *)field)->takes_batch = true;
    return value ? option_selection(value, field, err) : 0;
}

static const StepRecord *step_of(const void *row)
{
    return ((const struct step_row *)row)->step;
}

static const char *name(const void *row, struct cell *cell)
{
    return step_of(row)->name;
}

static const char *node_list(const void *row, struct cell *cell)
{
    return step_of(row)->nodes;
}

static const char *tasks(const void *row, struct cell *cell)
{
    return cell_number(cell, step_of(row)->tasks);
}

static const char *cpus(const void *row, struct cell *cell)
{
    return cell_number(cell, step_of(row)->cpus);
}

static const char *start(const void *row, struct cell *cell)
{
    return cell_instant(cell, step_of(row)->start_time, "Unknown");
}

static const char *time_used(const void *row, struct cell *cell)
{
    int64_t ms = step_of(row)->end_time - step_of(row)->start_time;
    return cell_units(cell, format_duration_short(ms > 0 ? (uint64_t)ms / 1000 : 0));
}

static const struct field fields[] = {
    { "StepID", 'i', "STEPID", .text = step_text_id },
    { "StepName", 'j', "NAME", .text = name },
    { "Partition", 'P', "PARTITION", .text = job_text_partition },
    { "UserName", 'u', "USER", .text = job_text_user },
    { "UserID", 'U', "UID", .text = job_text_uid },
    { "TimeUsed", 'M', "TIME", .text = time_used },
    { "StartTime", 'S', "START_TIME", .text = start },
    { "Nodes", 'N', "NODELIST", .text = node_list },
    { "NumTasks", 'A', "TASKS", .text = tasks },
    { "NumCPUs", 0, "CPUS", .text = cpus },
    { "JobID", 0, "JOBID", .text = job_text_raw_id },
    { "StepState", 0, "STATE", .fixed = "RUNNING" },
    { 0 },
};

static void free_sheet(struct sheet **sheet)
{
    sheet_free(*sheet);
}

int steps_list(struct job_filter *filter, const struct selection *selection,
               const struct layout *layout, struct error *err)
{
    autotable struct table table = { 0 };
    cleanup_with(free_sheet) struct sheet *sheet = NULL;
    if (layout_table(layout, fields, STEP_FORMAT, &table, err) < 0 ||
        sheet_new(&table, fields, layout->sort ?: "P,i", &sheet, err) < 0)
        return -err->code;
    autosteps struct live_steps steps = { 0 };
    int status = live_steps_load(filter, selection, &steps, err);
    if (status < 0)
        return status;
    for (size_t i = 0; i < steps.count; i++)
        sheet_add(sheet, &steps.items[i].row);
    layout_print_header(layout, &table);
    sheet_print(sheet, stdout);
    return status;
}

static void record_step(struct record *record, const struct step_row *row)
{
    struct cell *cell = &record->cell;
    record_put(record, "StepId", step_text_id(row, cell));
    record_put(record, "UserId", job_text_uid(row, cell));
    record_put(record, "StartTime", start(row, cell));
    record_put_line(record, "State", "RUNNING");
    record_put(record, "Partition", job_text_partition(row, cell));
    record_put(record, "NodeList", row->step->nodes);
    record_put_line(record, "Nodes", cell_node_count(cell, row->step->nodes));
    record_number(record, "CPUs", row->step->cpus);
    record_number(record, "Tasks", row->step->tasks);
    record_put(record, "Name", row->step->name);
    record_end(record);
}

int show_steps(const struct words *names, struct record *record, struct error *err)
{
    cleanup_with(selection_clear) struct selection selection = { 0 };
    for (size_t i = 0; i < names->count; i++)
        if (option_steps(names->items[i], &selection, err) < 0)
            return -err->code;
    cleanup_with(job_filter_clear) struct job_filter filter = { 0 };
    autosteps struct live_steps steps = { 0 };
    int status = live_steps_load(&filter, &selection, &steps, err);
    if (status == 0 && steps.count == 0 && names->count > 0)
        return error_set(err, ENOENT, "Job step %s not found", names->items[0]);
    if (status == 0 && steps.count == 0 && !record->is_quiet)
        fputs("No job steps in the system\n", record->stream);
    for (size_t i = 0; i < steps.count; i++)
        record_step(record, &steps.items[i].row);
    return status;
}

static int signal_script(const struct job_row *row, uint32_t signal, struct error *err)
{
    autoids struct job_ids ids = { 0 };
    autofree char *task = row->is_task ? xasprintf("%u", row->task) : NULL;
    job_ids_add(&ids, row->job->submission->id, task);
    ControlJobs control = CONTROL_JOBS__INIT;
    control.action = CONTROL_JOBS__ACTION__SIGNAL;
    MESSAGE_SET(&control, signal, signal);
    MESSAGE_SET(&control, target, SIGNAL_TARGET__BATCH_SHELL);
    automessage Reply *reply = NULL;
    if (job_control(control, &ids, &reply, err) < 0)
        return -err->code;
    return reply->n_failures ? error_set(err, EREMOTE, "%s", reply->failures[0]->message) : 0;
}

static int report_absent(const struct selection *selection, const struct live_steps *steps)
{
    int status = 0;
    for (size_t i = 0; i < selection->jobs.count; i++) {
        struct selection one = { .jobs = { &selection->jobs.items[i], 1 },
                                 .steps = &selection->steps[i],
                                 .names_steps = true };
        bool runs = false;
        for (const struct live_step *step = steps->items;
             !runs && step < steps->items + steps->count; step++)
            runs = selection_shows(&one, &step->row.job, step->row.step->id);
        if (runs)
            continue;
        autofree char *job = job_id_format(one.jobs.items);
        command_complain("Kill job error on job step id %s: that step is not running", job);
        status = EXIT_FAILURE;
    }
    return status;
}

int steps_signal(struct job_filter *filter, const struct selection *selection, uint32_t signal,
                 bool is_quiet, struct error *err)
{
    autosteps struct live_steps steps = { 0 };
    int status = live_steps_load(filter, selection, &steps, err);
    if (status == 0 && !is_quiet)
        status = report_absent(selection, &steps);
    for (size_t i = 0; i < steps.count; i++) {
        const struct live_step *step = &steps.items[i];
        Query query = QUERY__INIT;
        MESSAGE_SET(&query, step, step->row.step->id);
        MESSAGE_SET(&query, signal, signal);
        if ((query.step == BATCH_STEP ? signal_script(&step->row.job, signal, err)
                                      : live_step_ask(step, &query, NULL, NULL, err)) == 0)
            continue;
        cleanup_with(cell_clear) struct cell cell = { 0 };
        command_complain("step %s: %s", step_text_id(&step->row, &cell), err->message);
        status = EXIT_FAILURE;
    }
    return status;
}
