/* sbatch: submits a batch script. */
#include <string.h>

#include "cli/cluster_choice.h"
#include "cli/command.h"
#include "cli/directives.h"
#include "cli/job_summary.h"
#include "cli/submit.h"

enum {
    EXIT_BAD_OPTION = 255
}; /* As Slurm's. */

struct sbatch {
    struct job_options job;
    const char *wrap;
    bool parsable;
    bool quiet;
    bool verbose;
    bool wait;

    struct invocation invocation;
    struct arguments directives;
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
    { .name = "ignore-pbs", .lacking = "sbatch does not read #PBS lines; leave the option out" },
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
    autowords struct words ignored = { 0 };
    if (directives_read(&sbatch.script, "#SBATCH", groups, &sbatch.directives, &ignored, err) < 0)
        return -err->code;
    job_options_clear(&sbatch.job);
    if (options_apply(&sbatch.directives, err) < 0 || command_apply(&sbatch.invocation, err) < 0)
        return -err->code;
    for (size_t i = 0; i < ignored.count && !sbatch.quiet; i++)
        command_hint("%s", ignored.items[i]);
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
    const char *path = script_path();
    const char *unnamed = sbatch.wrap ? "wrap" : "sbatch";
    if (job_options_finish(&sbatch.job, path ? basename(path) : unnamed, path, err) < 0)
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
    if (path)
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
    if (load_script(err) < 0)
        return -err->code;
    if (!sbatch.wrap && apply_directives(err) < 0)
        return refuse_option(err);
    return submit(err);
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
