#include "scheduler/sim/options.h"

#include <getopt.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"

/* As docs/simulation.md derives them from measurements. */
static const struct costs default_costs = {
    .dump_rate = 5 << 10,
    .restore_rate = 5 << 10,
    .transfer_rate = 1200,
};

static const uint64_t max_size_mib = UINT64_C(1) << 30;

enum scope {
    FOR_BOTH,
    FOR_POOL,
    FOR_SITE,
};

struct row {
    const char *name;
    const char *arg; /* NULL for a flag. */
    enum scope scope;
    int (*parse)(const char *text, void *field, struct error *err);
    size_t offset;
    const char *help;
};

static int set_flag(const char *text, void *field, struct error *err)
{
    *(bool *)field = true;
    return 0;
}

static int set_text(const char *text, void *field, struct error *err)
{
    *(const char **)field = text;
    return 0;
}

static int parse_cpus(const char *text, void *field, struct error *err)
{
    return parse_count(text, 1, MAX_POOL_CPUS, field, err);
}

static int parse_policy(const char *text, void *is_fcfs, struct error *err)
{
    *(bool *)is_fcfs = strcasecmp(text, "fcfs") == 0;
    if (!*(bool *)is_fcfs && strcasecmp(text, "easy") != 0)
        return error_set(err, EINVAL, "\"%s\" is neither easy nor fcfs", text);
    return 0;
}

static int parse_sharings(const char *text, void *mask, struct error *err)
{
    g_auto(GStrv) names = g_strsplit(text, ",", 0);
    for (char **name = names; *name; name++) {
        enum sharing sharing = 0;
        while (sharing < SHARING_COUNT && strcasecmp(*name, sharing_name(sharing)) != 0)
            sharing++;
        if (sharing == SHARING_COUNT)
            return error_set(err, EINVAL, "\"%s\" is not none, requeue or checkpoint", *name);
        *(unsigned *)mask |= 1U << sharing;
    }
    return 0;
}

static int parse_mib(const char *text, void *field, struct error *err)
{
    uint64_t *mib = field;
    if (parse_size(text, mib, err) < 0)
        return -err->code;
    if (*mib == 0 || *mib > max_size_mib)
        return error_set(err, ERANGE, "it must lie between 1M and %s",
                         format_size(max_size_mib).text);
    return 0;
}

#define FIELD(name) offsetof(struct sim_options, name)

static const struct row rows[] = {
    { "cpus", "N", FOR_POOL, parse_cpus, FIELD(cpus),
      "the size of the pool (the trace's MaxProcs)" },
    { "policy", "easy|fcfs", FOR_POOL, parse_policy, FIELD(is_fcfs),
      "with backfill or without (easy)" },
    { "config", "FILE", FOR_SITE, set_text, FIELD(config), "the site's configuration" },
    { "owners", "FILE", FOR_SITE, set_text, FIELD(owners),
      "lines of a group in the trace and its Owner: \"283 physics\"" },
    { "sharing", "LIST", FOR_SITE, parse_sharings, FIELD(sharings),
      "some of none,requeue,checkpoint (all)" },
    { "dump-rate", "SIZE", FOR_SITE, parse_mib, FIELD(costs.dump_rate),
      "what a node dumps in a second (5G)" },
    { "restore-rate", "SIZE", FOR_SITE, parse_mib, FIELD(costs.restore_rate),
      "what it restores (5G)" },
    { "transfer-rate", "SIZE", FOR_SITE, parse_mib, FIELD(costs.transfer_rate),
      "what it fetches from another node (1200M)" },
    { "used-per-cpu", "SIZE", FOR_SITE, parse_mib, FIELD(costs.memory_per_cpu_mib),
      "memory in use where the trace has none (all of a job's)" },
    { "json", NULL, FOR_BOTH, set_flag, FIELD(json), "print JSON instead of a table" },
    { "help", NULL, FOR_BOTH, set_flag, FIELD(help), "print this" },
};

void sim_options_print_help(void)
{
    puts("Usage: sublet sim [--cpus N] [--policy easy|fcfs] [--json] TRACE\n"
         "       sublet sim --config FILE [--owners FILE] [OPTION...] TRACE\n\n"
         "Replays a trace through the scheduler: on one pool of CPUs in order of arrival, or on a\n"
         "site, under each way of sharing the owners' nodes. TRACE is in the Standard Workload\n"
         "Format, plain or compressed, or - for stdin. Defaults are in parentheses.\n");
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        autofree char *usage =
            xasprintf("%s%s%s", rows[i].name, rows[i].arg ? "=" : "", rows[i].arg ?: "");
        printf("  --%-19s  %s\n", usage, rows[i].help);
    }
}

static int refuse_option(const char *word, struct error *err)
{
    autofree char *name = xstrndup(word, strcspn(word, "="));
    struct spelling spelling = { .typed = name + strspn(name, "-") };
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
        spelling_offer(&spelling, rows[i].name);
    if (spelling.nearest)
        return error_set(err, EINVAL, "unexpected \"%s\"; did you mean --%s?", word,
                         spelling.nearest);
    return error_set(err, EINVAL, "unexpected \"%s\"; see \"sublet sim --help\"", word);
}

/* `given` has the name of an option of each scope, or NULL. */
static int check_options(const struct sim_options *options, const char *const given[],
                         struct error *err)
{
    if (options->config && given[FOR_POOL])
        return error_set(err, EINVAL,
                         "--config gives the nodes and the scheduling policy, so leave out --%s",
                         given[FOR_POOL]);
    if (!options->config && given[FOR_SITE])
        return error_set(err, EINVAL, "--%s needs --config", given[FOR_SITE]);
    if (!options->trace)
        return error_set(err, EINVAL, "name a trace, or - for stdin; see \"sublet sim --help\"");
    return 0;
}

static int take_trace(const char *word, struct sim_options *options, struct error *err)
{
    if (options->trace)
        return error_set(err, EINVAL, "\"%s\" and \"%s\" are two traces; name one", options->trace,
                         word);
    options->trace = word;
    return 0;
}

static int take_option(const struct row *row, const char *value, struct sim_options *options,
                       struct error *err)
{
    if (row->arg && !*value)
        return error_set(err, EINVAL, "--%s: the value is empty", row->name);
    if (row->parse(value, (char *)options + row->offset, err) < 0)
        return error_prefix(err, "--%s", row->name);
    return 0;
}

int sim_options_parse(int argc, char **argv, struct sim_options *out, struct error *err)
{
    enum {
        OPERAND = 1,
        FIRST_ROW = 256,
    };
    struct option table[ARRAY_LENGTH(rows) + 1] = { 0 };
    for (int i = 0; i < (int)ARRAY_LENGTH(rows); i++)
        table[i] = (struct option){ rows[i].name, rows[i].arg != NULL, NULL, FIRST_ROW + i };
    *out = (struct sim_options){ .costs = default_costs };
    const char *given[FOR_SITE + 1] = { 0 };
    while (optind < argc) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, "-:h", table, NULL);
        int result = 0;
        if (code < 0)
            break;
        if (code == 'h')
            out->help = true;
        else if (code == ':')
            result = error_set(err, EINVAL, "%s needs a value", word);
        else if (code == OPERAND)
            result = take_trace(optarg, out, err);
        else if (code < FIRST_ROW)
            result = refuse_option(word, err);
        else
            result = take_option(&rows[code - FIRST_ROW], optarg, out, err);
        if (result < 0)
            return result;
        if (code >= FIRST_ROW)
            given[rows[code - FIRST_ROW].scope] = rows[code - FIRST_ROW].name;
    }
    for (; optind < argc; optind++)
        if (take_trace(argv[optind], out, err) < 0)
            return -err->code;
    return out->help ? 0 : check_options(out, given, err);
}
