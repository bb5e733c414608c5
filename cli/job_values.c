#include "cli/job_values.h"

#include <string.h>

#include "cli/instant.h"
#include "cli/job_options.h"
#include "cli/lacking.h"
#include "cli/signals.h"
#include "common/clock.h"
#include "common/message.h"
#include "common/task_set.h"
#include "common/units.h"

enum {
    MAX_COUNT = INT32_MAX,
    DEFAULT_WARNING_LEAD_S = 60,
    MAX_WARNING_LEAD_S = 65535,
    DEFAULT_NICE = 100,
    MAX_NICE = INT32_MAX - 2, /* As Slurm's. */
};

#define TOP_PRIORITY (UINT32_MAX - 2) /* Likewise. */

static JobRequest *request_of(void *job)
{
    return &((struct job_options *)job)->request;
}

/* Ends text at the first separator. Returns what followed it, or NULL if there is none. */
static char *cut_at(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

int job_parse_count(const char *value, void *field, struct error *err)
{
    uint64_t count = 0;
    if (parse_count(value, 1, MAX_COUNT, &count, err) < 0)
        return -err->code;
    *(uint32_t *)field = (uint32_t)count;
    return 0;
}

int job_parse_file(const char *value, void *field, struct error *err)
{
    return option_text(strcasecmp(value, "none") == 0 ? "/dev/null" : value, field, err);
}

int job_parse_array(const char *value, void *field, struct error *err)
{
    struct job_options *job = field;
    autofree char *copy = xstrdup(value);
    char *tasks = copy;
    const char *limit = cut_at(tasks, '%');
    size_t length = strlen(tasks);
    if (length > 2 && tasks[0] == '[' && tasks[length - 1] == ']') {
        tasks[length - 1] = '\0';
        tasks++;
    }

    uint64_t throttle = 0;
    if (limit && parse_count(limit, 0, MAX_COUNT, &throttle, err) < 0)
        return error_prefix(err, "the limit after %%");
    struct task_set set = { 0 };
    if (task_set_parse(tasks, &set, err) < 0)
        return -err->code;
    bool is_empty = set.count == 0;
    task_set_clear(&set);
    if (is_empty)
        return error_set(err, EINVAL, "there are no indexes; list them, as in 0-9");

    job->request.array_tasks = xstrdup(tasks);
    words_take(&job->texts, job->request.array_tasks);
    job->request.array_throttle = (uint32_t)throttle;
    return 0;
}

static int parse_coming_ms(const char *value, int64_t *out, struct error *err)
{
    int64_t seconds = 0;
    if (parse_coming_instant(value, wall_clock_ms() / 1000, &seconds, err) < 0)
        return -err->code;
    *out = seconds * 1000;
    return 0;
}

int job_parse_begin(const char *value, void *field, struct error *err)
{
    request_of(field)->has_begin_time = true;
    return parse_coming_ms(value, &request_of(field)->begin_time, err);
}

int job_parse_deadline(const char *value, void *field, struct error *err)
{
    request_of(field)->has_deadline = true;
    return parse_coming_ms(value, &request_of(field)->deadline, err);
}

int job_parse_kill_on_invalid_dep(const char *value, void *field, struct error *err)
{
    bool dies = strcasecmp(value, "yes") == 0;
    if (!dies && strcasecmp(value, "no") != 0)
        return error_set(err, EINVAL, "\"%s\" is neither yes nor no", value);
    MESSAGE_SET(request_of(field), dies_with_dependency, dies);
    return 0;
}

int job_parse_nice(const char *value, void *field, struct error *err)
{
    bool is_negative = value && *value == '-';
    uint64_t amount = DEFAULT_NICE;
    if (value && parse_count(value + (is_negative || *value == '+'), 0, MAX_NICE, &amount, err) < 0)
        return error_set(err, EINVAL, "\"%s\" is not a whole number from -%d to %d", value,
                         MAX_NICE, MAX_NICE);
    MESSAGE_SET(request_of(field), nice, is_negative ? -(int32_t)amount : (int32_t)amount);
    return 0;
}

/* 0 holds the job, which has the usual priority once it is released. */
int job_parse_priority(const char *value, void *field, struct error *err)
{
    uint64_t priority = TOP_PRIORITY;
    if (strcasecmp(value, "TOP") != 0 && parse_count(value, 0, TOP_PRIORITY, &priority, err) < 0)
        return -err->code;
    request_of(field)->has_priority = priority > 0;
    request_of(field)->priority = (uint32_t)priority;
    return priority ? 0 : job_parse_hold(NULL, field, err);
}

int job_parse_checkpoint(const char *value, void *field, struct error *err)
{
    bool force = strcasecmp(value, "force") == 0;
    bool on = force || strcasecmp(value, "on") == 0;
    if (!on && strcasecmp(value, "off") != 0)
        return error_set(err, EINVAL, "\"%s\" is not supported; give on, off or force", value);
    MESSAGE_SET(request_of(field), checkpoint, on);
    MESSAGE_SET(request_of(field), forces_checkpoint, force);
    return 0;
}

int job_parse_resume_at_limit(const char *value, void *field, struct error *err)
{
    MESSAGE_SET(request_of(field), resumes_at_limit, true);
    return 0;
}

int job_parse_exclusive(const char *value, void *field, struct error *err)
{
    if (value)
        return error_set(err, ENOTSUP,
                         "\"%s\" is not supported; without a value, the job gets whole nodes",
                         value);
    MESSAGE_SET(request_of(field), exclusive, true);
    return 0;
}

int job_parse_get_user_env(const char *value, void *field, struct error *err)
{
    if (value && strcasecmp(value, "L") != 0)
        return error_set(err, ENOTSUP, "\"%s\" is not supported; give no timeout or mode", value);
    MESSAGE_SET(request_of(field), login_environment, true);
    return 0;
}

int job_parse_hint(const char *value, void *field, struct error *err)
{
    struct job_options *job = field;
    bool whole_cores =
        strcasecmp(value, "nomultithread") == 0 || strcasecmp(value, "compute_bound") == 0;
    if (!whole_cores && strcasecmp(value, "multithread") != 0)
        return error_set(
            err, ENOTSUP,
            "\"%s\" is not supported; give nomultithread, compute_bound or multithread", value);
    job->hint = value;
    job->request.min_threads_per_core = 0;
    MESSAGE_SET(&job->request, one_thread_per_core, whole_cores);
    return 0;
}

int job_parse_hold(const char *value, void *field, struct error *err)
{
    MESSAGE_SET(request_of(field), hold, true);
    return 0;
}

static uint32_t mail_events_named(const char *name)
{
    if (strcasecmp(name, "ALL") == 0)
        return MAIL_EVENT__BEGIN | MAIL_EVENT__END | MAIL_EVENT__FAIL | MAIL_EVENT__REQUEUE;
    for (unsigned i = 0; i < mail_event__descriptor.n_values; i++)
        if (strcasecmp(name, mail_event__descriptor.values[i].name) == 0)
            return (uint32_t)mail_event__descriptor.values[i].value;
    return 0;
}

char *mail_events_format(uint32_t events)
{
    autowords struct words names = { 0 };
    for (unsigned i = 0; i < mail_event__descriptor.n_values; i++)
        if (events & (uint32_t)mail_event__descriptor.values[i].value)
            words_add(&names, mail_event__descriptor.values[i].name);
    return join_with_commas(names.items, names.count);
}

/* A repeat adds events, since scripts often give one on each line. */
int job_parse_mail_type(const char *value, void *field, struct error *err)
{
    JobRequest *request = request_of(field);
    autowords struct words names = { 0 };
    if (option_words(value, &names, err) < 0)
        return -err->code;
    for (size_t i = 0; i < names.count; i++) {
        uint32_t events = mail_events_named(names.items[i]);
        if (!events && strcasecmp(names.items[i], "NONE") != 0) {
            autofree char *known = mail_events_format(UINT32_MAX);
            return error_set(err, ENOTSUP, "\"%s\" is not supported; give NONE, ALL or some of %s",
                             names.items[i], known);
        }
        request->mail_events = events ? request->mail_events | events : 0;
    }
    return 0;
}

static void set_memory(JobRequest *request, uint64_t mib, bool per_cpu)
{
    request->has_memory_per_cpu_mib = per_cpu;
    request->memory_per_cpu_mib = per_cpu ? mib : 0;
    request->has_memory_per_node_mib = !per_cpu;
    request->memory_per_node_mib = per_cpu ? 0 : mib;
    request->has_memory_per_gpu_mib = false;
    request->memory_per_gpu_mib = 0;
}

int job_parse_memory(const char *value, void *field, struct error *err)
{
    uint64_t mib = 0;
    if (parse_size(value, &mib, err) < 0)
        return -err->code;
    set_memory(request_of(field), mib, false);
    return 0;
}

/* As with --mem, 0 asks for all of each node's memory. */
int job_parse_memory_per_cpu(const char *value, void *field, struct error *err)
{
    uint64_t mib = 0;
    if (parse_size(value, &mib, err) < 0)
        return -err->code;
    set_memory(request_of(field), mib, mib > 0);
    return 0;
}

int job_parse_memory_per_gpu(const char *value, void *field, struct error *err)
{
    JobRequest *request = request_of(field);
    uint64_t mib = 0;
    if (parse_size(value, &mib, err) < 0)
        return -err->code;
    set_memory(request, 0, false);
    request->has_memory_per_node_mib = mib == 0;
    request->has_memory_per_gpu_mib = mib > 0;
    request->memory_per_gpu_mib = mib;
    return 0;
}

int job_parse_requeue(const char *value, void *field, struct error *err)
{
    MESSAGE_SET(request_of(field), requeue, true);
    return 0;
}

int job_parse_no_requeue(const char *value, void *field, struct error *err)
{
    MESSAGE_SET(request_of(field), requeue, false);
    return 0;
}

int job_parse_nodes(const char *value, void *field, struct error *err)
{
    JobRequest *request = request_of(field);
    autofree char *least = xstrdup(value);
    const char *most = cut_at(least, '-') ?: least;
    if (!*least || !*most)
        return error_set(err, EINVAL, "\"%s\" is not a count, nor a range such as 2-4", value);
    if (job_parse_count(least, &request->min_nodes, err) < 0 ||
        job_parse_count(most, &request->max_nodes, err) < 0)
        return -err->code;
    if (request->min_nodes > request->max_nodes)
        return error_set(err, EINVAL, "the range %s runs backwards; put the least first", value);
    return 0;
}

int job_parse_open_mode(const char *value, void *field, struct error *err)
{
    size_t length = strlen(value);
    bool append = strncasecmp(value, "append", length) == 0;
    if (append == (strncasecmp(value, "truncate", length) == 0))
        return error_set(err, EINVAL, "\"%s\" is neither append nor truncate", value);
    MESSAGE_SET(request_of(field), append_output, append);
    return 0;
}

int job_parse_partitions(const char *value, void *field, struct error *err)
{
    struct job_options *job = field;
    words_clear(&job->partitions);
    words_split(&job->partitions, value);
    return 0;
}

int job_parse_signal(const char *value, void *field, struct error *err)
{
    struct job_options *job = field;
    autofree char *copy = xstrdup(value);
    char *name = cut_at(copy, ':') ?: copy;
    const char *lead = cut_at(name, '@');
    if (name != copy && strpbrk(copy, "Rr"))
        return error_set(err, ENOTSUP, "R: is not supported: " NO_RESERVATIONS);
    if (name != copy && strcasecmp(copy, "B") != 0)
        return error_set(err, EINVAL, "\"%s\" is not of the form [B:]SIGNAL[@SECONDS]", value);

    uint64_t lead_s = DEFAULT_WARNING_LEAD_S;
    if (parse_signal(name, &job->warning.signal, err) < 0)
        return -err->code;
    if (lead && parse_count(lead, 0, MAX_WARNING_LEAD_S, &lead_s, err) < 0)
        return error_prefix(err, "the seconds after @");
    job->warning.lead_s = (uint32_t)lead_s;
    job->warning.target = name != copy ? SIGNAL_TARGET__BATCH_SHELL : SIGNAL_TARGET__STEPS;
    job->request.warning = &job->warning;
    return 0;
}

int job_parse_time(const char *value, void *field, struct error *err)
{
    uint32_t seconds = 0;
    if (parse_duration(value, &seconds, err) < 0)
        return -err->code;
    MESSAGE_SET(request_of(field), time_limit_s, seconds);
    return 0;
}

/* 0 and UNLIMITED allow no cut. */
int job_parse_time_min(const char *value, void *field, struct error *err)
{
    JobRequest *request = request_of(field);
    if (parse_duration(value, &request->time_min_s, err) < 0)
        return -err->code;
    request->has_time_min_s = request->time_min_s > 0;
    return 0;
}
