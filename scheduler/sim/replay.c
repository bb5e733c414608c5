#include "scheduler/sim/replay.h"

#include <inttypes.h>

#include "common/message.h"
#include "scheduler/sim/attempts.h"
#include "scheduler/sim/owners.h"

/* When a trace begins on the core's clock, on which 0 may stand for "never". */
#define EPOCH_MS INT64_C(1000000000000)

enum {
    FIRST_UID = 1000,
    TICK_EVERY_MS = 3600 * 1000, /* So that the core lets go of ended jobs. */
};

struct replay {
    const struct scenario *scenario;
    struct core *core;
    struct attempts *attempts;
    struct figures *figures;
    int64_t now, last_tick;
};

static int64_t arrival_of(const struct trace *trace, unsigned index)
{
    return index < trace->jobs->len
               ? EPOCH_MS + g_array_index(trace->jobs, struct trace_job, index).submit_ms
               : INT64_MAX;
}

static void bring_nodes_up(const struct replay *replay)
{
    const struct site *site = replay->scenario->site;
    for (unsigned i = 0; i < site->node_count; i++) {
        Hello hello = HELLO__INIT;
        hello.node = hello.host = site->nodes[i].name;
        hello.epoch = "1";
        core_node_up(replay->core, replay->now, i, &hello);
    }
}

static JobRequest request_for(const struct trace_job *job, bool is_pool)
{
    JobRequest request = JOB_REQUEST__INIT;
    request.name = request.submit_host = "sim";
    request.submit_dir = request.work_dir = "/";
    MESSAGE_SET(&request, time_limit_s, job->limit_s);
    MESSAGE_SET(&request, tasks, is_pool ? 1 : job->cpus);
    if (is_pool)
        MESSAGE_SET(&request, cpus_per_task, job->cpus);
    else if (job->asked_kib)
        MESSAGE_SET(&request, memory_per_cpu_mib, ((uint64_t)job->asked_kib + 1023) / 1024);
    return request;
}

static void note_refusal(struct figures *figures, const struct trace_job *job, struct error *why)
{
    if (figures->refused++ == 0) {
        error_prefix(why, "job %" PRId64, job->id);
        figures->first_refusal = *why;
    }
    figures->refused_work += work_of(job->cpus, job->run_ms);
}

/* An owner's job goes to the owner's partitions if any admits it, and every other job is a guest.
 */
static void submit(const struct replay *replay, const struct trace_job *job)
{
    GHashTable *owners = replay->scenario->owners;
    const struct owner *owner =
        owners ? g_hash_table_lookup(owners, GINT_TO_POINTER(job->group)) : NULL;
    char user[16], group[16];
    snprintf(user, sizeof user, "u%" PRId32, job->user);
    snprintf(group, sizeof group, "g%" PRId32, job->group);
    struct submitter submitter = {
        .uid = FIRST_UID + (uint32_t)job->user,
        .gid = FIRST_UID + (uint32_t)job->group,
        .user = user,
        .group = group,
        .groups = (const char *[]){ group, owner ? owner->name : NULL, NULL },
    };
    JobRequest request = request_for(job, replay->scenario->is_pool);
    struct workload workload = { replay->now, job->run_ms, job->cpus, job->used_kib, false };
    uint32_t id;
    struct error why;
    if (owner) {
        JobRequest own = request;
        own.partitions = (char **)owner->partitions->pdata;
        own.n_partitions = owner->partitions->len;
        workload.is_owner =
            core_submit(replay->core, replay->now, &submitter, &own, &id, &why) == 0;
    }
    if (!workload.is_owner &&
        core_submit(replay->core, replay->now, &submitter, &request, &id, &why) < 0) {
        note_refusal(replay->figures, job, &why);
        return;
    }
    if (owner && !workload.is_owner) {
        replay->figures->demoted++;
        replay->figures->demoted_work += work_of(job->cpus, job->run_ms);
    }
    attempts_expect(replay->attempts, id, workload);
}

static void tick_if_due(struct replay *replay)
{
    if (replay->now < core_next_tick(replay->core) &&
        replay->now < replay->last_tick + TICK_EVERY_MS)
        return;
    core_tick(replay->core, replay->now);
    replay->last_tick = replay->now;
}

static void perform_actions(const struct replay *replay)
{
    g_autoptr(GArray) actions = core_take_actions(replay->core);
    for (unsigned i = 0; i < actions->len; i++)
        attempts_perform(replay->attempts, replay->now, &g_array_index(actions, struct action, i));
}

/* The core hears of all that happens at one instant before it decides. */
static void run_events(struct replay *replay, const struct trace *trace)
{
    for (unsigned next = 0;;) {
        int64_t event = MIN(arrival_of(trace, next), attempts_next_report(replay->attempts));
        if (event == INT64_MAX)
            return;
        int64_t tick = core_next_tick(replay->core);
        replay->now = MAX(replay->now, MIN(event, tick));
        attempts_report(replay->attempts, replay->now);
        for (; arrival_of(trace, next) == replay->now; next++)
            submit(replay, &g_array_index(trace->jobs, struct trace_job, next));
        tick_if_due(replay);
        perform_actions(replay);
    }
}

static uint64_t count_cpus(const struct site *site)
{
    uint64_t cpus = 0;
    for (unsigned i = 0; i < site->node_count; i++)
        cpus += site->nodes[i].cpus;
    return cpus;
}

int replay_trace(const struct trace *trace, const struct scenario *scenario,
                 struct figures *figures, struct error *err)
{
    int64_t first = arrival_of(trace, 0), last = arrival_of(trace, trace->jobs->len - 1);
    struct replay replay = {
        .scenario = scenario,
        .core = core_new(scenario->site, 0),
        .figures = figures,
        .now = first,
    };
    replay.attempts = attempts_new(replay.core, scenario->site, &scenario->costs, last, figures);
    core_restore_begin(replay.core, first);
    core_restore_done(replay.core, first);
    bring_nodes_up(&replay);
    run_events(&replay, trace);
    figures->capacity = (double)count_cpus(scenario->site) * (double)(last - first) / 1000;
    figures->makespan_ms = replay.now - first;
    unsigned stuck = attempts_unfinished(replay.attempts);
    attempts_free(replay.attempts);
    core_free(replay.core);
    if (stuck)
        return error_set(err, EINVAL,
                         "%u job(s) were accepted but never started; is a partition State=DOWN?",
                         stuck);
    return 0;
}
