/* scontrol: shows jobs, nodes and partitions in full, and controls jobs and nodes. */
#include <limits.h>
#include <string.h>

#include "cli/cluster_choice.h"
#include "cli/command.h"
#include "cli/connection.h"
#include "cli/job_checkpoint.h"
#include "cli/job_control.h"
#include "cli/lacking.h"
#include "cli/node_control.h"
#include "cli/slurm/batch_script.h"
#include "cli/slurm/listing.h"
#include "cli/slurm/show.h"
#include "cli/slurm/step_commands.h"
#include "cli/slurm/update.h"
#include "cli/slurm/update_job.h"
#include "common/message.h"
#include "common/text.h"

struct scontrol {
    struct record record;
    bool all_partitions; /* True in any case, since none is hidden. */
    bool verbose;
    const char *clusters;
    struct invocation invocation;
};

static struct scontrol scontrol;

/* clang-format off */
static const struct option_row options[] = {
    { .name = "oneliner", .letter = 'o',
      .parse = option_flag, .offset = offsetof(struct scontrol, record.one_line),
      .help = "one line for each job, node or partition" },
    { .name = "details", .letter = 'd',
      .parse = option_flag, .offset = offsetof(struct scontrol, record.details),
      .help = "also what a job holds on each node" },
    { .name = "all", .letter = 'a',
      .parse = option_flag, .offset = offsetof(struct scontrol, all_partitions),
      .help = "every partition (the default)" },
    { .name = "clusters", .alias = "cluster", .letter = 'M', .value = "NAME",
      .variable = "SLURM_CLUSTERS",
      .parse = option_text, .offset = offsetof(struct scontrol, clusters),
      .help = "fail unless this is the cluster's name" },
    { .name = "json", .value = "", .value_is_optional = true,
      .parse = option_json, .offset = offsetof(struct scontrol, record.json),
      .help = "show jobs, nodes or partitions as JSON" },
    { .name = "quiet", .letter = 'Q',
      .parse = option_flag, .offset = offsetof(struct scontrol, record.is_quiet),
      .help = "print only errors, and what was asked for" },
    { .name = "verbose", .letter = 'v',
      .parse = option_flag, .offset = offsetof(struct scontrol, verbose),
      .help = "say on stderr which cluster is asked" },
    { .name = "federation", .lacking = NO_CLUSTERS },
    { .name = "future", .letter = 'F', .lacking = NO_SUCH_FEATURE },
    { .name = "hide", .lacking = NO_HIDING },
    { .name = "local", .lacking = NO_CLUSTERS },
    { .name = "sibling", .lacking = NO_CLUSTERS },
    { .name = "uid", .letter = 'u', .lacking = NO_SUCH_FEATURE },
    { .name = "yaml", .lacking = NO_STRUCTURED_OUTPUT },
    { 0 },
};
/* clang-format on */

static const struct command command = {
    .usage = "[OPTION...] COMMAND\nShows jobs, nodes and partitions in full, and controls them.\n\n"
             "  show job [JOB...]             jobs in the queue, or that just ended\n"
             "  show step [JOB[.STEP]...]     the steps of your running jobs\n"
             "  show node [NODES]\n"
             "  show partition [NAME...]\n"
             "  show config\n"
             "  show hostnames [NODES]        one name on each line; in a job, its own nodes\n"
             "  show hostlist[sorted] NODES   names folded, as in n[1-4]\n"
             "  hold JOB...                   keep waiting jobs from starting\n"
             "  uhold JOB...                  the same, but their users may release them\n"
             "  release JOB...\n"
             "  requeue JOB...                stop jobs, and start them again from the top\n"
             "  requeuehold JOB...            the same, but they are held\n"
             "  suspend JOB...                freeze running jobs; for admins\n"
             "  resume JOB...\n"
             "  checkpoint JOB...             save running jobs, which then resume where they can\n"
             "  update NodeName=NODES State=DRAIN|DOWN|RESUME [Reason=TEXT]\n"
             "  update JobId=JOB KEY=VALUE...  change options, such as TimeLimit or Partition\n"
             "  write batch_script JOB [FILE]  save a job's script; - prints it\n"
             "  ping                          whether the scheduler answers",
    .groups = (const struct option_group[]){ { options, &scontrol }, { 0 } },
    .takes_operands = true,
};

/* A table of these ends with a keyword that has no name. */
struct keyword {
    const char *name;
    size_t least; /* The length of its shortest abbreviation. */
    show_function *run;
    const char *lacking;
    bool has_json;
};

/* The first word is the keyword, or "KEYWORD=NAME". It is run with the names. */
static int dispatch(const struct keyword *keywords, const char *kind, const struct words *words,
                    struct record *record, struct error *err)
{
    if (words->count == 0)
        return error_set(err, EINVAL, "the %s is missing; --help lists them", kind);
    const char *equals = strchrnul(words->items[0], '=');
    size_t length = (size_t)(equals - words->items[0]);
    autofree char *typed = xstrndup(words->items[0], length);
    autowords struct words names = { 0 };
    if (*equals)
        words_add(&names, equals + 1);
    for (size_t i = 1; i < words->count; i++)
        words_add(&names, words->items[i]);

    struct spelling spelling = { .typed = typed };
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        spelling_offer(&spelling, keyword->name);
        if (length < keyword->least || strncasecmp(keyword->name, typed, length) != 0)
            continue;
        if (keyword->lacking)
            return error_set(err, ENOTSUP, "%s is not supported: %s", keyword->name,
                             keyword->lacking);
        if (record->json && !keyword->has_json)
            return error_set(err, ENOTSUP, "--json is only for show job, node and partition");
        return keyword->run(&names, record, err);
    }
    if (spelling.nearest)
        return error_set(err, EINVAL, "invalid %s: %s; did you mean %s?", kind, typed,
                         spelling.nearest);
    return error_set(err, EINVAL, "invalid %s: %s; --help lists them", kind, typed);
}

#define NOT_YET "Sublet cannot do that yet"

static int show(const struct words *words, struct record *record, struct error *err)
{
    static const struct keyword entities[] = {
        { "config", 1, .run = show_config },
        { "hostnames", 5, .run = show_host_names },
        { "hostlist", 5, .run = show_host_list },
        { "hostlistsorted", 9, .run = show_sorted_host_list },
        { "jobs", 1, .run = show_jobs, .has_json = true },
        { "jobid", 4, .run = show_jobs, .has_json = true },
        { "nodes", 1, .run = show_nodes, .has_json = true },
        { "nodename", 5, .run = show_nodes, .has_json = true },
        { "partitions", 1, .run = show_partitions, .has_json = true },
        { "partitionname", 10, .run = show_partitions, .has_json = true },
        { "assoc_mgr", 2, .lacking = "sshare shows the accounts and their usage" },
        { "licenses", 1, .run = show_licenses },
        { "reservations", 1, .run = show_reservations },
        { "steps", 2, .run = show_steps },
        { "topology", 1, .lacking = NOT_YET },
        { 0 },
    };
    return dispatch(entities, "entity", words, record, err);
}

static int read_job_ids(const struct words *names, struct job_ids *ids, struct error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        bool labelled = strncasecmp(name, "job=", 4) == 0 || strncasecmp(name, "jobid=", 6) == 0;
        if (option_job_ids(labelled ? strchr(name, '=') + 1 : name, ids, err) < 0)
            return -err->code;
    }
    return ids->count ? 0 : error_set(err, EINVAL, "the job id is missing");
}

static int control_jobs(ControlJobs__Action action, const struct words *names, struct error *err)
{
    autoids struct job_ids ids = { 0 };
    if (read_job_ids(names, &ids, err) < 0)
        return -err->code;

    ControlJobs control = CONTROL_JOBS__INIT;
    control.action = action;
    automessage Reply *reply = NULL;
    if (job_control(control, &ids, &reply, err) < 0)
        return -err->code;
    for (size_t i = 0; i < reply->n_failures; i++) {
        autofree char *id = job_id_format(&ids.items[reply->failures[i]->selector]);
        command_complain("job %s: %s", id, reply->failures[i]->message);
    }
    return reply->n_failures ? EXIT_FAILURE : 0;
}

static int hold(const struct words *names, struct record *record, struct error *err)
{
    return control_jobs(CONTROL_JOBS__ACTION__HOLD, names, err);
}

static int release(const struct words *names, struct record *record, struct error *err)
{
    return control_jobs(CONTROL_JOBS__ACTION__RELEASE, names, err);
}

static int requeue(const struct words *names, struct record *record, struct error *err)
{
    return control_jobs(CONTROL_JOBS__ACTION__REQUEUE, names, err);
}

static int user_hold(const struct words *names, struct record *record, struct error *err)
{
    return control_jobs(CONTROL_JOBS__ACTION__USER_HOLD, names, err);
}

static int requeue_hold(const struct words *names, struct record *record, struct error *err)
{
    return control_jobs(CONTROL_JOBS__ACTION__REQUEUE_HOLD, names, err);
}

static int suspend(const struct words *names, struct record *record, struct error *err)
{
    return control_jobs(CONTROL_JOBS__ACTION__SUSPEND, names, err);
}

static int resume(const struct words *names, struct record *record, struct error *err)
{
    return control_jobs(CONTROL_JOBS__ACTION__RESUME, names, err);
}

static int write_out(const struct words *words, struct record *record, struct error *err)
{
    static const struct keyword entities[] = {
        { "batch_script", 5, .run = write_batch_script },
        { "config", 1, .lacking = "the configuration is only ever read from its file" },
        { 0 },
    };
    return dispatch(entities, "entity", words, record, err);
}

static int checkpoint(const struct words *names, struct record *record, struct error *err)
{
    autoids struct job_ids ids = { 0 };
    if (read_job_ids(names, &ids, err) < 0)
        return -err->code;
    job_ids_merge(&ids);
    return jobs_checkpoint(&ids, err);
}

static int update(const struct words *words, struct record *record, struct error *err)
{
    if (update_is_of_jobs(words))
        return jobs_update(words, err);
    struct node_update wanted;
    autofree char *nodes = NULL;
    if (node_update_parse(words, &wanted, err) < 0 || nodes_meant(wanted.nodes, &nodes, err) < 0)
        return -err->code;
    return node_control(wanted.action, nodes, wanted.reason, err);
}

static int ping(const struct words *names, struct record *record, struct error *err)
{
    if (names->count > 0)
        return error_set(err, EINVAL, "ping takes no names, but got \"%s\"", names->items[0]);
    DescribeCluster describe = DESCRIBE_CLUSTER__INIT;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_DESCRIBE_CLUSTER;
    request.describe_cluster = &describe;
    automessage Reply *reply = NULL;
    int result = scheduler_call_once(cluster_folder(), &request, &reply, err);

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    fprintf(record->stream, "Slurmctld(primary) at %s is %s\n", host, result < 0 ? "DOWN" : "UP");
    return result;
}

static int run(int argc, char **argv, struct error *err)
{
    static const struct keyword verbs[] = {
        { "checkpoint", 2, .run = checkpoint },
        { "hold", 4, .run = hold },
        { "ping", 3, .run = ping },
        { "release", 3, .run = release },
        { "requeue", 3, .run = requeue },
        { "show", 3, .run = show, .has_json = true },
        { "update", 1, .run = update },
        { "requeuehold", 8, .run = requeue_hold },
        { "resume", 3, .run = resume },
        { "suspend", 2, .run = suspend },
        { "uhold", 2, .run = user_hold },
        { "write", 2, .run = write_out },
        { "create", 2, .lacking = NO_RESERVATIONS },
        { "delete", 3, .lacking = NO_RESERVATIONS },
        { "notify", 3, .lacking = NOT_YET },
        { "reboot", 3, .lacking = NOT_YET },
        { "reconfigure", 3, .lacking = NOT_YET },
        { "shutdown", 8, .lacking = "use sublet down" },
        { "top", 3, .lacking = NO_PRIORITIES },
        { "wait_job", 2, .lacking = NOT_YET },
        { 0 },
    };
    scontrol.record.stream = stdout;
    if (command_start(&command, argc, argv, &scontrol.invocation, err) < 0)
        return -err->code;
    if (scontrol.verbose)
        fprintf(stderr, "scontrol: the cluster is at %s\n", cluster_folder());
    if (cluster_choice_check(scontrol.clusters, NULL, err) < 0)
        return -err->code;
    return dispatch(verbs, "keyword", &scontrol.invocation.line.operands, &scontrol.record, err);
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
