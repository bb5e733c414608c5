/* sbatch: submits a batch script. */
#include <string.h>

#include "cli/cluster_choice.h"
#include "cli/command.h"
#include "cli/directives.h"
#include "cli/job_idle.h"
#include "cli/job_summary.h"
#include "cli/lacking.h"
#include "cli/slurm/sbatch_explain.h"
#include "cli/submit.h"

enum {
    EXIT_BAD_OPTION = 255, /* As Slurm's. */
    MAX_HINTS = 10,
};

struct sbatch {
    struct job_options job;
    const char *wrap;
    bool explain;
    bool parsable;
    bool quiet;
    bool verbose;
    bool wait;

    struct invocation invocation;
    struct directives directives;
    struct script script;
};

static struct sbatch sbatch;

static int parse_wrap(const char *value, void *field, struct error *err)
{
    return *value ? option_text(value, field, err) : error_set(err, EINVAL, "the command is empty");
}

/* clang-format off */
static const struct option_row own_options[] = {
    { .name = "wrap", .value = "COMMAND", .command_line_only = true,
      .parse = parse_wrap, .offset = offsetof(struct sbatch, wrap),
      .help = "run this shell command, and no script" },
    { .name = "explain", .command_line_only = true,
      .parse = option_flag, .offset = offsetof(struct sbatch, explain),
      .help = "say what the script asks for, and submit nothing" },
    { .name = "parsable",
      .parse = option_flag, .offset = offsetof(struct sbatch, parsable),
      .help = "print only the job's id" },
    { .name = "quiet", .letter = 'Q',
      .parse = option_flag, .offset = offsetof(struct sbatch, quiet),
      .help = "print only errors" },
    { .name = "verbose", .letter = 'v',
      .parse = option_flag, .offset = offsetof(struct sbatch, verbose),
      .help = "say on stderr what the job asks for" },
    { .name = "wait", .letter = 'W', .variable = "SBATCH_WAIT",
      .parse = option_flag, .offset = offsetof(struct sbatch, wait),
      .help = "exit when the job ends, with its exit code" },
    { .name = "ignore-pbs", .variable = "SBATCH_IGNORE_PBS",
      .parse = idle_parse_anything,
      .help = NO_EFFECT "sbatch reads only #SBATCH lines" },
    { 0 },
};
/* clang-format on */

static const struct option_group groups[] = {
    { job_option_rows, &sbatch.job },
    { own_options, &sbatch },
    { lacking_job_option_rows, &sbatch.job },
    { 0 },
};

static const struct command command = {
    .usage = "[OPTION...] [SCRIPT [ARGUMENT...]]\n"
             "Submits a job. Without SCRIPT or --wrap, the script is read from stdin.\n"
             "Options may also stand in #SBATCH lines before its first command.",
    .groups = groups,
    .order = OPERANDS_END_OPTIONS,
    .takes_operands = true,
};

static const char *script_path(void)
{
    const struct words *operands = &sbatch.invocation.line.operands;
    return operands->count > 0 ? operands->items[0] : NULL;
}

static int load_script(struct error *err)
{
    if (!sbatch.wrap)
        return script_load(script_path(), &sbatch.script, err);
    if (script_path())
        return error_set(err, EINVAL,
                         "--wrap takes no script or arguments, but \"%s\" follows it; put the "
                         "whole command in quotes",
                         script_path());
    sbatch.script = script_wrap(sbatch.wrap);
    return 0;
}

/* The directives lie beneath the other options, which were needed to find the script. */
static int apply_directives(struct error *err)
{
    if (directives_read(&sbatch.script, "#SBATCH", groups, &sbatch.directives, err) < 0)
        return -err->code;
    job_options_clear(&sbatch.job);
    if (options_apply(&sbatch.directives.options, err) < 0)
        return -err->code;
    return command_apply(&sbatch.invocation, err);
}

static int check_kind(struct error *err)
{
    if (sbatch.directives.second_part)
        return error_set(err, ENOTSUP, "%s:%u: hetjob is not supported: " NO_HETEROGENEOUS,
                         sbatch.script.name, sbatch.directives.second_part);
    return job_options_check_kind(&sbatch.job, &sbatch.invocation.line.operands, err);
}

static int finish_request(struct error *err)
{
    const char *path = script_path();
    const char *unnamed = sbatch.wrap ? "wrap" : "sbatch";
    return job_options_finish(&sbatch.job, path ? basename(path) : unnamed, path, err)
               ?: check_kind(err);
}

static int explain(struct error *err)
{
    bool is_refused = finish_request(err) < 0;
    if (!sbatch.job.request.submit_dir)
        return -err->code;
    sbatch_explain(sbatch.script.name, &sbatch.job.request, &sbatch.directives, &sbatch.invocation,
                   is_refused ? err->message : NULL);
    return 0;
}

/* cluster is NULL unless the user chose one. */
static void print_id(uint32_t id, const char *cluster)
{
    printf(sbatch.parsable ? "%u" : "Submitted batch job %u", id);
    if (cluster)
        printf(sbatch.parsable ? ";%s" : " on cluster %s", cluster);
    putchar('\n');
    fflush(stdout);
}

static int submit(struct error *err)
{
    const struct words *ignored = &sbatch.directives.ignored;
    for (size_t i = 0; i < ignored->count && i < MAX_HINTS && !sbatch.quiet; i++)
        command_hint("%s", ignored->items[i]);
    if (finish_request(err) < 0)
        return -err->code;
    if (sbatch.verbose)
        job_summary_print(stderr, &sbatch.job.request);
    autofree char *cluster = NULL;
    if (cluster_choice_check(sbatch.job.clusters, &cluster, err) < 0)
        return -err->code;
    if (sbatch.job.is_test)
        return submit_test(&sbatch.job.request, &sbatch.script, sbatch.quiet, err);

    const struct words *operands = &sbatch.invocation.line.operands;
    struct words arguments = { 0 };
    if (script_path())
        arguments = (struct words){ .items = operands->items + 1, .count = operands->count - 1 };
    uint32_t id = 0;
    if (submit_job(&sbatch.job, &sbatch.script, &arguments, &id, err) < 0)
        return error_prefix(err, "Batch job submission failed");

    if (!sbatch.quiet)
        print_id(id, cluster);
    return sbatch.wait ? await_job(id, err) : 0;
}

static int refuse_option(const struct error *err)
{
    command_complain("%s", err->message);
    return EXIT_BAD_OPTION;
}

static int run(int argc, char **argv, struct error *err)
{
    job_options_init(&sbatch.job);
    if (command_start(&command, argc, argv, &sbatch.invocation, err) < 0)
        return refuse_option(err);
    if ((!sbatch.explain && check_kind(err) < 0) || load_script(err) < 0)
        return -err->code;
    if (!sbatch.wrap && apply_directives(err) < 0)
        return refuse_option(err);
    return sbatch.explain ? explain(err) : submit(err);
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
