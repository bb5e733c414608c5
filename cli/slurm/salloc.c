/* salloc: holds a job while a command runs on this host. */
#include <string.h>

#include "cli/cluster_choice.h"
#include "cli/command.h"
#include "cli/context.h"
#include "cli/job_idle.h"
#include "cli/job_summary.h"
#include "cli/lacking.h"
#include "cli/slurm/srun_rows.h"
#include "cli/step/local_command.h"
#include "cli/step/loop.h"
#include "cli/submit.h"
#include "common/job_environment.h"
#include "common/job_mount.h"

enum {
    EXIT_BAD_OPTION = 255 /* As Slurm's. */
};

struct salloc {
    struct job_options job;
    uint32_t patience_s;
    bool quiet;
    bool verbose;

    struct invocation invocation;
    JobContext *context; /* The environment borrows from it. */
    struct event_base *loop;
    struct writer *writer;
    struct lease *lease;
};

static struct salloc salloc;

/* clang-format off */
static const struct option_row own_rows[] = {
    { .name = "immediate", .letter = 'I', .value = "SECONDS", .value_is_optional = true,
      .variable = "SALLOC_IMMEDIATE",
      .parse = interactive_parse_immediate, .offset = offsetof(struct salloc, patience_s),
      .help = "give up if the job cannot start within a second" },
    { .name = "quiet", .letter = 'Q',
      .parse = option_flag, .offset = offsetof(struct salloc, quiet),
      .help = "print only errors" },
    { .name = "verbose", .letter = 'v',
      .parse = option_flag, .offset = offsetof(struct salloc, verbose),
      .help = "say on stderr what the job asks for" },
    { .name = "no-bell", .variable = "SALLOC_NO_BELL",
      .parse = idle_parse_anything,
      .help = NO_EFFECT "salloc never rings" },
    { .name = "bell", .lacking = NO_SUCH_FEATURE },
    { .name = "kill-command", .letter = 'K', .lacking = "the command gets SIGHUP if the job ends" },
    { .name = "no-shell", .lacking = "submit a job that sleeps, and use srun --jobid" },
    { .name = "x11", .lacking = NO_SUCH_FEATURE },
    { 0 },
};
/* clang-format on */

static int read_options(int argc, char **argv, struct error *err)
{
    const struct option_group groups[] = {
        { interactive_job_rows(own_rows, "SALLOC_"), &salloc.job },
        { own_rows, &salloc },
        { 0 },
    };
    const struct command command = {
        .usage =
            "[OPTION...] [COMMAND [ARGUMENT...]]\n"
            "Holds a job while COMMAND, or your shell, runs on this host. Use srun from there.",
        .groups = groups,
        .order = OPERANDS_END_OPTIONS,
        .takes_operands = true,
    };
    job_options_init(&salloc.job);
    return command_start(&command, argc, argv, &salloc.invocation, err);
}

static void say_waiting(struct writer *writer, uint32_t id)
{
    writer_say(writer, "Pending job allocation %u", id);
    writer_say(writer, "job %u queued and waiting for resources", id);
}

static void say_waited(struct writer *writer, uint32_t id)
{
    writer_say(writer, "job %u has been allocated resources", id);
}

static int acquire_job(struct error *err)
{
    struct lease_terms terms = { .patience_s = salloc.patience_s };
    if (!salloc.quiet) {
        terms.waiting = say_waiting;
        terms.waited = say_waited;
    }
    salloc.lease = lease_acquire(salloc.loop, salloc.writer, &salloc.job.request, &terms, err);
    if (salloc.lease && !salloc.quiet)
        writer_say(salloc.writer, "Granted job allocation %u", lease_job_id(salloc.lease));
    writer_flush(salloc.writer, &(bool){ true });
    return salloc.lease ? 0 : error_prefix(err, "Job submit/allocate failed");
}

/* Any job that salloc itself runs in gives way to the new one. */
static void enter_environment(void)
{
    autowords struct words variables = { 0 };
    job_options_variables(&salloc.job, &variables);
    context_set_variables(salloc.context, &variables);
    environment_replace(salloc.context->environment, salloc.context->n_environment);
    unsetenv(JOB_MOUNT_VARIABLE);
    environment_describe_job(lease_allocation(salloc.lease));
}

static int run(int argc, char **argv, struct error *err)
{
    if (read_options(argc, argv, err) < 0) {
        command_complain("%s", err->message);
        return EXIT_BAD_OPTION;
    }
    struct words *command = &salloc.invocation.line.operands;
    const char *shell = getenv("SHELL");
    if (command->count == 0)
        words_add(command, shell && *shell ? shell : "/bin/sh");
    const char *folder = salloc.job.request.work_dir;
    if (job_options_check_kind(&salloc.job, command, err) < 0 ||
        job_options_finish(&salloc.job, "interactive", NULL, err) < 0 ||
        context_build(NULL, command, &salloc.context, err) < 0 ||
        cluster_choice_check(salloc.job.clusters, NULL, err) < 0)
        return -err->code;
    if (salloc.verbose) {
        JobRequest request = job_request_interactive(&salloc.job.request);
        job_summary_print(stderr, &request);
    }
    if (salloc.job.is_test)
        return submit_test(&salloc.job.request, NULL, salloc.quiet, err);
    if (folder && chdir(folder) < 0)
        return error_from_errno(err, "--chdir: cannot enter %s", folder);

    salloc.loop = loop_new(err);
    salloc.writer = salloc.loop ? writer_new(salloc.loop, err) : NULL;
    if (!salloc.writer || acquire_job(err) < 0)
        return -err->code;
    enter_environment();
    words_take(command, NULL);
    return local_command_run(salloc.loop, salloc.writer, salloc.lease, command->items,
                             salloc.quiet);
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
