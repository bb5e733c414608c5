/* The scheduler's side of the simulation: the store, the clock, and acting on actions. */
#include "cluster.h"

#include <inttypes.h>

#include "common/message.h"
#include "partitions/policy.h"

static struct site *site_from(const char *config)
{
    struct site *site = NULL;
    struct error err;
    if (site_parse("site.conf", config, &site, &err) < 0)
        fail_msg("%s", err.message);
    return site;
}

static void record_free(void *record)
{
    message_free(((struct record *)record)->status);
    message_free(((struct record *)record)->former);
    g_ptr_array_unref(((struct record *)record)->parts);
    free(record);
}

struct cluster *cluster_new(const char *config)
{
    struct site *site = site_from(config);
    struct cluster *cluster = xcalloc(1, sizeof *cluster);
    *cluster = (struct cluster){
        .site = site,
        .core = core_new(site, 0),
        .now = DAWN,
        .machines = xcalloc(site->node_count + 1, sizeof *cluster->machines),
        .records = g_ptr_array_new_with_free_func(record_free),
        .submissions = g_hash_table_new_full(NULL, NULL, NULL, message_free),
        .victims = g_array_new(false, false, sizeof(uint32_t)),
        .launched = g_array_new(false, false, sizeof(uint32_t)),
        .usage = g_hash_table_new_full(g_str_hash, g_str_equal, free, message_free),
    };
    core_restore_begin(cluster->core, cluster->now);
    core_restore_done(cluster->core, cluster->now);
    for (unsigned i = 0; i < site->node_count; i++) {
        cluster->machines[i].attempts = g_ptr_array_new_with_free_func(free);
        node_connect(cluster, i);
    }
    return cluster;
}

void cleanup_cluster(struct cluster **variable)
{
    struct cluster *cluster = *variable;
    for (unsigned node = 0; cluster->machines[node].attempts; node++) {
        node_drop_reports(cluster, node);
        g_ptr_array_unref(cluster->machines[node].attempts);
        message_free(cluster->machines[node].drain);
    }
    free(cluster->machines);
    core_free(cluster->core);
    site_free(cluster->site);
    g_ptr_array_unref(cluster->records);
    g_hash_table_unref(cluster->submissions);
    g_array_unref(cluster->victims);
    g_array_unref(cluster->launched);
    g_hash_table_unref(cluster->usage);
    free(cluster);
}

static int64_t end_time(const struct record *record)
{
    return job_state_is_final(record->status->state) ? record->status->end_time : INT64_MAX;
}

static int by_end(const void *left, const void *right)
{
    int64_t a = end_time(*(struct record *const *)left);
    int64_t b = end_time(*(struct record *const *)right);
    return (a > b) - (a < b);
}

struct core *cluster_rebuild(const struct cluster *cluster)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    g_ptr_array_extend(records, cluster->records, NULL, NULL);
    g_ptr_array_sort(records, by_end);
    struct core *core = core_new(cluster->site, records->len);
    g_autoptr(GList) usage = g_hash_table_get_values(cluster->usage);
    for (const GList *item = usage; item; item = item->next)
        core_restore_usage(core, item->data);
    core_restore_begin(core, cluster->now);
    g_autoptr(GHashTable) restored = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < records->len; i++) {
        const struct record *record = records->pdata[i];
        void *key = GUINT_TO_POINTER(record->submission);
        if (end_time(record) <= cluster->now - (int64_t)cluster->site->min_job_age_s * 1000)
            continue;
        if (g_hash_table_add(restored, key))
            core_restore_submission(core,
                                    message_copy(g_hash_table_lookup(cluster->submissions, key)));
        core_restore_job(core, record->submission, message_copy(record->status), NULL);
    }
    for (unsigned node = 0; node < cluster->site->node_count; node++)
        if (cluster->machines[node].drain)
            core_restore_drain(core, node, message_copy(cluster->machines[node].drain));
    core_restore_done(core, cluster->now);
    return core;
}

void restart_scheduler(struct cluster *cluster, const char *config)
{
    core_free(cluster->core);
    if (config) {
        site_free(cluster->site);
        cluster->site = site_from(config);
    }
    for (unsigned i = 0; i < cluster->site->node_count; i++) {
        node_drop_reports(cluster, i);
        cluster->machines[i].connected = false;
        cluster->machines[i].shunned_until = 0;
    }
    for (struct machine *gone = &cluster->machines[cluster->site->node_count]; gone->attempts;
         gone++)
        for (unsigned i = 0; i < gone->attempts->len; i++) {
            struct attempt *attempt = gone->attempts->pdata[i];
            g_ptr_array_remove(record_of(cluster, attempt->job)->parts, attempt);
        }
    cluster->core = cluster_rebuild(cluster);
    perform_actions(cluster);
}

static void store_job(struct cluster *cluster, uint32_t id)
{
    JobInfo job = info_of(cluster, id);
    void *key = GUINT_TO_POINTER(job.submission->id);
    if (!g_hash_table_contains(cluster->submissions, key))
        g_hash_table_insert(cluster->submissions, key, message_copy(job.submission));
    if (id == cluster->records->len + 1)
        g_ptr_array_add(cluster->records, xcalloc(1, sizeof(struct record)));
    struct record *record = record_of(cluster, id);
    assert_false(record->status && job_state_is_final(record->status->state));
    record->parts = record->parts ?: g_ptr_array_new();
    record->submission = job.submission->id;
    message_free(record->former);
    record->former = record->status;
    record->status = message_copy(job.status);
    record->is_unchecked = true;
    if (job.status->attempt > (record->former ? record->former->attempt : 0))
        g_array_append_val(cluster->launched, id);
    if (!record->began && (job.status->attempt || job_state_is_final(job.status->state)))
        record->began = cluster->now;
}

static void store_usage(struct cluster *cluster, uint32_t association)
{
    Consumption usage;
    core_describe_usage(cluster->core, association, &usage);
    g_hash_table_insert(cluster->usage, xasprintf("%s %s", usage.account, usage.user),
                        message_copy(&usage));
}

static void store_node(struct cluster *cluster, unsigned node)
{
    NodeInfo info = NODE_INFO__INIT;
    core_describe_node(cluster->core, node, &info);
    message_free(cluster->machines[node].drain);
    cluster->machines[node].drain = info.drain ? message_copy(info.drain) : NULL;
}

struct standing standing_in(const struct cluster *cluster, uint32_t job, const char *partition)
{
    const char *qos = submission_of(cluster, job)->qos;
    return (struct standing){ site_find_partition(cluster->site, partition),
                              qos ? site_find_qos(cluster->site, qos) : cluster->site->qoses };
}

struct standing standing_of(const struct cluster *cluster, uint32_t job)
{
    return standing_in(cluster, job, status_of(cluster, job)->partition);
}

bool displaces(const struct cluster *cluster, struct standing claimant, struct standing holder)
{
    return partition_displaces(cluster->site, claimant.partition, holder.partition) ||
           qos_displaces(claimant.qos, holder.qos, holder.partition);
}

/* For a job that has changed in this event: whether the order takes something for another job. */
static bool order_makes_way(const struct record *record, const Order *order)
{
    const JobStatus *now = record->status, *before = record->former;
    if (order->kind == ORDER__KIND__TIME_LIMIT ||
        (order->kind == ORDER__KIND__FREEZE && now->is_suspended) ||
        order->kind == ORDER__KIND__SIGNAL || order->kind == ORDER__KIND__STOP ||
        order->kind == ORDER__KIND__THAW || order->departure != DEPARTURE__STAYS || !before ||
        before->state == JOB_STATE__DISPLACED)
        return false;
    bool part_ended = now->has_outcome && !before->has_outcome;
    if (before->state == JOB_STATE__FROZEN)
        return order->kind != ORDER__KIND__FREEZE && !part_ended &&
               now->stop_cause != STOP_CAUSE__CANCEL && now->stop_cause != STOP_CAUSE__RESTART;
    return !part_ended || now->shares[0]->has_ended || now->outcome != OUTCOME(NEVER_RAN);
}

/* Matches each order to make way with the launch that follows it. */
static void follow_displacement(struct cluster *cluster, const struct action *action,
                                GHashTable *stored, GArray *unclaimed)
{
    void *key = GUINT_TO_POINTER(action->job);
    if (action->kind == ACTION_ORDER && g_hash_table_lookup(stored, key) &&
        order_makes_way(record_of(cluster, action->job), &action->order)) {
        g_hash_table_insert(stored, key, NULL); /* It counts once. */
        g_array_append_val(unclaimed, action->job);
    }
    if (action->kind != ACTION_LAUNCH || unclaimed->len == 0)
        return;
    for (unsigned i = 0; i < unclaimed->len; i++)
        assert_true(displaces(cluster, standing_of(cluster, action->job),
                              standing_of(cluster, g_array_index(unclaimed, uint32_t, i))));
    cluster->claimant = action->job;
    record_of(cluster, action->job)->has_displaced = true;
    g_array_append_vals(g_array_set_size(cluster->victims, 0), unclaimed->data, unclaimed->len);
    g_array_set_size(unclaimed, 0);
}

static void perform_batch(struct cluster *cluster)
{
    g_autoptr(GArray) actions = core_take_actions(cluster->core);
    g_autoptr(GArray) unclaimed = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) stored = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < actions->len; i++) {
        const struct action *action = &g_array_index(actions, struct action, i);
        void *key = GUINT_TO_POINTER(action->job);
        cluster->counts[action->kind]++;
        follow_displacement(cluster, action, stored, unclaimed);
        if (action->kind == ACTION_RECORD_JOB && !g_hash_table_contains(stored, key)) {
            g_hash_table_add(stored, key);
            store_job(cluster, action->job);
        }
        if (action->kind == ACTION_RECORD_SUBMISSION) {
            const Submission *record = info_of(cluster, action->job).submission;
            g_hash_table_insert(cluster->submissions, GUINT_TO_POINTER(record->id),
                                message_copy(record));
        }
        if (action->kind == ACTION_RECORD_NODE)
            store_node(cluster, action->node);
        if (action->kind == ACTION_RECORD_USAGE)
            store_usage(cluster, action->association);
        node_deliver(cluster, action);
    }
    assert_int_equal(unclaimed->len, 0);
}

/* Reports are taken in batches, since the store copies a job of thousands of nodes for each. */
void perform_actions(struct cluster *cluster)
{
    cluster->claimant = 0;
    g_array_set_size(cluster->launched, 0);
    perform_batch(cluster);
    while (!cluster->is_stepped && next_report(cluster)) {
        while (next_report(cluster))
            continue;
        perform_batch(cluster);
    }
}

bool tick_towards(struct cluster *cluster, int64_t time)
{
    cluster->now = CLAMP(core_next_tick(cluster->core), cluster->now, time);
    core_tick(cluster->core, cluster->now);
    perform_actions(cluster);
    return cluster->now < time || core_next_tick(cluster->core) <= time;
}

void pass_seconds(struct cluster *cluster, int64_t seconds)
{
    for (int64_t time = cluster->now + seconds * 1000; tick_towards(cluster, time);)
        continue;
}

int64_t limit_of(const struct cluster *cluster, uint32_t job)
{
    const JobStatus *status = status_of(cluster, job);
    return status->time_limit_s ? status->attempt_start + (int64_t)status->time_limit_s * 1000 -
                                      (status->run_ms - status->limit_base_ms)
                                : INT64_MAX;
}

void run_for(struct cluster *cluster, int64_t seconds)
{
    for (int64_t end = cluster->now + seconds * 1000;;) {
        uint32_t first = 0;
        for (uint32_t id = cluster->records->len; id > 0; id--)
            if (status_of(cluster, id)->state == JOB_STATE__RUNNING &&
                limit_of(cluster, id) <= (first ? limit_of(cluster, first) : end))
                first = id;
        if (first && limit_of(cluster, first) <= cluster->now)
            finish(cluster, first);
        else if (cluster->now < end)
            tick_towards(cluster, first ? limit_of(cluster, first) : end);
        else
            return;
    }
}

struct record *record_of(const struct cluster *cluster, uint32_t job)
{
    assert_in_range(job, 1, cluster->records->len);
    return cluster->records->pdata[job - 1];
}

const JobStatus *status_of(const struct cluster *cluster, uint32_t job)
{
    return record_of(cluster, job)->status;
}

const Submission *submission_of(const struct cluster *cluster, uint32_t job)
{
    return g_hash_table_lookup(cluster->submissions,
                               GUINT_TO_POINTER(record_of(cluster, job)->submission));
}

JobInfo info_of(const struct cluster *cluster, uint32_t job)
{
    JobInfo info;
    assert_true(core_describe_job(cluster->core, job, &info));
    return info;
}

uint32_t task_id(const struct cluster *cluster, uint32_t array, uint32_t task)
{
    for (uint32_t id = array; id <= cluster->records->len; id++) {
        const struct record *record = record_of(cluster, id);
        if (record->submission == array && record->status->has_array_task &&
            record->status->array_task == task)
            return id;
    }
    fail_msg("task %u_%u has no record of its own", array, task);
    return 0;
}

GArray *jobs_named(const struct cluster *cluster, uint32_t named)
{
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    const Submission *whole = g_hash_table_lookup(cluster->submissions, GUINT_TO_POINTER(named));
    uint32_t last = whole && whole->request->array_tasks ? UINT32_MAX : named;
    for (uint32_t id = MAX(named, 1); id <= MIN(last, cluster->records->len); id++)
        if (id == named || record_of(cluster, id)->submission == named)
            g_array_append_val(ids, id);
    return ids;
}

unsigned count_in_state(const struct cluster *cluster, JobState state)
{
    unsigned count = 0;
    for (uint32_t id = 1; id <= cluster->records->len; id++)
        count += status_of(cluster, id)->state == state;
    return count;
}

char *shares_of(const struct cluster *cluster, uint32_t job)
{
    const JobStatus *status = status_of(cluster, job);
    GString *text = g_string_new("");
    for (size_t i = 0; i < status->n_shares; i++) {
        const Share *share = status->shares[i];
        g_string_append_printf(text, "%s%s:%u/%u/%" PRIu64, i ? " " : "", share->node, share->tasks,
                               share->cpus, share->memory_mib);
    }
    return g_string_free(text, false);
}
