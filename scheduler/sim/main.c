/* `sublet sim`: replays a trace through the scheduler's core. */
#include "common/memory.h"
#include "scheduler/sim/options.h"
#include "scheduler/sim/owners.h"
#include "scheduler/sim/replay.h"
#include "scheduler/sim/report.h"

static int add_replay(struct report *report, const char *name, const struct scenario *scenario,
                      struct error *err)
{
    struct column *column = &report->columns[report->column_count++];
    *column = (struct column){ name, figures_new() };
    return replay_trace(report->trace, scenario, &column->figures, err);
}

static int replay_on_pool(const struct sim_options *options, struct trace *trace,
                          struct report *report, struct error *err)
{
    if (trace_read(options->trace, trace, err) < 0)
        return -err->code;
    uint64_t cpus = options->cpus ?: trace->cpus;
    if (cpus == 0 || cpus > MAX_POOL_CPUS)
        return error_set(err, EINVAL, "the trace has no MaxProcs from 1 to %d, so give --cpus",
                         MAX_POOL_CPUS);
    report->pool_cpus = (uint32_t)cpus;
    cleanup_with(cleanup_site) struct site *site = NULL;
    if (site_as_pool(report->pool_cpus, !options->is_fcfs, &site, err) < 0)
        return -err->code;
    struct scenario scenario = { .site = site, .is_pool = true, .costs = options->costs };
    return add_replay(report, options->is_fcfs ? "fcfs" : "easy", &scenario, err);
}

static int replay_on_site(const struct sim_options *options, struct trace *trace,
                          struct report *report, struct error *err)
{
    cleanup_with(cleanup_site) struct site *site = NULL;
    if (site_load(options->config, &site, err) < 0)
        return -err->code;
    if (site_admit_guests(site, err) < 0)
        return error_prefix(err, "%s", options->config);
    if (site_has_owners(site) && !options->owners)
        return error_set(err, EINVAL,
                         "%s has owners, so give --owners a file that says which of the trace's "
                         "groups are theirs, in lines such as \"283 physics\"",
                         options->config);
    g_autoptr(GHashTable) owners = NULL;
    if ((options->owners && owners_read(options->owners, site, &owners, err) < 0) ||
        trace_read(options->trace, trace, err) < 0)
        return -err->code;

    unsigned sharings = options->sharings ?: site_has_owners(site) ? ~0U : 1U << SHARING_NONE;
    for (enum sharing sharing = 0; sharing < SHARING_COUNT; sharing++) {
        if (!(sharings & 1U << sharing))
            continue;
        cleanup_with(site_unshare) struct unshared unshared = site_share(site, sharing);
        struct scenario scenario = { .site = site, .owners = owners, .costs = options->costs };
        if (add_replay(report, sharing_name(sharing), &scenario, err) < 0)
            return -err->code;
    }
    return 0;
}

static void cleanup_report(struct report *report)
{
    for (unsigned i = 0; i < report->column_count; i++)
        figures_clear(&report->columns[i].figures);
}

static int simulate(int argc, char **argv, struct error *err)
{
    struct sim_options options;
    if (sim_options_parse(argc, argv, &options, err) < 0)
        return -err->code;
    if (options.help) {
        sim_options_print_help();
        return 0;
    }
    cleanup_with(trace_clear) struct trace trace = { 0 };
    struct column columns[SHARING_COUNT];
    cleanup_with(cleanup_report) struct report report = { .trace = &trace, .columns = columns };
    if ((options.config ? replay_on_site : replay_on_pool)(&options, &trace, &report, err) < 0)
        return -err->code;
    (options.json ? report_print_json : report_print_table)(&report);
    return fflush(stdout) == 0 ? 0 : error_from_errno(err, "cannot write the figures");
}

int main(int argc, char **argv)
{
    struct error err;
    if (simulate(argc, argv, &err) < 0) {
        fprintf(stderr, "sublet: error: %s\n", err.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
