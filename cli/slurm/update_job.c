#include "cli/slurm/update_job.h"

#include <string.h>

#include "cli/command.h"
#include "cli/connection.h"
#include "cli/job_list.h"
#include "cli/job_options.h"
#include "cli/job_values.h"
#include "common/message.h"
#include "common/text.h"
#include "common/units.h"

#define MEMORY_FIELDS "memory_per_node_mib,memory_per_cpu_mib,memory_per_gpu_mib"

/* It begins with its options, so the parsers of those take it too. */
struct job_update {
    struct job_options job;
    struct job_ids ids;
    struct words fields;

    /* These depend on what each job has now. */
    int limit_sign; /* Of "+=" or "-=", or 0. */
    uint32_t cpus;
};

static int parse_cpus(const char *value, void *update, struct error *err)
{
    return job_parse_count(value, &((struct job_update *)update)->cpus, err);
}

static int parse_requeue(const char *value, void *job, struct error *err)
{
    if (strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
        return error_set(err, EINVAL, "\"%s\" is neither 0 nor 1", value);
    return (*value == '1' ? job_parse_requeue : job_parse_no_requeue)(NULL, job, err);
}

static int parse_throttle(const char *value, void *job, struct error *err)
{
    uint64_t count = 0;
    if (parse_count(value, 0, INT32_MAX, &count, err) < 0)
        return -err->code;
    ((struct job_options *)job)->request.array_throttle = (uint32_t)count;
    return 0;
}

/* Any start of a name will do from the length `least` on. The first that matches is taken. */
static const struct key {
    const char *name;
    size_t least;
    const char *fields;   /* Of JobRequest, with commas. */
    const char *option;   /* The job option that reads the value, */
    option_parser *parse; /* or else this does. */
    bool may_be_empty;    /* The option is then unset. */
} keys[] = {
    { "Account", 1, "account", "account", .may_be_empty = true },
    { "ArrayTaskThrottle", 10, "array_throttle", .parse = parse_throttle },
    { "Comment", 3, "comment", "comment", .may_be_empty = true },
    { "CPUsPerTask", 9, "cpus_per_task", .option = "cpus-per-task" },
    { "Deadline", 3, "deadline", "deadline", .may_be_empty = true },
    { "Dependency", 1, "dependencies,needs_one_dependency", "dependency", .may_be_empty = true },
    { "EligibleTime", 2, "begin_time", "begin", .may_be_empty = true },
    { "ExcNodeList", 3, "excluded_nodes", "exclude", .may_be_empty = true },
    { "Features", 1, "constraint", "constraint", .may_be_empty = true },
    { "JobName", 4, "name", .option = "job-name" },
    { "MailType", 5, "mail_events", "mail-type", .may_be_empty = true },
    { "MailUser", 5, "mail_address", "mail-user", .may_be_empty = true },
    { "MinMemoryCPU", 10, MEMORY_FIELDS, .option = "mem-per-cpu" },
    { "MinMemoryNode", 10, MEMORY_FIELDS, .option = "mem" },
    { "Name", 2, "name", .option = "job-name" },
    { "Nice", 2, "nice", .option = "nice" },
    { "NumCPUs", 4, "cpus_per_task", .parse = parse_cpus },
    { "NumNodes", 4, "min_nodes,max_nodes", .option = "nodes" },
    { "NumTasks", 4, "tasks", .option = "ntasks" },
    { "Partition", 2, "partitions", .option = "partition" },
    { "Priority", 2, "priority", "priority", .may_be_empty = true },
    { "QOS", 2, "qos", "qos", .may_be_empty = true },
    { "ReqNodeList", 8, "required_nodes", "nodelist", .may_be_empty = true },
    { "Requeue", 4, "requeue", .parse = parse_requeue },
    { "StartTime", 2, "begin_time", "begin", .may_be_empty = true },
    { "TasksPerNode", 2, "tasks_per_node", "ntasks-per-node", .may_be_empty = true },
    { "TimeLimit", 4, "time_limit_s", .option = "time" },
    { "TimeMin", 5, "time_min_s", "time-min", .may_be_empty = true },
    { "WCKey", 1, "wckey", "wckey", .may_be_empty = true },
};

static bool is_job_id(const char *word)
{
    size_t length = strcspn(word, "=");
    return word[length] && length >= 3 && strncasecmp("JobId", word, length) == 0;
}

bool update_is_of_jobs(const struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (is_job_id(words->items[i]))
            return true;
    return false;
}

static const struct key *key_named(const char *typed, struct error *err)
{
    struct spelling spelling = { .typed = typed };
    size_t length = strlen(typed);
    for (const struct key *key = keys; key < keys + ARRAY_LENGTH(keys); key++) {
        if (length >= key->least && strncasecmp(key->name, typed, length) == 0)
            return key;
        spelling_offer(&spelling, key->name);
    }
    if (spelling.nearest)
        error_set(err, ENOTSUP, "updating a job's %s is not supported; did you mean %s?", typed,
                  spelling.nearest);
    else
        error_set(err, ENOTSUP, "updating a job's %s is not supported; submit it anew", typed);
    return NULL;
}

static int read_value(struct job_update *update, const struct key *key, const char *value,
                      struct error *err)
{
    words_split(&update->fields, key->fields);
    if (!*value)
        return key->may_be_empty ? 0 : error_set(err, EINVAL, "the value is missing");
    if (key->parse)
        return key->parse(value, update, err);
    const struct option_row *row = job_option_rows;
    while (strcmp(row->name, key->option) != 0)
        row++;
    return row->parse(value, (char *)&update->job + row->offset, err);
}

static int read_word(struct job_update *update, const char *word, struct error *err)
{
    const char *equals = strchr(word, '=');
    if (!equals || equals == word)
        return error_set(err, EINVAL, "\"%s\" is not of the form Key=value", word);
    const char *value = equals + 1;
    if (is_job_id(word))
        return option_job_ids(value, &update->ids, err);
    const char *sign = strchr("+-", equals[-1]) ? equals - 1 : NULL;
    autofree char *typed = xstrndup(word, (size_t)((sign ?: equals) - word));
    const struct key *key = key_named(typed, err);
    if (!key)
        return -err->code;
    if (strcmp(key->name, "TimeLimit") == 0) {
        if (!sign && (*value == '+' || (*value == '-' && strcmp(value, "-1") != 0)))
            sign = value++;
        update->limit_sign = !sign ? 0 : *sign == '+' ? 1 : -1;
    } else if (sign) {
        return error_set(err, EINVAL, "only TimeLimit takes += and -=");
    }
    return read_value(update, key, value, err) < 0 ? error_prefix(err, "%s", key->name) : 0;
}

/* It is sent as a sum, so that a request that is repeated does not add twice. */
static int settle_limit(int sign, const struct job_list *jobs, JobRequest *values,
                        struct error *err)
{
    uint32_t present_s = jobs->rows[0].job->status->time_limit_s;
    for (size_t i = 1; i < jobs->count; i++)
        if (jobs->rows[i].job->status->time_limit_s != present_s)
            return error_set(err, EINVAL,
                             "its tasks' time limits differ; give the new one in full");
    if (!present_s)
        return error_set(err, EINVAL, "it has no time limit; give the new one in full");
    if (!values->time_limit_s)
        return error_set(err, EINVAL, "only a duration can be added or taken off");
    int64_t limit_s = present_s + sign * (int64_t)values->time_limit_s;
    if (limit_s <= 0 || limit_s > INT32_MAX)
        return error_set(err, ERANGE, "that is too much for its time limit of %s",
                         format_duration_long(present_s).text);
    values->time_limit_s = (uint32_t)limit_s;
    return 0;
}

static int settle_cpus(uint32_t cpus, const JobInfo *job, JobRequest *values, struct error *err)
{
    if (!values->tasks && (values->min_nodes || values->tasks_per_node))
        return error_set(err, EINVAL, "with NumNodes or TasksPerNode, NumCPUs needs NumTasks too");
    uint32_t tasks = values->tasks ?: (uint32_t)job_totals(job).tasks ?: 1;
    if (cpus % tasks != 0 || (values->cpus_per_task && values->cpus_per_task != cpus / tasks))
        return error_set(err, EINVAL,
                         "%u CPUs do not go evenly to %u tasks; give NumTasks and CPUsPerTask",
                         cpus, tasks);
    MESSAGE_SET(values, cpus_per_task, cpus / tasks);
    return 0;
}

static int settle_against_job(const struct job_update *update, const struct job_id *id,
                              JobRequest *values, struct error *err)
{
    if (!update->limit_sign && !update->cpus)
        return 0;
    cleanup_with(job_filter_clear) struct job_filter filter = { 0 };
    cleanup_with(job_list_clear) struct job_list jobs = { 0 };
    job_ids_add(&filter.ids, id->id, id->tasks);
    if (job_list_load(&filter, &jobs, err) < 0)
        return -err->code;
    if (jobs.count == 0)
        return error_set(err, ENOENT, "it is not in the queue");
    if (update->limit_sign && settle_limit(update->limit_sign, &jobs, values, err) < 0)
        return -err->code;
    return update->cpus ? settle_cpus(update->cpus, jobs.rows[0].job, values, err) : 0;
}

static int update_one(const struct job_update *update, const struct job_id *id, struct error *err)
{
    JobRequest values = update->job.request;
    if (settle_against_job(update, id, &values, err) < 0)
        return -err->code;
    JobSelector selector = JOB_SELECTOR__INIT;
    selector.id = id->id;
    selector.array_tasks = id->tasks;
    UpdateJob message = UPDATE_JOB__INIT;
    message.job = &selector;
    message.fields = update->fields.items;
    message.n_fields = update->fields.count;
    message.values = &values;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_UPDATE_JOB;
    request.update_job = &message;
    automessage Reply *reply = NULL;
    return scheduler_call(&request, &reply, err);
}

static void job_update_clear(struct job_update *update)
{
    job_options_clear(&update->job);
    job_ids_clear(&update->ids);
    words_clear(&update->fields);
}

int jobs_update(const struct words *words, struct error *err)
{
    cleanup_with(job_update_clear) struct job_update update = { 0 };
    job_options_init(&update.job);
    for (size_t i = 0; i < words->count; i++)
        if (read_word(&update, words->items[i], err) < 0)
            return -err->code;
    if (update.fields.count == 0)
        return error_set(err, EINVAL, "No changes specified; give one such as TimeLimit=2:00:00");
    if (job_options_finish(&update.job, "", NULL, err) < 0)
        return -err->code;
    if (update.job.request.hold ||
        (update.job.request.has_priority && !update.job.request.priority))
        return error_set(err, EINVAL, "Priority=0 means a hold; use \"scontrol hold\"");
    int status = 0;
    for (size_t i = 0; i < update.ids.count; i++) {
        if (update_one(&update, &update.ids.items[i], err) == 0)
            continue;
        if (err->code == ECONNREFUSED || err->code == ETIMEDOUT)
            return -err->code;
        autofree char *id = job_id_format(&update.ids.items[i]);
        command_complain("job %s: %s", id, err->message);
        status = EXIT_FAILURE;
    }
    return status;
}
