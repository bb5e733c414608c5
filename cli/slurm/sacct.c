/* sacct: lists jobs from the accounts, those that have ended too. */
#include "cli/command.h"
#include "cli/instant.h"
#include "cli/job_list.h"
#include "cli/lacking.h"
#include "cli/slurm/attempts.h"
#include "cli/slurm/fields.h"
#include "cli/slurm/sacct_steps.h"
#include "common/clock.h"

#define DEFAULT_FIELDS "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FIELDS "JobID,State,ExitCode"

struct sacct {
    struct job_filter filter;
    struct selection selection;
    bool all_users;
    bool allocations;
    bool duplicates;
    struct words fields;
    bool brief;
    bool no_header;
    bool parsable;
    bool parsable2;
    const char *delimiter;

    struct invocation invocation;
    struct job_list jobs; /* Left for exit to free, which is quicker. */
};

static struct sacct sacct = { .filter.scope = LIST_JOBS__SCOPE__HISTORY };

/* It leaves at least 1, since 0 means that the option was not given. */
static int parse_start(const char *value, void *field, struct error *err)
{
    int64_t seconds = 0;
    if (parse_instant(value, wall_clock_ms() / 1000, &seconds, err) < 0)
        return -err->code;
    *(int64_t *)field = seconds > 0 ? seconds * 1000 : 1;
    return 0;
}

/* The window has all of its last second. */
static int parse_end(const char *value, void *field, struct error *err)
{
    if (parse_start(value, field, err) < 0)
        return -err->code;
    *(int64_t *)field += 1000;
    return 0;
}

#define AT(field) offsetof(struct sacct, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "jobs", .letter = 'j', .value = "IDS",
      .parse = option_selection, .offset = AT(selection),
      .help = "these jobs or steps (7.0), of any user and any day" },
    { .name = "user", .alias = "uid", .letter = 'u', .value = "LIST",
      .parse = option_users, .offset = AT(filter.users),
      .help = "jobs of these users, and not your own" },
    { .name = "allusers", .letter = 'a',
      .parse = option_flag, .offset = AT(all_users),
      .help = "jobs of every user (the default for root)" },
    { .name = "starttime", .letter = 'S', .value = "TIME",
      .parse = parse_start, .offset = AT(filter.since),
      .help = "jobs that had not ended by then (midnight)" },
    { .name = "endtime", .letter = 'E', .value = "TIME",
      .parse = parse_end, .offset = AT(filter.until),
      .help = "jobs that were submitted by then" },
    { .name = "state", .alias = "states", .letter = 's', .value = "LIST",
      .parse = option_states, .offset = AT(filter.states),
      .help = "only jobs that are now in these states" },
    { .name = "name", .value = "LIST",
      .parse = option_more_words, .offset = AT(filter.names),
      .help = "only jobs with these names" },
    { .name = "partition", .letter = 'r', .value = "LIST",
      .parse = option_more_words, .offset = AT(filter.partitions),
      .help = "only jobs in these partitions" },
    { .name = "accounts", .letter = 'A', .value = "LIST",
      .parse = option_more_words, .offset = AT(filter.accounts),
      .help = "only jobs of these accounts" },
    { .name = "qos", .letter = 'q', .value = "LIST",
      .parse = option_more_words, .offset = AT(filter.qos),
      .help = "only jobs with these QOS" },
    { .name = "nodelist", .letter = 'N', .value = "NODES",
      .parse = option_nodes, .offset = AT(filter.nodes),
      .help = "only jobs that last ran on these nodes" },
    { .name = "allocations", .letter = 'X',
      .parse = option_flag, .offset = AT(allocations),
      .help = "no lines for steps" },
    { .name = "duplicates", .letter = 'D',
      .parse = option_flag, .offset = AT(duplicates),
      .help = "a line for each attempt of a job" },
    { .name = "array",
      .parse = option_flag, .offset = AT(filter.unfold_arrays),
      .help = "a line for each waiting task of an array" },
    { .name = "format", .alias = "fields", .letter = 'o', .value = "FIELDS",
      .parse = option_more_words, .offset = AT(fields),
      .help = "columns, such as JobID,JobName%30,State" },
    { .name = "brief", .letter = 'b',
      .parse = option_flag, .offset = AT(brief),
      .help = "the columns " BRIEF_FIELDS },
    { .name = "noheader", .letter = 'n',
      .parse = option_flag, .offset = AT(no_header),
      .help = "print no titles" },
    { .name = "parsable", .letter = 'p',
      .parse = option_flag, .offset = AT(parsable),
      .help = "whole values, with a | after each" },
    { .name = "parsable2", .letter = 'P',
      .parse = option_flag, .offset = AT(parsable2),
      .help = "whole values, with a | between them" },
    { .name = "delimiter", .value = "TEXT",
      .parse = option_text, .offset = AT(delimiter),
      .help = "put this in place of that |" },
    { .name = "allclusters", .letter = 'L', .lacking = NO_CLUSTERS },
    { .name = "batch-script", .letter = 'B', .lacking = NO_SUCH_FEATURE },
    { .name = "clusters", .letter = 'M', .lacking = NO_CLUSTERS },
    { .name = "completion", .letter = 'c', .lacking = NO_SUCH_FEATURE },
    { .name = "constraints", .letter = 'C', .lacking = NO_SUCH_FEATURE },
    { .name = "env-vars", .lacking = NO_SUCH_FEATURE },
    { .name = "expand-patterns", .lacking = "file names are always expanded" },
    { .name = "federation", .lacking = NO_CLUSTERS },
    { .name = "group", .alias = "gid", .letter = 'g', .lacking = NO_SUCH_FEATURE },
    { .name = "helpformat", .letter = 'e', .lacking = "--help lists the fields" },
    { .name = "json", .lacking = NO_STRUCTURED_OUTPUT },
    { .name = "local", .lacking = NO_CLUSTERS },
    { .name = "long", .letter = 'l', .lacking = "choose the fields with --format" },
    { .name = "ncpus", .letter = 'I', .lacking = NO_SUCH_FEATURE },
    { .name = "nnodes", .letter = 'i', .lacking = NO_SUCH_FEATURE },
    { .name = "noconvert", .lacking = NO_SUCH_FEATURE },
    { .name = "reason", .letter = 'R', .lacking = NO_SUCH_FEATURE },
    { .name = "timelimit-max", .letter = 'K', .lacking = NO_SUCH_FEATURE },
    { .name = "timelimit-min", .letter = 'k', .lacking = NO_SUCH_FEATURE },
    { .name = "truncate", .letter = 'T', .lacking = NO_SUCH_FEATURE },
    { .name = "units", .lacking = NO_SUCH_FEATURE },
    { .name = "verbose", .letter = 'v', .lacking = NO_SUCH_FEATURE },
    { .name = "wckeys", .letter = 'W', .lacking = NO_WORKLOAD_KEYS },
    { .name = "yaml", .lacking = NO_STRUCTURED_OUTPUT },
    { 0 },
};
/* clang-format on */

static void print_fields(void)
{
    fields_print(sacct_fields);
}

static const struct command command = {
    .usage = "[OPTION...]\nLists your jobs since midnight, those that have ended too.",
    .groups = (const struct option_group[]){ { options, &sacct }, { 0 } },
    .print_more_help = print_fields,
};

/* -b and each -o add columns. SACCT_FORMAT stands in only for the default ones. */
static int make_table(struct table *table, struct error *err)
{
    autofree char *chosen = join_with_commas(sacct.fields.items, sacct.fields.count);
    autofree char *format = xasprintf("%s,%s", sacct.brief ? BRIEF_FIELDS : "", chosen);
    const char *preferred = getenv("SACCT_FORMAT");
    const char *usual = preferred && *preferred ? preferred : DEFAULT_FIELDS;
    if (table_parse_report(sacct_fields, sacct.brief || *chosen ? format : usual, table, err) < 0)
        return error_prefix(err, "Invalid field requested");
    if (sacct.parsable || sacct.parsable2)
        table_delimit(table, sacct.delimiter ?: "|", !sacct.parsable2);
    else if (sacct.delimiter)
        return error_set(err, EINVAL, "--delimiter needs --parsable or --parsable2");
    return 0;
}

static int complete_filter(struct job_filter *filter, struct error *err)
{
    const struct job_ids *named = &sacct.selection.jobs;
    bool by_id = named->count > 0;
    for (size_t i = 0; i < named->count; i++)
        job_ids_add(&filter->ids, named->items[i].id, named->items[i].tasks);
    filter->with_steps = !sacct.allocations;
    if (sacct.all_users)
        filter->users.count = 0;
    else if (filter->users.count == 0 && !by_id && geteuid() != 0)
        option_me(NULL, &filter->users, err);
    if (!filter->since && !by_id && parse_start("today", &filter->since, err) < 0)
        return -err->code;
    if (filter->until && filter->until <= filter->since)
        return error_set(err, EINVAL, "--endtime is before %s; give an earlier --starttime",
                         format_instant(filter->since).text);
    return 0;
}

/* The chosen columns, for each kind of row. */
struct tables {
    const struct table *job;
    struct table step, last_attempt, earlier_attempt;
};

static void print_allocation(const struct tables *tables, const struct job_row *row)
{
    size_t count = sacct.duplicates ? attempt_row_count(row->job) : 0;
    if (count == 0)
        table_print_row(tables->job, row, stdout);
    for (size_t i = 0; i < count; i++)
        table_print_row(i + 1 < count ? &tables->earlier_attempt : &tables->last_attempt,
                        &(struct attempt_row){ *row, i }, stdout);
}

static void print_job(const struct tables *tables, const struct job_row *row)
{
    if (sacct.allocations || selection_shows(&sacct.selection, row, WHOLE_JOB))
        print_allocation(tables, row);
    for (size_t i = 0; i < row->job->n_steps; i++)
        if (selection_shows(&sacct.selection, row, row->job->steps[i]->id))
            table_print_row(&tables->step, &(struct step_row){ *row, row->job->steps[i] }, stdout);
}

static void print_jobs(const struct table *table, const struct job_list *jobs)
{
    struct tables tables = { .job = table,
                             .step = step_table_like(table),
                             .last_attempt = table_with_fields(table, attempt_fields) };
    tables.earlier_attempt = table_with_fields(&tables.last_attempt, blank_totals);
    for (size_t i = 0; i < jobs->count; i++)
        print_job(&tables, &jobs->rows[i]);
    free(tables.step.columns);
    free(tables.last_attempt.columns);
    free(tables.earlier_attempt.columns);
}

static int run(int argc, char **argv, struct error *err)
{
    struct job_list *jobs = &sacct.jobs;
    autotable struct table table = { 0 };
    if (command_start(&command, argc, argv, &sacct.invocation, err) < 0 ||
        make_table(&table, err) < 0 || complete_filter(&sacct.filter, err) < 0 ||
        job_list_load(&sacct.filter, jobs, err) < 0)
        return -err->code;

    if (jobs->count > 1)
        qsort(jobs->rows, jobs->count, sizeof *jobs->rows, job_row_compare);
    if (!sacct.no_header)
        table_print_titles(&table, stdout);
    print_jobs(&table, jobs);
    return 0;
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
