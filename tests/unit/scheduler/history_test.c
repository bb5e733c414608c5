/* Random histories of users, nodes and faults. SUBLET_HISTORIES sets how many are played. */
#include "invariants.h"

#include "common/message.h"
#include "common/task_set.h"
#include "dice.h"
#include "eligibility.h"
#include "spaces.h"

enum {
    HISTORY_COUNT = 80,
    EVENT_COUNT = 250,
    MOST_ROUNDS = 1000,
};

static bool has_faults;
static bool is_crowded; /* Its queue is long, and jobs mostly run to their limits. */

/* How often the histories have reached the rarer places. */
static struct {
    unsigned thaws, faulty_nodes, dumps, dumps_of_first, dumps_of_all, refusals, barriers, limits;
    unsigned updates;
} seen;

static void append_policy(GString *config)
{
    bool by_qos = one_in(2);
    g_string_append_printf(config, "PreemptType=preempt/%s\n", by_qos ? "qos" : "partition_prio");
    g_string_append_printf(config, "QOSName=float Priority=10 GrpTRES=cpu=%u%s\n", 4 + roll(8),
                           by_qos ? " Preempt=normal,few" : "");
    g_string_append_printf(config, "QOSName=few Priority=%u", roll(2));
    g_string_append_printf(config, " GrpJobs=%u\n", 1 + roll(3));
    g_string_append(
        config, "AccountName=science Fairshare=3 Users=ada,eve\nAccountName=arts Users=eve,ida\n");
    g_string_append(config,
                    PICK("", "PriorityType=priority/basic\n",
                         "PriorityMaxAge=1:00 PriorityDecayHalfLife=1:00 PriorityCalcPeriod=0:10\n",
                         "PriorityWeightAge=100 PriorityMaxAge=2:00 PriorityWeightJobSize=100\n"));
    g_string_append(config, one_in(12) ? "SchedulerType=sched/builtin\n" : "");
}

static struct cluster *random_cluster(void)
{
    g_autoptr(GString) config = g_string_new("MinJobAge=20\n");
    append_policy(config);
    for (uint32_t i = 1, count = 3 + roll(MOST_NODES - 2); i <= count; i++) {
        g_string_append_printf(config, "NodeName=n%u CPUs=%u", i, 2U << roll(3));
        g_string_append_printf(config, " RealMemory=%u", 1000U << roll(3));
        g_string_append(config, one_in(3) ? " Gres=gpu:2" : "");
        g_string_append_printf(config, " Weight=%u\n", 1 + roll(2));
    }
    g_string_append(config, one_in(3) ? "PreemptExemptTime=00:00:15\n" : "");
    g_string_append_printf(config, "PartitionName=guest Nodes=ALL PreemptMode=%s\n",
                           PICK("CHECKPOINT", "CHECKPOINT", "CHECKPOINT", "CHECKPOINT", "REQUEUE",
                                "CANCEL", "SUSPEND"));
    g_string_append_printf(config,
                           "PartitionName=high Nodes=n[2-3] PriorityTier=5 PreemptMode=%s\n",
                           PICK("CHECKPOINT", "OFF"));
    g_string_append_printf(config, "PartitionName=peer Nodes=%s PreemptMode=CHECKPOINT\n",
                           PICK("n[1-2]", "n[2-3]", "ALL"));
    g_string_append_printf(config, OWNED("1-2") "PartitionName=bar Nodes=%s Owner=bar\n",
                           PICK("n3", "n[2-3]", "ALL"));
    struct cluster *c = cluster_new(config->str);
    c->is_stepped = true;
    return c;
}

static struct wish random_wish(void)
{
    struct wish wish = { .partitions = PICK("guest", "guest", "guest", "guest", "foo", "bar",
                                            "high", "foo,bar", "guest,foo", "high,guest") };
    if (one_in(is_crowded ? 2 : 6))
        wish.partitions = PICK("guest", "guest", "peer", "peer", "peer,guest");
    wish.nodes = one_in(2) ? 1 + roll(3) : 0;
    wish.max_nodes = wish.nodes && one_in(3) ? wish.nodes + roll(3) : 0;
    wish.tasks = one_in(3) ? 1 + roll(8) : 0;
    wish.tasks_per_node = one_in(6) ? 1 + roll(3) : 0;
    wish.cpus = roll(4);
    wish.exclusive = one_in(10);
    if (!wish.exclusive && one_in(3))
        wish.memory_per_cpu = 100 + roll(500);
    else if (!one_in(8))
        wish.memory = 1 + roll(1500);
    wish.nodelist = one_in(10) ? PICK("n1", "n2", "n3") : NULL;
    wish.exclude = one_in(10) ? PICK("n1", "n2", "n3") : NULL;
    wish.array = one_in(6) ? PICK("0-5", "3", "1,4,5", "0-8:2") : NULL;
    wish.throttle = wish.array ? roll(3) : 0;
    wish.hold = one_in(20);
    wish.no_requeue = one_in(6);
    wish.no_checkpoint = one_in(8);
    wish.interactive = !wish.array && one_in(6);
    wish.resumes_at_limit = one_in(4);
    wish.gpus = one_in(8) ? 1 + roll(2) : 0;
    return wish;
}

static void add_claims_to_time(struct wish *wish)
{
    wish->seconds = one_in(is_crowded ? 12 : 3) ? 0 : 5 + roll(one_in(2) ? 20 : 100);
    wish->time_min = one_in(6) ? 1 + roll((uint32_t)(wish->seconds ?: 30)) : 0;
    wish->begin = one_in(10) ? 1 + roll(40) : 0;
    wish->deadline = one_in(10) ? wish->begin + (wish->seconds ?: 30) + roll(60) : 0;
    wish->nice = one_in(5) ? (int32_t)roll(3000) : 0;
    wish->user = PICK(NULL, NULL, "eve", "ida");
    wish->qos = one_in(3) ? PICK("float", "few") : NULL;
    wish->name = PICK("a", "b", "c");
    wish->dies = one_in(2);
}

static void submit_something(struct cluster *c)
{
    struct wish wish = random_wish();
    add_claims_to_time(&wish);
    g_autofree char *after = one_in(4) ? random_dependencies(c) : NULL;
    wish.after = after;
    automessage JobInfo *trial = try_out_wish(c, wish);
    uint32_t id = 0;
    struct error err;
    bool accepted = try_submit(c, wish, &id, &err) == 0;
    assert_int_equal(accepted, trial != NULL);
    g_auto(GStrv) partitions = g_strsplit(wish.partitions, ",", 0);
    bool possible = false;
    for (char **partition = partitions; *partition; partition++)
        possible |= could_ever_run(c, wish, *partition);
    const struct qos *qos = site_find_qos(c->site, wish.qos ?: "normal");
    if ((wish.memory || wish.memory_per_cpu) && quota_admits(qos, (struct quota_use){ 0 }, wish))
        assert_int_equal(accepted, possible);
}

#define DEPENDENCY_FIELDS "dependencies,needs_one_dependency"

/* The checks take a throttle, a deadline and an earlier namesake to have held from the start, and
 * every wait to end. So updates keep to that. */
static void update_something(struct cluster *c, uint32_t id)
{
    const Submission *submission = submission_of(c, id);
    struct wish wish = random_wish();
    add_claims_to_time(&wish);
    wish.user = submission->uid == ADA ? NULL : submission->user;
    wish.array = NULL;
    wish.throttle = submission->request->array_throttle && one_in(2) ? 0 : 6;
    autofree char *name = xasprintf("new%u", seen.updates);
    wish.name = name;
    const char *fields =
        PICK("partitions", "qos", "name", "nice", "array_throttle", "begin_time", "time_limit_s",
             "min_nodes,max_nodes,tasks,cpus_per_task", "memory_per_node_mib,memory_per_cpu_mib",
             "required_nodes,excluded_nodes", DEPENDENCY_FIELDS, DEPENDENCY_FIELDS);
    autofree char *after =
        strcmp(fields, DEPENDENCY_FIELDS) == 0 && submission->id > 1 && !one_in(4)
            ? xasprintf("%s:%u", PICK("afterany", "afterok"),
                        submission_of(c, 1 + roll(submission->id - 1))->id)
            : NULL;
    wish.after = after;
    if (strcmp(fields, "time_limit_s") == 0 && submission->request->has_deadline)
        return;
    seen.updates += update_wish(c, one_in(2), submission->id, fields, wish) == 0;
}

static bool all_parts_have_started(const struct cluster *c, uint32_t job)
{
    for (uint32_t share = 0; share < status_of(c, job)->n_shares; share++)
        if (!part_of(c, job, share) || !part_of(c, job, share)->has_started)
            return false;
    return true;
}

static void control_something(struct cluster *c)
{
    uint32_t newest = c->records->len;
    if (newest == 0)
        return;
    uint32_t id = newest - roll(MIN(newest, 12));
    const char *tasks = one_in(3) ? PICK("0", "4", "1-4", "2-8:3") : NULL;
    if (tasks)
        id = record_of(c, id)->submission;
    uint32_t uid = one_in(5) ? ROOT : submission_of(c, id)->uid;
    ControlJobs__Action action = (ControlJobs__Action)roll(CONTROL(RESUME) + 1);
    bool requeues = action == CONTROL(REQUEUE) || action == CONTROL(REQUEUE_HOLD);
    uid = action >= CONTROL(SUSPEND) ? ROOT : uid;
    for (uint32_t each = id; each <= newest; each++) {
        /* A freeze calls off a part that has yet to start. */
        bool restarts =
            requeues || (action == CONTROL(SUSPEND) && !all_parts_have_started(c, each));
        record_of(c, each)->has_mishap |=
            restarts && (each == id || record_of(c, each)->submission == id);
    }
    control_as(c, uid, action, id, tasks);
}

static void update_recent(struct cluster *c)
{
    if (c->records->len)
        update_something(c, c->records->len - roll(MIN(c->records->len, 8)));
}

static void checkpoint_something(struct cluster *c)
{
    const GPtrArray *attempts = c->machines[roll(c->site->node_count)].attempts;
    const struct attempt *attempt = attempts->len ? attempts->pdata[roll(attempts->len)] : NULL;
    if (attempt)
        control_as(c, ROOT, CONTROL(CHECKPOINT), attempt->job, NULL);
}

static bool can_read_image(const struct cluster *c, const struct attempt *attempt)
{
    return node_has(c, attempt->image_node, attempt->job, attempt->image);
}

/* For the next step of the attempt. Returns whether something goes wrong in it. */
static bool mishap(const struct cluster *c, const struct attempt *attempt, uint32_t rarity)
{
    bool happens = has_faults && one_in(rarity);
    record_of(c, attempt->job)->has_mishap |= happens;
    return happens;
}

static void begin(struct cluster *c, struct attempt *attempt)
{
    bool fetches = attempt->image && attempt->image_node != attempt->node;
    if (mishap(c, attempt, 30)) {
        seen.faulty_nodes++;
        attempt_refuse(c, attempt);
    } else if (fetches && (!can_read_image(c, attempt) || (has_faults && one_in(4)))) {
        attempt_end(c, attempt, OUTCOME(IMAGE_UNREACHABLE));
    } else if (attempt->image && (!can_read_image(c, attempt) || mishap(c, attempt, 20))) {
        attempt_end(c, attempt, OUTCOME(RESTORE_FAILED));
    } else if (mishap(c, attempt, 60)) {
        attempt_end(c, attempt, OUTCOME(LAUNCH_FAILED));
    } else {
        attempt_start(c, attempt);
    }
}

static void save(struct cluster *c, struct attempt *attempt)
{
    attempt->refuses = mishap(c, attempt, 7);
    attempt->has_failed_step = mishap(c, attempt, 30);
    attempt->image_needs_host = one_in(8);
    if (attempt->phase == EXAMINING) {
        attempt->has_belongings = all_parts_have_started(c, attempt->job) && one_in(2);
        attempt->balance = mishap(c, attempt, 10) || (attempt->balance && !one_in(4));
    } else if (!attempt->refuses && attempt->share == 0) {
        seen.dumps++;
        seen.dumps_of_all += attempt->detail.anchors;
        seen.dumps_of_first += !attempt->detail.anchors && part_of(c, attempt->job, 1);
    }
    seen.refusals += attempt->refuses;
    attempt_save(c, attempt);
}

static void run(struct cluster *c, struct attempt *attempt)
{
    const JobRequest *request = submission_of(c, attempt->job)->request;
    if (request->resumes_at_limit && one_in(attempt->share ? 20 : 3)) {
        seen.limits++;
        attempt_reach_limit(c, attempt);
    } else if (attempt->share == 0 &&
               (!has_faults || one_in(4) || limit_of(c, attempt->job) <= c->now)) {
        seen.thaws += attempt->order == ORDER__KIND__THAW;
        seen.barriers += attempt->is_anchored;
        record_of(c, attempt->job)->has_mishap |= attempt->wait_status != 0;
        attempt_end(c, attempt, OUTCOME(EXITED));
    }
}

/* Takes an attempt one step further, as its node might. */
static void advance(struct cluster *c, struct attempt *attempt)
{
    static const AttemptEnd__Outcome faults[] = { OUTCOME(TIMED_OUT), OUTCOME(OUT_OF_MEMORY),
                                                  OUTCOME(LOST), OUTCOME(EXITED) };
    attempt->wait_status = one_in(4);
    attempt->run_ms = attempt->has_started ? 1000 : 0;
    if (attempt->phase == STARTING)
        begin(c, attempt);
    else if (attempt->phase == RESTORED && mishap(c, attempt, 30))
        attempt_end(c, attempt, OUTCOME(RESTORE_FAILED));
    else if (attempt->phase > RESTORED && mishap(c, attempt, 40))
        attempt_end(c, attempt, faults[roll(ARRAY_LENGTH(faults))]);
    /* It is hurried for an owner, or has been frozen for too long. */
    else if (attempt->phase == STOPPING || (attempt->phase > RUNNING && mishap(c, attempt, 30)))
        attempt_end(c, attempt, OUTCOME(STOPPED));
    else if (attempt->phase == EXAMINING || attempt->phase == DUMPING)
        save(c, attempt);
    else if (attempt->phase == RUNNING)
        run(c, attempt);
}

static void advance_something(struct cluster *c)
{
    g_autoptr(GPtrArray) alive = g_ptr_array_new();
    for (uint32_t id = 1; id <= c->records->len; id++)
        g_ptr_array_extend(alive, record_of(c, id)->parts, NULL, NULL);
    if (alive->len)
        advance(c, alive->pdata[roll(alive->len)]);
}

/* Launches that were lost on their way to it count too. */
static void reboot(struct cluster *c, unsigned node)
{
    node_reboot(c, node, one_in(2));
    for (uint32_t id = 1; id <= c->records->len; id++)
        record_of(c, id)->has_mishap |= uses_node(c, id, node);
}

static void write_off(struct cluster *c, unsigned node)
{
    reboot(c, node);
    check_invariants(c);
    control_nodes(c, DOWN, c->site->nodes[node].name);
    check_that_nobody_waits_for(c, node);
}

static void disturb_something(struct cluster *c)
{
    unsigned node = roll(c->site->node_count);
    uint32_t kind = roll(12);
    if (kind == 0) {
        restart_scheduler(c, NULL);
    } else if (kind <= 2) {
        reboot(c, node);
    } else if (kind == 3) {
        write_off(c, node);
    } else if (kind <= 5) {
        node_disconnect(c, node);
    } else if (kind <= 8) {
        c->machines[node].cut_off = true;
        node_drop_reports(c, node);
    } else {
        c->machines[node].lags = true;
    }
}

static void mend_something(struct cluster *c)
{
    unsigned node = roll(c->site->node_count);
    if (c->machines[node].lags)
        c->machines[node].lags = false;
    else if (c->machines[node].drain && one_in(2))
        control_nodes(c, RESUME, c->site->nodes[node].name);
    else if (!node_is_in_touch(c, node) || one_in(4))
        node_connect(c, node);
}

static void drain_something(struct cluster *c)
{
    const char *name = c->site->nodes[roll(c->site->node_count)].name;
    control_nodes_as(c, ROOT, one_in(4) ? NODE_CONTROL(DRAIN) : NODE_CONTROL(EVACUATE), name);
}

/* After an event: lets the reports arrive that are on their way. */
static void settle(struct cluster *c)
{
    check_invariants(c);
    for (int count = 0; next_report(c); count++) {
        assert_in_range(count, 0, MOST_ROUNDS);
        perform_actions(c);
        check_invariants(c);
    }
    c->claimant = 0;
}

static void wait_for(struct cluster *c, uint32_t seconds)
{
    for (int64_t time = c->now + seconds * INT64_C(1000); tick_towards(c, time);)
        settle(c);
}

/* Questions must change nothing, which the invariants then see. */
static void ask_something(struct cluster *c)
{
    g_hash_table_unref(core_forecast(c->core, c->now, NULL));
    for (uint32_t id = core_next_job(c->core, 0); id; id = core_next_job(c->core, id))
        message_free(core_find_obstacle(c->core, id));
}

static void play_crowded_event(struct cluster *c)
{
    uint32_t kind = roll(100);
    if (kind < 18)
        submit_something(c);
    else if (kind < 21)
        control_something(c);
    else if (kind < 23)
        ask_something(c);
    else if (kind < 33)
        wait_for(c, roll(8));
    else if (kind < 39)
        update_recent(c);
    else
        advance_something(c);
    settle(c);
}

static void play_event(struct cluster *c)
{
    uint32_t kind = roll(100);
    if (kind < 9)
        submit_something(c);
    else if (kind < 12)
        control_something(c);
    else if (kind < 16)
        checkpoint_something(c);
    else if (kind < 17)
        drain_something(c);
    else if (kind < 21)
        disturb_something(c);
    else if (kind < 38)
        mend_something(c);
    else if (kind < 41)
        wait_for(c, roll(15));
    else if (kind < 45)
        update_recent(c);
    else
        advance_something(c);
    settle(c);
}

/* The id of an array would name its other tasks too. */
static void cancel_alone(struct cluster *c, uint32_t job)
{
    const JobStatus *status = status_of(c, job);
    autofree char *task = status->has_array_task ? xasprintf("%u", status->array_task) : NULL;
    autofree char *tasks = status->array_tasks ? xstrdup(status->array_tasks) : NULL;
    control_as(c, ROOT, CONTROL(CANCEL), record_of(c, job)->submission, task ?: tasks);
    settle(c);
}

/* Mends everything, and runs until nothing is left to do. */
static void wind_down(struct cluster *c)
{
    for (unsigned node = 0; node < c->site->node_count; node++) {
        c->machines[node].lags = false;
        if (!node_is_in_touch(c, node))
            node_connect(c, node);
        control_nodes(c, RESUME, c->site->nodes[node].name);
    }
    for (uint32_t id = 1; id <= c->records->len; id++) {
        control_as(c, ROOT, CONTROL(RESUME), id, NULL);
        control_as(c, ROOT, CONTROL(RELEASE), id, NULL);
    }
    settle(c);
    bool busy = true;
    for (int round = 0; busy; round++) {
        assert_in_range(round, 0, MOST_ROUNDS);
        wait_for(c, 10);
        settle(c);
        busy = false;
        for (uint32_t id = 1; id <= c->records->len; id++) {
            const GPtrArray *parts = record_of(c, id)->parts;
            if (status_of(c, id)->state == JOB_STATE__PENDING && is_doomed(c, id))
                cancel_alone(c, id);
            /* One that never ends is named once the others have. */
            busy |= !job_state_is_final(status_of(c, id)->state) && round < MOST_ROUNDS / 2;
            if (parts->len == 0)
                continue;
            busy = true;
            advance(c, parts->pdata[roll(parts->len)]);
            settle(c);
        }
    }
}

static uint32_t count_tasks(const char *text)
{
    cleanup_with(task_set_clear) struct task_set tasks = { 0 };
    struct error err;
    assert_true(!text || task_set_parse(text, &tasks, &err) == 0);
    return text ? task_set_size(&tasks) : 1;
}

static void check_that_all_is_over(struct cluster *c)
{
    uint32_t asked = 0, ended = 0;
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const Submission *submission = g_hash_table_lookup(c->submissions, GUINT_TO_POINTER(id));
        if (!job_state_is_final(status_of(c, id)->state))
            fail_msg("job %u never ends: %s", id, info_of(c, id).reason);
        asked += submission ? count_tasks(submission->request->array_tasks) : 0;
        ended += count_tasks(status_of(c, id)->array_tasks);
    }
    assert_int_equal(ended, asked);
    assert_int_equal(c->counts[ACTION_JOB_ENDED], c->records->len);
    assert_int_equal(c->counts[ACTION_SUBMISSION_ENDED], g_hash_table_size(c->submissions));
    for (unsigned node = 0; node < c->site->node_count; node++)
        assert_int_equal(c->machines[node].attempts->len, 0);
    pass_seconds(c, c->site->min_job_age_s);
    assert_int_equal(core_next_job(c->core, 0), 0);
}

static void play_history(void)
{
    autocluster struct cluster *c = random_cluster();
    is_crowded = one_in(3);
    has_faults = true;
    for (int i = 0; i < EVENT_COUNT; i++)
        (is_crowded ? play_crowded_event : play_event)(c);
    has_faults = false;
    wind_down(c);
    check_that_all_is_over(c);
}

static void every_history_keeps_the_promises(void **state)
{
    uint32_t count = play_histories(play_history, HISTORY_COUNT, 1);
    /* Or else the histories have become too tame. */
    const unsigned counts[] = { seen.thaws,          seen.faulty_nodes, seen.dumps,
                                seen.dumps_of_first, seen.dumps_of_all, seen.refusals,
                                seen.barriers,       seen.limits,       backfills_judged,
                                seen.updates };
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        assert_in_range(counts[i], count / 20, UINT_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_history_keeps_the_promises) };
    return cmocka_run_group_tests(tests, NULL, report_seed);
}
