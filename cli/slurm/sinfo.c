/* sinfo: lists the partitions and their nodes. */
#include <string.h>

#include "cli/cluster_choice.h"
#include "cli/command.h"
#include "cli/job_list.h"
#include "cli/lacking.h"
#include "cli/slurm/fields.h"
#include "cli/slurm/json_cluster.h"
#include "cli/slurm/layout.h"
#include "cli/slurm/listing.h"
#include "cli/slurm/node_groups.h"
#include "cli/sorter.h"
#include "common/message.h"

enum {
    LEAST_NAME_WIDTH = 9
};

struct sinfo {
    struct node_filter filter;
    struct layout layout;
    struct listing listing;
    bool summarize;
    bool list_reasons;

    struct invocation invocation;
};

static struct sinfo sinfo;

/* Those without bits are Slurm's, and no node here is ever in them. */
static const struct {
    const char *name;
    uint32_t states;
} state_names[] = {
    { "all", UINT32_MAX },
    { "allocated", 1U << NODE_ALLOCATED | 1U << NODE_MIXED },
    { "down", 1U << NODE_DOWN },
    { "drain", 1U << NODE_DRAINED | 1U << NODE_DRAINING },
    { "drained", 1U << NODE_DRAINED },
    { "draining", 1U << NODE_DRAINING },
    { "idle", 1U << NODE_IDLE | 1U << NODE_DRAINED },
    { "mixed", 1U << NODE_MIXED },
    { "no_respond", 1U << NODE_DOWN },
    { "completing", 0 },
    { "fail", 0 },
    { "future", 0 },
    { "maint", 0 },
    { "planned", 0 },
    { "powered_down", 0 },
    { "reserved", 0 },
    { "unknown", 0 },
};

static int parse_node_states(const char *value, void *field, struct error *err)
{
    autowords struct words names = { 0 };
    if (option_words(value, &names, err) < 0)
        return -err->code;
    uint32_t states = 1U << 31; /* No state's bit: it keeps the filter on. */
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        size_t known = 0;
        while (known < ARRAY_LENGTH(state_names) &&
               strncasecmp(state_names[known].name, name, strlen(name)) != 0)
            known++;
        if (known == ARRAY_LENGTH(state_names))
            return error_set(err, EINVAL,
                             "Bad state string: \"%s\"; give idle, mixed, allocated, drain or down",
                             name);
        states |= state_names[known].states;
    }
    *(uint32_t *)field = states;
    return 0;
}

#define AT(field) offsetof(struct sinfo, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "partition", .alias = "partitions", .letter = 'p', .value = "LIST",
      .variable = "SINFO_PARTITION", .parse = option_words, .offset = AT(filter.partitions),
      .help = "only these partitions" },
    { .name = "nodes", .letter = 'n', .value = "NODES",
      .parse = option_nodes, .offset = AT(filter.nodes),
      .help = "only these nodes" },
    { .name = "states", .letter = 't', .value = "LIST",
      .parse = parse_node_states, .offset = AT(filter.states),
      .help = "only nodes that are idle, mixed, allocated, drained or down" },
    { .name = "dead", .letter = 'd',
      .parse = option_flag, .offset = AT(filter.only_dead),
      .help = "only nodes that do not respond" },
    { .name = "responding", .letter = 'r',
      .parse = option_flag, .offset = AT(filter.only_responding),
      .help = "only nodes that do" },
    { .name = "all", .letter = 'a',
      .parse = option_needless,
      .help = "every partition (the default)" },
    { .name = "Node", .letter = 'N',
      .parse = option_flag, .offset = AT(filter.by_node),
      .help = "a line for each node in each partition" },
    { .name = "summarize", .letter = 's',
      .parse = option_flag, .offset = AT(summarize),
      .help = "a line for each partition" },
    { .name = "list-reasons", .letter = 'R',
      .parse = option_flag, .offset = AT(list_reasons),
      .help = "nodes that are down or drained, by their reason" },
    { .name = "exact", .letter = 'e',
      .parse = option_flag, .offset = AT(filter.exact),
      .help = "keep nodes of different sizes on separate lines" },
    { .name = "long", .letter = 'l',
      .parse = option_long, .offset = AT(layout),
      .help = "more columns" },
    { .name = "Format", .letter = 'O', .value = "FIELDS",
      .parse = option_format_names, .offset = AT(layout),
      .help = "columns by name, such as NodeList:10,CPUs" },
    { .name = "format", .letter = 'o', .value = "FORMAT", .variable = "SINFO_FORMAT",
      .parse = option_format_letters, .offset = AT(layout),
      .help = "columns by letter, such as \"%P %.6D\"" },
    { .name = "sort", .letter = 'S', .value = "KEYS", .variable = "SINFO_SORT",
      .parse = option_text, .offset = AT(layout.sort),
      .help = "sort by these fields, such as P,-m" },
    { .name = "noheader", .letter = 'h',
      .parse = option_flag, .offset = AT(layout.no_header),
      .help = "print no titles" },
    { .name = "iterate", .letter = 'i', .value = "SECONDS",
      .parse = option_iterate, .offset = AT(layout),
      .help = "list again at this interval" },
    { .name = "hide",
      .parse = option_needless,
      .help = "changes nothing, since no partition is hidden" },
    { .name = "future", .letter = 'F',
      .parse = option_needless,
      .help = "changes nothing, since no node is in that state" },
    { .name = "reservation", .letter = 'T', .lacking = NO_RESERVATIONS },
    { 0 },
};
/* clang-format on */

static void print_fields(void)
{
    fields_print(sinfo_fields);
}

static const struct command command = {
    .usage = "[OPTION...]\nLists the partitions, and the states of their nodes.",
    .groups = (const struct option_group[]){ { options, &sinfo },
                                             { listing_options, &sinfo.listing },
                                             { 0 } },
    .print_more_help = print_fields,
};

static size_t wider(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t widest_partition(const ClusterInfo *cluster)
{
    const struct words *wanted = &sinfo.filter.partitions;
    size_t width = LEAST_NAME_WIDTH;
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        const PartitionInfo *each = cluster->partitions[i];
        if (wanted->count == 0 || words_contain(wanted, each->name))
            width = wider(width, strlen(each->name) + (each->is_default ? 1 : 0));
    }
    return width;
}

static size_t widest_node(const ClusterInfo *cluster)
{
    size_t width = LEAST_NAME_WIDTH;
    for (size_t i = 0; i < cluster->n_nodes; i++)
        width = wider(width, strlen(cluster->nodes[i]->name));
    return width;
}

/* "%#P" and "%#N" have the width of the longest name. The caller frees the result. */
static char *with_widths(const char *format, const ClusterInfo *cluster)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (bool in_field = false; *format; format++) {
        if (in_field && *format == '#')
            fprintf(stream, "%zu", (format[1] == 'N' ? widest_node : widest_partition)(cluster));
        else
            fputc(*format, stream);
        in_field = in_field ? *format == '.' : *format == '%';
    }
    fclose(stream);
    return text;
}

static const char *own_format(void)
{
    bool is_long = sinfo.layout.is_long;
    if (sinfo.summarize)
        return "%#P %.5a %.10l %.16F %N";
    if (sinfo.filter.by_node)
        return is_long ? "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                       : "%#N %.6D %.#P %6t";
    if (sinfo.list_reasons)
        return is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
    return is_long ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %11i %N"
                   : "%#P %.5a %.10l %.6D %.6t %N";
}

static int make_table(const ClusterInfo *cluster, struct table *out, struct error *err)
{
    if (sinfo.listing.json)
        return table_parse_names(sinfo_fields, JSON_GROUPING, out, err);
    struct layout layout = sinfo.layout;
    autofree char *format = with_widths(layout.format ?: own_format(), cluster);
    layout.format = layout.by_name ? layout.format : NULL;
    return layout_table(&layout, sinfo_fields, format, out, err);
}

static int list_nodes(struct error *err)
{
    automessage ClusterInfo *cluster = NULL;
    autotable struct table table = { 0 };
    if (cluster_info_load(&cluster, err) < 0 || make_table(cluster, &table, err) < 0)
        return -err->code;
    listing_remark(&sinfo.listing, "cluster %s has %zu nodes in %zu partitions", cluster->name,
                   cluster->n_nodes, cluster->n_partitions);

    cleanup_with(node_groups_clear) struct node_groups groups =
        node_groups_make(cluster, &sinfo.filter, &table);
    const char *keys = sinfo.layout.sort ?: sinfo.filter.by_node ? "n" : "";
    if (table_sort(sinfo_fields, keys, groups.rows, groups.count, sizeof *groups.rows,
                   node_group_compare, err) < 0)
        return -err->code;
    if (sinfo.listing.json) {
        json_print_node_groups(cluster, &groups);
        return 0;
    }
    layout_print_header(&sinfo.layout, &table);
    for (size_t i = 0; i < groups.count; i++)
        table_print_row(&table, &groups.rows[i], stdout);
    return 0;
}

static int run(int argc, char **argv, struct error *err)
{
    if (command_start(&command, argc, argv, &sinfo.invocation, err) < 0 ||
        cluster_choice_check(sinfo.listing.clusters, &sinfo.layout.cluster, err) < 0)
        return -err->code;
    if (sinfo.list_reasons && !sinfo.filter.states)
        sinfo.filter.states = 1U << NODE_DOWN | 1U << NODE_DRAINING | 1U << NODE_DRAINED;
    sinfo.filter.exact |= sinfo.listing.json;
    sinfo.layout.is_dated = sinfo.listing.verbose;
    return layout_repeat(&sinfo.layout, list_nodes, err);
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
