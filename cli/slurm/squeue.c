/* squeue: lists the jobs in the queue. */
#include "cli/cluster_choice.h"
#include "cli/cluster_info.h"
#include "cli/command.h"
#include "cli/job_list.h"
#include "cli/lacking.h"
#include "cli/slurm/fields.h"
#include "cli/slurm/json_jobs.h"
#include "cli/slurm/layout.h"
#include "cli/slurm/listing.h"
#include "cli/slurm/step_commands.h"
#include "common/message.h"

#define SHORT_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
#define STATE_FORMAT "%.18i %.2t"
#define DEFAULT_SORT "P,t,-p"
#define START_SORT "S,-p"

struct squeue {
    struct job_filter filter;
    struct selection steps;
    struct layout layout;
    struct listing listing;
    bool start;
    bool only_state;

    struct invocation invocation;
    struct table table;
    char *sort_keys;
    bool fails_for_unknown_job;
    struct sheet *sheet; /* Left for exit to free, which is quicker. */
};

static struct squeue squeue;

#define AT(field) offsetof(struct squeue, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "jobs", .letter = 'j', .value = "IDS",
      .parse = option_job_ids, .offset = AT(filter.ids),
      .help = "only these jobs, such as 7,8_2" },
    { .name = "user", .alias = "users", .letter = 'u', .value = "LIST", .variable = "SQUEUE_USERS",
      .parse = option_users, .offset = AT(filter.users),
      .help = "only jobs of these users" },
    { .name = "me",
      .parse = option_me, .offset = AT(filter.users),
      .help = "only your jobs" },
    { .name = "states", .letter = 't', .value = "LIST", .variable = "SQUEUE_STATES",
      .parse = option_states, .offset = AT(filter.states),
      .help = "only these states; all adds jobs that just ended" },
    { .name = "partition", .alias = "partitions", .letter = 'p', .value = "LIST",
      .variable = "SQUEUE_PARTITION", .parse = option_words, .offset = AT(filter.partitions),
      .help = "only jobs in these partitions" },
    { .name = "name", .alias = "names", .letter = 'n', .value = "LIST", .variable = "SQUEUE_NAMES",
      .parse = option_words, .offset = AT(filter.names),
      .help = "only jobs with these names" },
    { .name = "account", .alias = "accounts", .letter = 'A', .value = "LIST",
      .variable = "SQUEUE_ACCOUNT", .parse = option_words, .offset = AT(filter.accounts),
      .help = "only jobs of these accounts" },
    { .name = "qos", .letter = 'q', .value = "LIST", .variable = "SQUEUE_QOS",
      .parse = option_words, .offset = AT(filter.qos),
      .help = "only jobs with these QOS" },
    { .name = "nodelist", .alias = "nodes", .letter = 'w', .value = "NODES",
      .parse = option_nodes, .offset = AT(filter.nodes),
      .help = "only jobs on these nodes" },
    { .name = "all", .letter = 'a',
      .parse = option_needless,
      .help = "jobs of every partition (the default)" },
    { .name = "array", .letter = 'r', .variable = "SQUEUE_ARRAY",
      .parse = option_flag, .offset = AT(filter.unfold_arrays),
      .help = "a line for each waiting task of an array" },
    { .name = "start",
      .parse = option_flag, .offset = AT(start),
      .help = "when and where waiting jobs are expected to start" },
    { .name = "long", .letter = 'l',
      .parse = option_long, .offset = AT(layout),
      .help = "full states, and time limits" },
    { .name = "Format", .letter = 'O', .value = "FIELDS", .variable = "SQUEUE_FORMAT2",
      .parse = option_format_names, .offset = AT(layout),
      .help = "columns by name, such as JobID:.10,Name" },
    { .name = "format", .letter = 'o', .value = "FORMAT", .variable = "SQUEUE_FORMAT",
      .parse = option_format_letters, .offset = AT(layout),
      .help = "columns by letter, such as \"%.10i %j\"" },
    { .name = "sort", .letter = 'S', .value = "KEYS", .variable = "SQUEUE_SORT",
      .parse = option_text, .offset = AT(layout.sort),
      .help = "sort by these fields, such as u,-i" },
    { .name = "noheader", .letter = 'h',
      .parse = option_flag, .offset = AT(layout.no_header),
      .help = "print no titles" },
    { .name = "iterate", .letter = 'i', .value = "SECONDS",
      .parse = option_iterate, .offset = AT(layout),
      .help = "list again at this interval" },
    { .name = "hide",
      .parse = option_needless,
      .help = "changes nothing, since no partition is hidden" },
    { .name = "only-job-state",
      .parse = option_flag, .offset = AT(only_state),
      .help = "ids and states, unless a format is given" },
    { .name = "expand-patterns",
      .parse = option_needless,
      .help = "changes nothing, since file names are always expanded" },
    { .name = "sibling",
      .parse = option_needless,
      .help = "changes nothing, since there is one cluster" },
    { .name = "licenses", .letter = 'L', .lacking = NO_LICENSES },
    { .name = "priority", .letter = 'P', .lacking = "sprio has a line for each partition" },
    { .name = "reservation", .letter = 'R', .lacking = NO_RESERVATIONS },
    { .name = "steps", .letter = 's', .value = "IDS", .value_is_optional = true,
      .parse = option_steps, .offset = AT(steps),
      .help = "the running steps of your jobs, or these, such as 7.0" },
    { 0 },
};
/* clang-format on */

static void print_fields(void)
{
    fields_print(squeue_fields);
}

static const struct command command = {
    .usage = "[OPTION...]\nLists the jobs that are waiting, running or checkpointed.",
    .groups = (const struct option_group[]){ { options, &squeue },
                                             { listing_options, &squeue.listing },
                                             { 0 } },
    .print_more_help = print_fields,
};

static const char *own_format(void)
{
    if (squeue.only_state)
        return STATE_FORMAT;
    return squeue.start ? START_FORMAT : squeue.layout.is_long ? LONG_FORMAT : SHORT_FORMAT;
}

/* Estimates for a whole queue are costly, and portals poll for every field. */
static bool wants_starts(const struct table *table)
{
    for (size_t i = 0; squeue.filter.ids.count > 0 && i < table->count; i++)
        if (table->columns[i].field->traits & SHOWS_ESTIMATE)
            return true;
    return squeue.start || (squeue.listing.json && squeue.filter.ids.count > 0);
}

static int check_nodes(const struct hostlist *nodes, struct error *err)
{
    automessage ClusterInfo *cluster = NULL;
    if (nodes->count > 0 && cluster_info_load(&cluster, err) < 0)
        return -err->code;
    for (size_t i = 0; i < nodes->count; i++)
        if (!cluster_find_node(cluster, nodes->names[i]))
            return error_set(err, ENOENT, "Invalid node name %s; sinfo lists the nodes",
                             nodes->names[i]);
    return 0;
}

static int complete_filter(struct job_filter *filter, struct error *err)
{
    squeue.fails_for_unknown_job = filter->ids.count == 1 && filter->users.count == 0;
    if (filter->states || squeue.fails_for_unknown_job)
        filter->scope = LIST_JOBS__SCOPE__RECENT;
    filter->unfold_arrays |= squeue.only_state && squeue.listing.json;
    filter->with_starts = wants_starts(&squeue.table);
    return filter->states ? 0
                          : option_states(squeue.start ? "PD" : "PD,R,S,CG", &filter->states, err);
}

static int print_json(struct job_list *jobs, struct error *err)
{
    if (table_sort(squeue_fields, squeue.sort_keys, jobs->rows, jobs->count, sizeof *jobs->rows,
                   job_row_compare, err) < 0)
        return -err->code;
    (squeue.only_state ? json_print_states : json_print_queue)(jobs);
    return 0;
}

static int list_jobs(struct error *err)
{
    cleanup_with(job_list_clear) struct job_list jobs = { 0 };
    struct sheet *sheet = squeue.listing.json ? NULL : squeue.sheet;
    if (job_list_load_sheet(&squeue.filter, sheet, &jobs, err) < 0)
        return -err->code;
    /* Tools learn from this error that the job has left the queue. */
    if (squeue.fails_for_unknown_job && jobs.jobs_seen == 0)
        return error_set(err, ENOENT, "Invalid job id specified: job %u is not in the queue",
                         squeue.filter.ids.items[0].id);
    listing_remark(&squeue.listing, "cluster %s sent %zu jobs, which are filtered and sorted by %s",
                   jobs.cluster, jobs.jobs_seen, squeue.sort_keys);
    if (!sheet)
        return print_json(&jobs, err);
    layout_print_header(&squeue.layout, &squeue.table);
    sheet_print(sheet, stdout);
    return 0;
}

static int list_steps(struct error *err)
{
    if (squeue.listing.json || squeue.start || squeue.only_state)
        return error_set(err, ENOTSUP,
                         "--json, --start and --only-job-state do not go with --steps");
    return steps_list(&squeue.filter, &squeue.steps, &squeue.layout, err);
}

static int run(int argc, char **argv, struct error *err)
{
    struct layout *layout = &squeue.layout;
    if (command_start(&command, argc, argv, &squeue.invocation, err) < 0 ||
        cluster_choice_check(squeue.listing.clusters, &layout->cluster, err) < 0)
        return -err->code;
    layout->is_dated = squeue.listing.verbose;
    if (squeue.steps.takes_batch)
        return layout_repeat(layout, list_steps, err);
    squeue.sort_keys = xasprintf("%s,i", layout->sort ?: squeue.start ? START_SORT : DEFAULT_SORT);
    if (layout_table(layout, squeue_fields, own_format(), &squeue.table, err) < 0 ||
        sheet_new(&squeue.table, squeue_fields, squeue.sort_keys, &squeue.sheet, err) < 0 ||
        complete_filter(&squeue.filter, err) < 0 || check_nodes(&squeue.filter.nodes, err) < 0)
        return -err->code;
    return layout_repeat(layout, list_jobs, err);
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
