/* sacct: lists jobs from the accounts, those that have ended too. */
#include <string.h>

#include "cli/cluster_choice.h"
#include "cli/command.h"
#include "cli/instant.h"
#include "cli/job_list.h"
#include "cli/lacking.h"
#include "cli/slurm/attempts.h"
#include "cli/slurm/fields.h"
#include "cli/slurm/json_accounts.h"
#include "cli/slurm/listing.h"
#include "cli/slurm/sacct_steps.h"
#include "cli/slurm/sacct_window.h"
#include "cli/slurm/size_text.h"
#include "common/clock.h"

#define DEFAULT_FIELDS "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FIELDS "JobID,State,ExitCode"
#define LONG_FIELDS                                                                                \
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,"     \
    "MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,"  \
    "MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,"          \
    "ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,"               \
    "MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,"     \
    "ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"       \
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,"         \
    "TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot"

struct sacct {
    struct job_filter filter;
    struct selection selection;
    struct listing listing;
    bool truncate;
    bool all_users;
    bool allocations;
    bool duplicates;
    struct words fields;
    bool brief;
    bool is_long;
    bool lists_fields;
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

/* The user -1 is everybody. */
static int parse_users(const char *value, void *field, struct error *err)
{
    sacct.all_users = strcmp(value, "-1") == 0;
    return sacct.all_users ? 0 : option_more_users(value, field, err);
}

static int parse_time_limit(const char *value, void *field, struct error *err)
{
    uint32_t seconds = 0;
    if (parse_duration(value, &seconds, err) < 0)
        return -err->code;
    *(uint64_t *)field = seconds ?: UINT32_MAX;
    return 0;
}

#define NOT_KEPT "the accounts keep neither scripts nor environments"
#define AT(field) offsetof(struct sacct, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "jobs", .letter = 'j', .value = "IDS",
      .parse = option_selection, .offset = AT(selection),
      .help = "these jobs or steps (7.0), of any user and any day" },
    { .name = "user", .alias = "uid", .letter = 'u', .value = "LIST",
      .parse = parse_users, .offset = AT(filter.users),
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
      .parse = option_more_states, .offset = AT(filter.states),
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
    { .name = "group", .alias = "gid", .letter = 'g', .value = "LIST",
      .parse = option_more_groups, .offset = AT(filter.groups),
      .help = "only jobs of these groups" },
    { .name = "wckeys", .letter = 'W', .value = "LIST",
      .parse = option_more_words, .offset = AT(filter.wckeys),
      .help = "only jobs with these workload keys" },
    { .name = "reason", .letter = 'R', .value = "LIST",
      .parse = option_more_words, .offset = AT(filter.reasons),
      .help = "only jobs that now have these reasons" },
    { .name = "constraints", .letter = 'C', .value = "LIST",
      .parse = option_more_words, .offset = AT(filter.constraints),
      .help = "only jobs whose constraint has each of these" },
    { .name = "nnodes", .letter = 'i', .value = "MIN[-MAX]",
      .parse = option_range, .offset = AT(filter.node_count),
      .help = "only jobs with so many nodes" },
    { .name = "ncpus", .letter = 'I', .value = "MIN[-MAX]",
      .parse = option_range, .offset = AT(filter.cpus),
      .help = "only jobs with so many CPUs" },
    { .name = "timelimit-min", .letter = 'k', .value = "DURATION",
      .parse = parse_time_limit, .offset = AT(filter.time_limit_s.least),
      .help = "only jobs with this time limit; with -K, at least this" },
    { .name = "timelimit-max", .letter = 'K', .value = "DURATION",
      .parse = parse_time_limit, .offset = AT(filter.time_limit_s.most),
      .help = "only jobs with at most this time limit" },
    { .name = "truncate", .letter = 'T',
      .parse = option_flag, .offset = AT(truncate),
      .help = "cut times to those of -S and -E" },
    { .name = "allocations", .letter = 'X',
      .parse = option_flag, .offset = AT(allocations),
      .help = "no lines for steps" },
    { .name = "duplicates", .letter = 'D',
      .parse = option_flag, .offset = AT(duplicates),
      .help = "a line for each attempt of a job" },
    { .name = "array",
      .parse = option_flag, .offset = AT(filter.unfold_arrays),
      .help = "a line for each waiting task of an array" },
    { .name = "format", .alias = "fields", .letter = 'o', .value = "FIELDS", .rival = "long",
      .parse = option_more_words, .offset = AT(fields),
      .help = "columns, such as JobID,JobName%30,State" },
    { .name = "brief", .letter = 'b',
      .parse = option_flag, .offset = AT(brief),
      .help = "the columns " BRIEF_FIELDS },
    { .name = "long", .letter = 'l', .rival = "format",
      .parse = option_flag, .offset = AT(is_long),
      .help = "the columns of use and resources" },
    { .name = "helpformat", .alias = "help-fields", .letter = 'e',
      .parse = option_flag, .offset = AT(lists_fields),
      .help = "print the names of the fields" },
    { .name = "units", .value = "K|M|G|T|P",
      .parse = option_units,
      .help = "show sizes in this unit" },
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
    { .name = "allclusters", .letter = 'L',
      .parse = option_needless,
      .help = "changes nothing, since there is one cluster" },
    { .name = "expand-patterns",
      .parse = option_needless,
      .help = "changes nothing, since file names are always expanded" },
    { .name = "associations", .letter = 'x', .lacking = "use --accounts and --user" },
    { .name = "batch-script", .letter = 'B', .lacking = NOT_KEPT },
    { .name = "file", .letter = 'f', .lacking = NO_SUCH_FEATURE },
    { .name = "flags", .letter = 'F', .lacking = NO_SUCH_FEATURE },
    { .name = "helpreason", .lacking = "sublet why explains a job's reason" },
    { .name = "helpstate", .lacking = "states have the names and codes of squeue's" },
    { .name = "use-local-uid", .lacking = "a job keeps the name that its user had" },
    { .name = "whole-hetjob", .lacking = NO_SUCH_FEATURE },
    { .name = "completion", .letter = 'c', .lacking = NO_SUCH_FEATURE },
    { .name = "env-vars", .lacking = NOT_KEPT },
    { 0 },
};
/* clang-format on */

static void print_fields(void)
{
    fields_print(sacct_fields);
}

static const struct command command = {
    .usage = "[OPTION...]\nLists your jobs since midnight, those that have ended too.",
    .groups = (const struct option_group[]){ { options, &sacct },
                                             { listing_options, &sacct.listing },
                                             { 0 } },
    .print_more_help = print_fields,
};

static void print_field_names(void)
{
    for (size_t i = 0; sacct_fields[i].name; i++)
        printf("%-19s%c", sacct_fields[i].name,
               i % 4 == 3 || !sacct_fields[i + 1].name ? '\n' : ' ');
}

/* -b, -l and each -o add columns. SACCT_FORMAT stands in only for the default ones. */
static int make_table(struct table *table, struct error *err)
{
    if (sacct.is_long)
        words_add(&sacct.fields, LONG_FIELDS);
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

static bool needs_steps(const struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->columns[i].field->traits & SUMS_UP_STEPS)
            return true;
    return !sacct.allocations || sacct.listing.json;
}

static int complete_filter(struct job_filter *filter, struct error *err)
{
    const struct job_ids *named = &sacct.selection.jobs;
    bool by_id = named->count > 0;
    for (size_t i = 0; i < named->count; i++)
        job_ids_add(&filter->ids, named->items[i].id, named->items[i].tasks);
    filter->time_limit_s.most = filter->time_limit_s.most ?: filter->time_limit_s.least;
    if (sacct.all_users)
        filter->users.count = 0;
    else if (filter->users.count == 0 && !by_id && filter->nodes.count == 0 && geteuid() != 0)
        option_me(NULL, &filter->users, err);
    if (!filter->since && !by_id && parse_start("today", &filter->since, err) < 0)
        return -err->code;
    if (filter->until && filter->until <= filter->since)
        return error_set(err, EINVAL, "--endtime is before %s; give an earlier --starttime",
                         format_instant(filter->since).text);
    listing_remark(&sacct.listing, "listing the jobs that were in the queue between %s and %s",
                   format_instant(filter->since).text,
                   format_instant(filter->until ? filter->until - 1 : wall_clock_ms()).text);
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
    for (size_t i = 0; !sacct.allocations && i < row->job->n_steps; i++)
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

static int load_jobs(const struct table *table, struct job_list *jobs, struct error *err)
{
    struct job_filter *filter = &sacct.filter;
    filter->with_steps = needs_steps(table);
    if (complete_filter(filter, err) < 0 || job_list_load(filter, jobs, err) < 0)
        return -err->code;
    if (jobs->count > 1)
        qsort(jobs->rows, jobs->count, sizeof *jobs->rows, job_row_compare);
    for (size_t i = 0; sacct.truncate && i < jobs->count; i++)
        job_cut_to_window(&jobs->rows[i], filter->since, filter->until);
    return 0;
}

static int run(int argc, char **argv, struct error *err)
{
    struct job_list *jobs = &sacct.jobs;
    autotable struct table table = { 0 };
    if (command_start(&command, argc, argv, &sacct.invocation, err) < 0)
        return -err->code;
    if (sacct.lists_fields) {
        print_field_names();
        return 0;
    }
    if (sacct.listing.json && sacct.duplicates)
        return error_set(err, ENOTSUP, "--json has no attempts; use --duplicates with --parsable2");
    if (make_table(&table, err) < 0 ||
        cluster_choice_check(sacct.listing.clusters, NULL, err) < 0 ||
        load_jobs(&table, jobs, err) < 0)
        return -err->code;
    if (sacct.listing.json) {
        json_print_accounts(jobs, sacct.allocations ? NULL : &sacct.selection);
        return 0;
    }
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
