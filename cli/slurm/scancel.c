/* scancel: cancels jobs, or sends them a signal. */
#include <signal.h>
#include <string.h>

#include "cli/cluster_choice.h"
#include "cli/command.h"
#include "cli/job_control.h"
#include "cli/job_list.h"
#include "cli/lacking.h"
#include "cli/signals.h"
#include "cli/slurm/step_commands.h"
#include "common/message.h"

struct scancel {
    struct job_filter filter;
    uint32_t signal;
    bool batch;
    bool full;
    bool quiet;
    bool verbose;
    const char *clusters;

    struct invocation invocation;
};

static struct scancel scancel;

static int option_signal(const char *value, void *field, struct error *err)
{
    return parse_signal(value, field, err);
}

#define AT(field) offsetof(struct scancel, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "user", .letter = 'u', .value = "USER", .variable = "SCANCEL_USER",
      .parse = option_users, .offset = AT(filter.users),
      .help = "only jobs of this user" },
    { .name = "me",
      .parse = option_me, .offset = AT(filter.users),
      .help = "only your jobs" },
    { .name = "partition", .letter = 'p', .value = "LIST", .variable = "SCANCEL_PARTITION",
      .parse = option_words, .offset = AT(filter.partitions),
      .help = "only jobs in these partitions" },
    { .name = "name", .alias = "jobname", .letter = 'n', .value = "LIST",
      .variable = "SCANCEL_NAME", .parse = option_words, .offset = AT(filter.names),
      .help = "only jobs with these names" },
    { .name = "account", .letter = 'A', .value = "LIST", .variable = "SCANCEL_ACCOUNT",
      .parse = option_words, .offset = AT(filter.accounts),
      .help = "only jobs of these accounts" },
    { .name = "qos", .letter = 'q', .value = "LIST", .variable = "SCANCEL_QOS",
      .parse = option_words, .offset = AT(filter.qos),
      .help = "only jobs with these QOS" },
    { .name = "wckey", .value = "LIST", .variable = "SCANCEL_WCKEY",
      .parse = option_words, .offset = AT(filter.wckeys),
      .help = "only jobs with these workload keys" },
    { .name = "nodelist", .letter = 'w', .value = "NODES",
      .parse = option_nodes, .offset = AT(filter.nodes),
      .help = "only jobs on these nodes" },
    { .name = "state", .alias = "states", .letter = 't', .value = "LIST",
      .variable = "SCANCEL_STATE", .parse = option_states, .offset = AT(filter.states),
      .help = "only jobs that are PENDING, RUNNING or SUSPENDED" },
    { .name = "signal", .letter = 's', .value = "SIGNAL",
      .parse = option_signal, .offset = AT(signal),
      .help = "send this signal to the steps, and do not cancel" },
    { .name = "batch", .letter = 'b', .variable = "SCANCEL_BATCH",
      .parse = option_flag, .offset = AT(batch),
      .help = "send it to the script's shell instead" },
    { .name = "full", .letter = 'f', .variable = "SCANCEL_FULL",
      .parse = option_flag, .offset = AT(full),
      .help = "send it to every process of the job" },
    { .name = "quiet", .letter = 'Q',
      .parse = option_flag, .offset = AT(quiet),
      .help = "say nothing of jobs that have already ended" },
    { .name = "verbose", .letter = 'v', .variable = "SCANCEL_VERBOSE",
      .parse = option_flag, .offset = AT(verbose),
      .help = "name each job on stderr, also if it has ended" },
    { .name = "clusters", .alias = "cluster", .letter = 'M', .value = "NAME",
      .variable = "SLURM_CLUSTERS", .parse = option_text, .offset = AT(clusters),
      .help = "fail unless this is the cluster's name, or all" },
    { .name = "cron", .letter = 'c', .lacking = NO_SUCH_FEATURE },
    { .name = "ctld", .lacking = NO_SUCH_FEATURE },
    { .name = "hurry", .letter = 'H', .lacking = NO_SUCH_FEATURE },
    { .name = "interactive", .letter = 'i', .variable = "SCANCEL_INTERACTIVE",
      .lacking = "scancel does not ask; try the same filters with squeue first" },
    { .name = "reservation", .letter = 'R', .lacking = NO_RESERVATIONS },
    { .name = "sibling", .lacking = NO_CLUSTERS },
    { 0 },
};
/* clang-format on */

static const struct command command = {
    .usage = "[OPTION...] [JOB...]\n"
             "Cancels or signals the jobs, such as 7, 7_3 or 7_[1-5], that pass every filter.\n"
             "One step is written as 7.0, and the script as 7.batch.",
    .groups = (const struct option_group[]){ { options, &scancel }, { 0 } },
    .takes_operands = true,
};

static bool has_filters(const struct job_filter *filter)
{
    return filter->users.count || filter->partitions.count || filter->names.count ||
           filter->accounts.count || filter->qos.count || filter->wckeys.count ||
           filter->nodes.count || filter->states;
}

/* As in Slurm, a plain KILL is a cancellation. */
static ControlJobs chosen_control(void)
{
    ControlJobs control = CONTROL_JOBS__INIT;
    bool aimed = scancel.batch || scancel.full;
    if (!scancel.signal || (scancel.signal == SIGKILL && !aimed)) {
        control.action = CONTROL_JOBS__ACTION__CANCEL;
        return control;
    }
    SignalTarget target = scancel.batch ? SIGNAL_TARGET__BATCH_SHELL : SIGNAL_TARGET__STEPS;
    control.action = CONTROL_JOBS__ACTION__SIGNAL;
    MESSAGE_SET(&control, signal, scancel.signal);
    MESSAGE_SET(&control, target, scancel.full ? SIGNAL_TARGET__EVERY_PROCESS : target);
    return control;
}

/* Tasks go by index, since the id of one of them is also that of the whole array. */
static int find_jobs(struct job_filter *filter, bool cancelling, struct job_ids *found,
                     struct error *err)
{
    if (!cancelling && !filter->states && filter->ids.count == 0)
        option_states("RUNNING", &filter->states, err);
    if (filter->users.count == 0 && filter->ids.count == 0 && geteuid() != 0)
        option_me(NULL, &filter->users, err);
    cleanup_with(job_list_clear) struct job_list jobs = { 0 };
    if (job_list_load(filter, &jobs, err) < 0)
        return -err->code;
    for (size_t i = 0; i < jobs.count; i++) {
        const struct job_row *row = &jobs.rows[i];
        autofree char *task = row->is_task ? xasprintf("%u", row->task) : NULL;
        job_ids_add(found, row->job->submission->id, task ?: row->tasks);
    }
    return 0;
}

/* Returns whether it is an error. That a job to be cancelled is gone already is none: tools cancel
 * all that they ever submitted, and expect success. */
static bool report(const ControlFailure *failure, const struct job_id *id, bool cancelling,
                   bool filtered)
{
    bool gone = failure->cause == CONTROL_FAILURE__CAUSE__UNKNOWN_JOB ||
                failure->cause == CONTROL_FAILURE__CAUSE__ALREADY_ENDED;
    if (gone && (filtered || scancel.quiet))
        return false;
    autofree char *name = job_id_format(id);
    if (gone && cancelling) {
        (scancel.verbose ? command_complain : command_hint)("job id %s: %s", name,
                                                            failure->message);
        return false;
    }
    command_complain("Kill job error on job id %s: %s", name, failure->message);
    return true;
}

static void announce(const struct job_ids *ids, bool cancelling)
{
    for (size_t i = 0; scancel.verbose && i < ids->count; i++) {
        autofree char *name = job_id_format(&ids->items[i]);
        if (cancelling)
            fprintf(stderr, "scancel: Terminating job %s\n", name);
        else
            fprintf(stderr, "scancel: Signal %u to job %s\n", scancel.signal, name);
    }
}

static int control_jobs(struct job_filter *filter, struct error *err)
{
    bool filtered = has_filters(filter);
    if (!filtered && filter->ids.count == 0)
        return error_set(err, EINVAL,
                         "No job identification provided; give job ids, or a filter such as --me");

    ControlJobs control = chosen_control();
    bool cancelling = control.action == CONTROL_JOBS__ACTION__CANCEL;
    autoids struct job_ids found = { 0 };
    if (filtered && find_jobs(filter, cancelling, &found, err) < 0)
        return -err->code;
    const struct job_ids *ids = filtered ? &found : &filter->ids;
    if (ids->count == 0)
        return 0;

    announce(ids, cancelling);
    automessage Reply *reply = NULL;
    if (job_control(control, ids, &reply, err) < 0)
        return -err->code;
    bool failed = false;
    for (size_t i = 0; i < reply->n_failures; i++)
        failed |= report(reply->failures[i], &ids->items[reply->failures[i]->selector], cancelling,
                         filtered);
    return failed ? EXIT_FAILURE : 0;
}

static int read_operands(struct job_ids *jobs, struct selection *steps, struct error *err)
{
    autowords struct words ids = { 0 };
    const struct words *operands = &scancel.invocation.line.operands;
    for (size_t i = 0; i < operands->count; i++)
        if (option_more_words(operands->items[i], &ids, err) < 0)
            return error_set(err, EINVAL, "a job id is empty");
    for (size_t i = 0; i < ids.count; i++)
        if ((strchr(ids.items[i], '.') ? option_steps(ids.items[i], steps, err)
                                       : option_job_ids(ids.items[i], jobs, err)) < 0)
            return -err->code;
    return 0;
}

static int run(int argc, char **argv, struct error *err)
{
    struct job_filter *filter = &scancel.filter;
    cleanup_with(selection_clear) struct selection steps = { 0 };
    if (command_start(&command, argc, argv, &scancel.invocation, err) < 0 ||
        cluster_choice_check(scancel.clusters, NULL, err) < 0 ||
        read_operands(&filter->ids, &steps, err) < 0)
        return -err->code;
    if (!steps.names_steps)
        return control_jobs(filter, err);
    if (scancel.batch || scancel.full)
        return error_set(err, EINVAL, "--batch and --full are for whole jobs, not for steps");
    int status = filter->ids.count ? control_jobs(filter, err) : 0;
    job_ids_clear(&filter->ids);
    if (status < 0)
        return status;
    return steps_signal(filter, &steps, scancel.signal ?: SIGKILL, scancel.quiet, err) ?: status;
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
