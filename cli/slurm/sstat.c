/* sstat: shows what the steps of running jobs use. */
#include "cli/command.h"
#include "cli/lacking.h"
#include "cli/slurm/sacct_usage.h"
#include "cli/slurm/step_commands.h"
#include "common/message.h"

#define DEFAULT_FORMAT                                                                             \
    "JobID,MaxVMSize,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MinCPU,AveCPU,NTasks,"          \
    "MaxDiskRead,MaxDiskWrite"

struct sstat {
    struct selection selection;
    const char *format;
    bool all_steps, no_header, parsable, parsable2;
    struct invocation invocation;
};

static struct sstat sstat;

/* One quantity, over the tasks of a step. */
struct spread {
    uint64_t sum;
    uint64_t extreme; /* The greatest; of CPU time, the least. */
    const char *node;
    uint32_t rank;
};

struct usage_row {
    struct step_row step;
    uint64_t tasks;
    struct spread cpu, resident, peak, address_space, read, written;
};

static const struct usage_row *usage_of(const void *row)
{
    return row;
}

static const char *cpu_time(struct cell *cell, uint64_t ms)
{
    return cell_units(cell, format_duration_long(ms / 1000));
}

static const char *memory(struct cell *cell, uint64_t bytes)
{
    return cell_peak_memory(cell, bytes) ?: "0";
}

#define TEXT(name, value)                                                                          \
    static const char *name(const void *argument, struct cell *cell)                               \
    {                                                                                              \
        const struct usage_row *row = usage_of(argument);                                          \
        return (value);                                                                            \
    }

TEXT(node_list, row->step.step->nodes)
TEXT(tasks, cell_number(cell, row->step.step->tasks))
TEXT(mean_cpu, cpu_time(cell, row->cpu.sum / row->tasks))
TEXT(least_cpu, cpu_time(cell, row->cpu.extreme))
TEXT(least_cpu_node, row->cpu.node)
TEXT(least_cpu_task, cell_number(cell, row->cpu.rank))
TEXT(mean_memory, memory(cell, row->resident.sum / row->tasks))
TEXT(peak_memory, memory(cell, row->peak.extreme))
TEXT(peak_memory_node, row->peak.node)
TEXT(peak_memory_task, cell_number(cell, row->peak.rank))
TEXT(mean_space, memory(cell, row->address_space.sum / row->tasks))
TEXT(most_space, memory(cell, row->address_space.extreme))
TEXT(most_space_node, row->address_space.node)
TEXT(most_space_task, cell_number(cell, row->address_space.rank))
TEXT(mean_read, cell_disk_traffic(cell, row->read.sum / row->tasks))
TEXT(most_read, cell_disk_traffic(cell, row->read.extreme))
TEXT(mean_written, cell_disk_traffic(cell, row->written.sum / row->tasks))
TEXT(most_written, cell_disk_traffic(cell, row->written.extreme))

static const struct field fields[] = {
    { "AveCPU", .text = mean_cpu, .width = 10 },
    { "AveDiskRead", .text = mean_read, .width = 12 },
    { "AveDiskWrite", .text = mean_written, .width = 12 },
    { "AveRSS", .text = mean_memory, .width = 10 },
    { "AveVMSize", .text = mean_space, .width = 10 },
    { "JobID", .text = step_text_id, .width = -12 },
    { "MaxDiskRead", .text = most_read, .width = 12 },
    { "MaxDiskWrite", .text = most_written, .width = 12 },
    { "MaxRSS", .text = peak_memory, .width = 10 },
    { "MaxRSSNode", .text = peak_memory_node, .width = 10 },
    { "MaxRSSTask", .text = peak_memory_task, .width = 10 },
    { "MaxVMSize", .text = most_space, .width = 10 },
    { "MaxVMSizeNode", .text = most_space_node, .width = 14 },
    { "MaxVMSizeTask", .text = most_space_task, .width = 14 },
    { "MinCPU", .text = least_cpu, .width = 10 },
    { "MinCPUNode", .text = least_cpu_node, .width = 10 },
    { "MinCPUTask", .text = least_cpu_task, .width = 10 },
    { "Nodelist", .text = node_list, .width = 20 },
    { "NTasks", .text = tasks, .width = 8 },
    { 0 },
};

#define AT(field) offsetof(struct sstat, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "jobs", .letter = 'j', .value = "IDS",
      .parse = option_steps, .offset = AT(selection),
      .help = "these jobs or steps, such as 7,8.0,9.batch" },
    { .name = "allsteps", .letter = 'a',
      .parse = option_flag, .offset = AT(all_steps),
      .help = "every step of a job, and not only the first" },
    { .name = "format", .alias = "fields", .letter = 'o', .value = "FIELDS",
      .parse = option_text, .offset = AT(format),
      .help = "these columns, such as JobID,AveCPU,MaxRSS%14" },
    { .name = "noheader", .letter = 'n',
      .parse = option_flag, .offset = AT(no_header),
      .help = "print no titles" },
    { .name = "parsable", .letter = 'p',
      .parse = option_flag, .offset = AT(parsable),
      .help = "end each field with a bar" },
    { .name = "parsable2", .letter = 'P',
      .parse = option_flag, .offset = AT(parsable2),
      .help = "put a bar between fields" },
    { .name = "helpformat", .letter = 'e', .lacking = "--help lists the fields" },
    { .name = "noconvert", .lacking = "memory is always in K" },
    { .name = "pidformat", .letter = 'i', .lacking = "a job's pids mean nothing outside it" },
    { .name = "verbose", .letter = 'v', .lacking = NO_SUCH_FEATURE },
    { 0 },
};
/* clang-format on */

static void print_fields(void)
{
    fields_print(fields);
}

static const struct command command = {
    .usage = "[OPTION...] [JOB[.STEP]...]\nShows what the steps of your running jobs use.",
    .groups = (const struct option_group[]){ { options, &sstat }, { 0 } },
    .takes_operands = true,
    .print_more_help = print_fields,
};

static void weigh(struct spread *spread, uint64_t value, bool seeks_least, const char *node,
                  uint32_t rank)
{
    uint64_t sum = spread->sum + value;
    if (!spread->node || (seeks_least ? value < spread->extreme : value > spread->extreme))
        *spread = (struct spread){ .extreme = value, .node = node, .rank = rank };
    spread->sum = sum;
}

static void add_tasks(void *context, const char *node, const Survey *survey)
{
    struct usage_row *row = context;
    for (size_t i = 0; i < survey->n_tasks; i++) {
        const TaskUsage *task = survey->tasks[i];
        if ((task->has_step ? task->step : BATCH_STEP) != row->step.step->id)
            continue;
        row->tasks++;
        weigh(&row->cpu, task->cpu_ms, true, node, task->rank);
        weigh(&row->resident, task->resident_bytes, false, node, task->rank);
        weigh(&row->peak, task->peak_bytes, false, node, task->rank);
        weigh(&row->address_space, task->virtual_bytes, false, node, task->rank);
        weigh(&row->read, task->read_bytes, false, node, task->rank);
        weigh(&row->written, task->written_bytes, false, node, task->rank);
    }
}

static int print_step(const struct table *table, const struct live_step *step, struct error *err)
{
    struct usage_row row = { .step = step->row };
    Query query = QUERY__INIT;
    MESSAGE_SET(&query, wants_usage, true);
    if (live_step_ask(step, &query, add_tasks, &row, err) < 0)
        return error_prefix(err, "job %u", step->row.job.job->status->id);
    if (row.tasks)
        table_print_row(table, &row, stdout);
    return 0;
}

static int run(int argc, char **argv, struct error *err)
{
    if (command_start(&command, argc, argv, &sstat.invocation, err) < 0)
        return -err->code;
    const struct words *operands = &sstat.invocation.line.operands;
    for (size_t i = 0; i < operands->count; i++)
        if (option_steps(operands->items[i], &sstat.selection, err) < 0)
            return -err->code;
    if (sstat.selection.jobs.count == 0)
        return error_set(err, EINVAL, "no job was named; give one, as in sstat -j 7");
    autotable struct table table = { 0 };
    if (table_parse_report(fields, sstat.format ?: DEFAULT_FORMAT, &table, err) < 0)
        return -err->code;
    if (sstat.parsable || sstat.parsable2)
        table_delimit(&table, "|", !sstat.parsable2);

    cleanup_with(job_filter_clear) struct job_filter filter = { 0 };
    cleanup_with(live_steps_clear) struct live_steps steps = { 0 };
    int status = live_steps_load(&filter, &sstat.selection, &steps, err);
    if (status < 0)
        return status;
    if (!sstat.no_header)
        table_print_titles(&table, stdout);
    if (status == 0 && steps.count == 0)
        command_complain("no steps running for job %u", sstat.selection.jobs.items[0].id);
    for (size_t i = 0; i < steps.count; i++) {
        bool is_first = i == 0 || steps.items[i - 1].allocation != steps.items[i].allocation;
        if ((is_first || sstat.all_steps || sstat.selection.names_steps) &&
            print_step(&table, &steps.items[i], err) < 0)
            return -err->code;
    }
    return status;
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
