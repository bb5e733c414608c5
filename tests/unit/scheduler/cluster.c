/* The scheduler's side of the simulation: users, the store, and acting on actions. */
#include "cluster.h"

#include <inttypes.h>
#include <signal.h>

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
        .now = 1000000,
        .machines = xcalloc(site->node_count + 1, sizeof *cluster->machines),
        .records = g_ptr_array_new_with_free_func(record_free),
        .submissions = g_hash_table_new_full(NULL, NULL, NULL, message_free),
        .victims = g_array_new(false, false, sizeof(uint32_t)),
    };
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
        core_restore_job(core, record->submission, message_copy(record->status));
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
}

static void store_node(struct cluster *cluster, unsigned node)
{
    NodeInfo info = NODE_INFO__INIT;
    core_describe_node(cluster->core, node, &info);
    message_free(cluster->machines[node].drain);
    cluster->machines[node].drain = info.drain ? message_copy(info.drain) : NULL;
}

static const struct partition *partition_of(const struct cluster *cluster, uint32_t job)
{
    return site_find_partition(cluster->site, status_of(cluster, job)->partition);
}

/* For a job that has changed in this event: whether the order takes something for another job. */
static bool order_makes_way(const struct record *record, const Order *order)
{
    const JobStatus *now = record->status, *before = record->former;
    if (order->kind == ORDER__KIND__SIGNAL || order->kind == ORDER__KIND__STOP ||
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
        assert_true(
            partition_displaces(cluster->site, partition_of(cluster, action->job),
                                partition_of(cluster, g_array_index(unclaimed, uint32_t, i))));
    cluster->claimant = action->job;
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
        if (action->kind == ACTION_RECORD_NODE)
            store_node(cluster, action->node);
        node_deliver(cluster, action);
    }
    assert_int_equal(unclaimed->len, 0);
}

/* Reports are taken in batches, since the store copies a job of thousands of nodes for each. */
void perform_actions(struct cluster *cluster)
{
    cluster->claimant = 0;
    perform_batch(cluster);
    while (!cluster->is_stepped && next_report(cluster)) {
        while (next_report(cluster))
            continue;
        perform_batch(cluster);
    }
}

void pass_seconds(struct cluster *cluster, int64_t seconds)
{
    cluster->now += seconds * 1000;
    core_tick(cluster->core, cluster->now);
    perform_actions(cluster);
}

static JobRequest request_for(struct wish wish)
{
    JobRequest request = JOB_REQUEST__INIT;
    request.name = "job";
    request.submit_host = "login";
    request.submit_dir = request.work_dir = "/home";
    MESSAGE_SET(&request, min_nodes, wish.nodes);
    MESSAGE_SET(&request, max_nodes, wish.max_nodes ?: wish.nodes);
    MESSAGE_SET(&request, tasks, wish.tasks);
    MESSAGE_SET(&request, tasks_per_node, wish.tasks_per_node);
    MESSAGE_SET(&request, cpus_per_task, wish.cpus);
    if (wish.memory)
        MESSAGE_SET(&request, memory_per_node_mib, (uint64_t)MAX(wish.memory, 0));
    if (wish.memory_per_cpu)
        MESSAGE_SET(&request, memory_per_cpu_mib, (uint64_t)wish.memory_per_cpu);
    if (wish.seconds)
        MESSAGE_SET(&request, time_limit_s, (uint32_t)MAX(wish.seconds, 0));
    request.required_nodes = (char *)wish.nodelist;
    request.excluded_nodes = (char *)wish.exclude;
    request.constraint = (char *)wish.constraint;
    request.array_tasks = (char *)wish.array;
    MESSAGE_SET(&request, array_throttle, wish.throttle);
    MESSAGE_SET(&request, exclusive, wish.exclusive);
    MESSAGE_SET(&request, hold, wish.hold);
    MESSAGE_SET(&request, requeue, !wish.no_requeue && !wish.interactive);
    MESSAGE_SET(&request, interactive, wish.interactive);
    MESSAGE_SET(&request, checkpoint, !wish.no_checkpoint);
    MESSAGE_SET(&request, resumes_at_limit, wish.resumes_at_limit);
    return request;
}

int try_submit(struct cluster *cluster, struct wish wish, uint32_t *id, struct error *err)
{
    static const char *const groups[] = { "foo", "bar", "users", NULL };
    struct submitter ada = { ADA, ADA, "ada", "users", .groups = groups };
    struct submitter bob = { BOB, BOB, "bob", "users", .groups = groups + 2 };
    g_auto(GStrv) partitions = g_strsplit(wish.partitions ?: "", ",", 0);
    JobRequest request = request_for(wish);
    request.partitions = partitions;
    request.n_partitions = g_strv_length(partitions);
    GresRequest gpus = GRES_REQUEST__INIT;
    gpus.name = "gpu";
    gpus.count = wish.gpus;
    request.gres = (GresRequest *[]){ &gpus };
    request.n_gres = wish.gpus > 0;
    int result =
        core_submit(cluster->core, cluster->now, wish.by_bob ? &bob : &ada, &request, id, err);
    perform_actions(cluster);
    return result;
}

uint32_t submit_wish(struct cluster *cluster, struct wish wish)
{
    uint32_t id = 0;
    struct error err;
    if (try_submit(cluster, wish, &id, &err) < 0)
        fail_msg("refused: %s", err.message);
    return id;
}

int control_as(struct cluster *cluster, uint32_t uid, ControlJobs__Action action, uint32_t id,
               const char *tasks)
{
    JobSelector selector = JOB_SELECTOR__INIT, *selectors = &selector;
    selector.id = id;
    selector.array_tasks = (char *)tasks;
    ControlJobs request = CONTROL_JOBS__INIT;
    request.action = action;
    request.jobs = &selectors;
    request.n_jobs = 1;
    MESSAGE_SET(&request, signal, SIGUSR1);
    g_autoptr(GPtrArray) failures =
        core_control(cluster->core, cluster->now, (struct caller){ uid, uid == ROOT }, &request);
    perform_actions(cluster);
    return failures->len ? (int)((ControlFailure *)failures->pdata[0])->cause : SUCCESS;
}

void control(struct cluster *cluster, ControlJobs__Action action, uint32_t id, const char *tasks)
{
    assert_int_equal(control_as(cluster, ADA, action, id, tasks), SUCCESS);
}

int control_nodes_as(struct cluster *cluster, uint32_t uid, ControlNodes__Action action,
                     const char *nodes)
{
    ControlNodes request = CONTROL_NODES__INIT;
    request.action = action;
    request.nodes = (char *)nodes;
    request.reason = "repairs";
    struct error err;
    int result = core_control_nodes(cluster->core, cluster->now,
                                    (struct caller){ uid, uid == ROOT }, &request, &err);
    perform_actions(cluster);
    return result;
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
