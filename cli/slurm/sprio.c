/* sprio: shows what the priorities of waiting jobs are made of. */
#include <string.h>

#include "cli/command.h"
#include "cli/job_list.h"
#include "cli/lacking.h"
#include "cli/slurm/layout.h"
#include "cli/slurm/priority_table.h"
#include "cli/sorter.h"
#include "common/message.h"

struct sprio {
    struct job_filter filter;
    struct layout layout;
    bool normalized;
    bool only_weights;

    struct invocation invocation;
    struct job_list jobs; /* Left for exit to free, which is quicker. */
};

static struct sprio sprio = { .filter.with_factors = true };

#define AT(field) offsetof(struct sprio, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "jobs", .letter = 'j', .value = "IDS",
      .parse = option_job_ids, .offset = AT(filter.ids),
      .help = "only these jobs" },
    { .name = "user", .alias = "users", .letter = 'u', .value = "LIST",
      .parse = option_users, .offset = AT(filter.users),
      .help = "only jobs of these users" },
    { .name = "partition", .letter = 'p', .value = "LIST",
      .parse = option_words, .offset = AT(filter.partitions),
      .help = "only in these partitions" },
    { .name = "long", .letter = 'l',
      .parse = option_long, .offset = AT(layout),
      .help = "every factor, with user, account, QOS and nice" },
    { .name = "norm", .letter = 'n',
      .parse = option_flag, .offset = AT(normalized),
      .help = "factors from 0 to 1, without their weights" },
    { .name = "weights", .letter = 'w',
      .parse = option_flag, .offset = AT(only_weights),
      .help = "the weights, and no jobs" },
    { .name = "format", .letter = 'o', .value = "FORMAT", .variable = "SPRIO_FORMAT",
      .parse = option_format_letters, .offset = AT(layout),
      .help = "columns by letter, such as \"%.10i %Y\"" },
    { .name = "sort", .letter = 'S', .value = "KEYS", .variable = "SPRIO_SORT",
      .parse = option_text, .offset = AT(layout.sort),
      .help = "sort by these fields, such as r,-Y" },
    { .name = "noheader", .letter = 'h',
      .parse = option_flag, .offset = AT(layout.no_header),
      .help = "print no titles" },
    { .name = "clusters", .letter = 'M', .lacking = NO_CLUSTERS },
    { .name = "federation", .lacking = NO_CLUSTERS },
    { .name = "helpformat", .lacking = "--help lists the fields" },
    { .name = "local", .lacking = NO_CLUSTERS },
    { .name = "sibling", .lacking = NO_CLUSTERS },
    { .name = "verbose", .letter = 'v', .lacking = NO_SUCH_FEATURE },
    { 0 },
};
/* clang-format on */

static void print_fields(void)
{
    fields_print(sprio_fields);
}

static const struct command command = {
    .usage = "[OPTION...]\nShows what the priority of each job that stands in line is made of.",
    .groups = (const struct option_group[]){ { options, &sprio }, { 0 } },
    .print_more_help = print_fields,
};

static int compare_rows(const void *a, const void *b)
{
    const struct priority_row *left = a;
    const struct priority_row *right = b;
    return job_row_compare(a, b) ?: strcmp(left->factors->partition, right->factors->partition);
}

static int print_jobs(const struct table *table, const struct priority_weights *weights,
                      struct error *err)
{
    const struct job_list *jobs = &sprio.jobs;
    const struct words *partitions = &sprio.filter.partitions;
    if (job_list_load(&sprio.filter, &sprio.jobs, err) < 0)
        return -err->code;
    size_t most = 0;
    for (size_t i = 0; i < jobs->count; i++)
        most += jobs->rows[i].job->n_factors;

    autofree struct priority_row *rows = xcalloc(most, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        const JobInfo *job = jobs->rows[i].job;
        for (size_t j = 0; j < job->n_factors; j++)
            if (partitions->count == 0 || words_contain(partitions, job->factors[j]->partition))
                rows[count++] = (struct priority_row){ jobs->rows[i], job->factors[j], weights };
    }
    if (table_sort(sprio_fields, sprio.layout.sort ?: "", rows, count, sizeof *rows, compare_rows,
                   err) < 0)
        return -err->code;
    if (!sprio.layout.no_header)
        table_print_titles(table, stdout);
    for (size_t i = 0; i < count; i++)
        table_print_row(table, &rows[i], stdout);
    return 0;
}

static int run(int argc, char **argv, struct error *err)
{
    automessage ClusterInfo *cluster = NULL;
    if (command_start(&command, argc, argv, &sprio.invocation, err) < 0 ||
        cluster_info_load(&cluster, err) < 0)
        return -err->code;
    struct priority_weights weights = priority_weights_of(cluster);
    autofree char *format = priority_format(&weights, sprio.layout.is_long, sprio.normalized,
                                            sprio.filter.users.count > 0);
    autotable struct table table = { 0 };
    if (layout_table(&sprio.layout, sprio_fields, format, &table, err) < 0)
        return -err->code;
    if (!sprio.only_weights)
        return print_jobs(&table, &weights, err);

    if (!sprio.layout.no_header)
        table_print_titles(&table, stdout);
    priority_weights_print(&weights, &table, stdout);
    return 0;
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
