/* Random histories of users, nodes and faults. SUBLET_HISTORIES sets how many are played. */
#include "invariants.h"

#include "common/task_set.h"

enum {
    HISTORY_COUNT = 200,
    EVENT_COUNT = 250,
    MOST_ROUNDS = 1000,
};

static GRand *dice;
static uint32_t seed;
static bool has_faults;

/* How often the histories have reached the rarer places. */
static struct {
    unsigned thaws, faulty_nodes, dumps, dumps_of_first, dumps_of_all, refusals, barriers, limits;
} seen;

static uint32_t roll(uint32_t sides)
{
    return (uint32_t)g_rand_int_range(dice, 0, (int32_t)sides);
}

static bool one_in(uint32_t count)
{
    return roll(count) == 0;
}

#define PICK(...)                                                                                  \
    ({                                                                                             \
        static const char *const choices[] = { __VA_ARGS__ };                                      \
        choices[roll(ARRAY_LENGTH(choices))];                                                      \
    })

static struct cluster *random_cluster(void)
{
    g_autoptr(GString) config = g_string_new("MinJobAge=20\nPreemptType=preempt/partition_prio\n");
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

static void submit_something(struct cluster *c)
{
    struct wish wish = random_wish();
    uint32_t id = 0;
    struct error err;
    bool accepted = try_submit(c, wish, &id, &err) == 0;
    g_auto(GStrv) partitions = g_strsplit(wish.partitions, ",", 0);
    bool possible = false;
    for (char **partition = partitions; *partition; partition++)
        possible |= could_ever_run(c, wish, *partition);
    if (wish.memory || wish.memory_per_cpu)
        assert_int_equal(accepted, possible);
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
    uint32_t uid = one_in(5) ? ROOT : ADA;
    ControlJobs__Action action = (ControlJobs__Action)roll(CONTROL(CHECKPOINT) + 1);
    for (uint32_t each = id; action == CONTROL(REQUEUE) && each <= newest; each++)
        record_of(c, each)->has_mishap |= each == id || record_of(c, each)->submission == id;
    control_as(c, uid, action, id, tasks);
}

static void checkpoint_something(struct cluster *c)
{
    const GPtrArray *attempts = c->machines[roll(c->site->node_count)].attempts;
    const struct attempt *attempt = attempts->len ? attempts->pdata[roll(attempts->len)] : NULL;
    if (attempt)
        control_as(c, ADA, CONTROL(CHECKPOINT), attempt->job, NULL);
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

static bool all_parts_have_started(const struct cluster *c, uint32_t job)
{
    for (uint32_t share = 0; share < status_of(c, job)->n_shares; share++)
        if (!part_of(c, job, share) || !part_of(c, job, share)->has_started)
            return false;
    return true;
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
    } else if (attempt->share == 0 && (!has_faults || one_in(4))) {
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
        pass_seconds(c, roll(15));
    else
        advance_something(c);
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
    for (uint32_t id = 1; id <= c->records->len; id++)
        control_as(c, ROOT, CONTROL(RELEASE), id, NULL);
    settle(c);
    bool busy = true;
    for (int round = 0; busy; round++) {
        assert_in_range(round, 0, MOST_ROUNDS);
        pass_seconds(c, 10);
        settle(c);
        busy = false;
        for (uint32_t id = 1; id <= c->records->len; id++) {
            const GPtrArray *parts = record_of(c, id)->parts;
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

static void every_history_keeps_the_promises(void **state)
{
    const char *wanted = getenv("SUBLET_HISTORIES");
    uint32_t count = wanted ? (uint32_t)strtoul(wanted, NULL, 10) : HISTORY_COUNT;
    for (seed = 1; seed <= count; seed++) {
        g_rand_set_seed(dice, seed);
        autocluster struct cluster *c = random_cluster();
        has_faults = true;
        for (int i = 0; i < EVENT_COUNT; i++)
            play_event(c);
        has_faults = false;
        wind_down(c);
        check_that_all_is_over(c);
    }
    /* Or else the histories have become too tame. */
    const unsigned counts[] = { seen.thaws,          seen.faulty_nodes, seen.dumps,
                                seen.dumps_of_first, seen.dumps_of_all, seen.refusals,
                                seen.barriers,       seen.limits };
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        assert_in_range(counts[i], count / 10, UINT_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_history_keeps_the_promises) };
    dice = g_rand_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (failures)
        fprintf(stderr, "in the history with seed %u\n", seed);
    g_rand_free(dice);
    return failures;
}
