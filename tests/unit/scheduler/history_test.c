/* Random histories of users, nodes and faults. SUBLET_HISTORIES sets how many are played. */
#include "invariants.h"

#include "common/task_set.h"

enum {
    HISTORY_COUNT = 300,
    EVENT_COUNT = 120,
    MOST_ROUNDS = 1000,
};

static GRand *dice;
static uint32_t seed;
static unsigned thaws, wide_checkpoints, refusals;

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
        g_string_append_printf(config, " Weight=%u\n", 1 + roll(2));
    }
    g_string_append_printf(config, "PartitionName=guest Nodes=ALL PreemptMode=%s\n",
                           PICK("CHECKPOINT", "CHECKPOINT", "CHECKPOINT", "REQUEUE", "CANCEL"));
    g_string_append_printf(config,
                           "PartitionName=high Nodes=n[2-3] PriorityTier=5 PreemptMode=%s\n",
                           PICK("CHECKPOINT", "OFF"));
    g_string_append_printf(config, OWNED("1-2") "PartitionName=bar Nodes=%s Owner=bar\n",
                           PICK("n3", "n[2-3]", "ALL"));
    return cluster_new(config->str);
}

static struct wish random_wish(void)
{
    struct wish wish = { .partitions = PICK("guest", "guest", "guest", "guest", "foo", "bar",
                                            "high", "foo,bar", "guest,foo", "high,guest") };
    wish.nodes = one_in(3) ? 1 + roll(3) : 0;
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
    wish.interactive = !wish.array && one_in(4);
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
    control_as(c, uid, (ControlJobs__Action)roll(CONTROL(REQUEUE) + 1), id, tasks);
}

static bool can_read_image(const struct cluster *c, const struct attempt *attempt)
{
    return node_has(c, attempt->image_node, attempt->job, attempt->image);
}

static void begin(struct cluster *c, struct attempt *attempt, bool with_faults)
{
    bool fetches = attempt->image && attempt->image_node != attempt->node;
    bool is_refused = with_faults && one_in(15);
    refusals += is_refused;
    if (is_refused)
        attempt_refuse(c, attempt);
    else if (attempt->order != NO_ORDER && (attempt->order != ORDER__KIND__THAW || one_in(2)))
        attempt_end(c, attempt, OUTCOME(NEVER_RAN));
    else if (fetches && (!can_read_image(c, attempt) || (with_faults && one_in(4))))
        attempt_end(c, attempt, OUTCOME(IMAGE_UNREACHABLE));
    else if (attempt->image && (!can_read_image(c, attempt) || (with_faults && one_in(10))))
        attempt_end(c, attempt, OUTCOME(RESTORE_FAILED));
    else if (with_faults && one_in(30))
        attempt_end(c, attempt, OUTCOME(LAUNCH_FAILED));
    else
        attempt_start(c, attempt);
}

/* Takes an attempt one step further, as its node might. */
static void advance(struct cluster *c, struct attempt *attempt, bool with_faults)
{
    static const AttemptEnd__Outcome faults[] = { OUTCOME(TIMED_OUT), OUTCOME(OUT_OF_MEMORY),
                                                  OUTCOME(LOST), OUTCOME(EXITED) };
    bool is_told_to_end = attempt->order != NO_ORDER && attempt->order < ORDER__KIND__FREEZE;
    attempt->image_needs_host = one_in(8);
    attempt->has_failed_step = one_in(8);
    attempt->wait_status = one_in(4);
    if (!attempt->has_started) {
        begin(c, attempt, with_faults);
    } else if (with_faults && one_in(10)) {
        attempt_end(c, attempt, faults[roll(ARRAY_LENGTH(faults))]);
    } else if (attempt->order == ORDER__KIND__CHECKPOINT && !one_in(8)) {
        wide_checkpoints += status_of(c, attempt->job)->n_shares > 1;
        attempt_end(c, attempt, OUTCOME(CHECKPOINTED));
    } else if (attempt->order == ORDER__KIND__FREEZE) {
        if (with_faults && one_in(10)) /* It has been frozen for too long. */
            attempt_end(c, attempt, OUTCOME(STOPPED));
    } else if (is_told_to_end) {
        attempt_end(c, attempt, OUTCOME(STOPPED));
    } else if (attempt->share == 0 && (!with_faults || one_in(2))) {
        thaws += attempt->order == ORDER__KIND__THAW;
        attempt_end(c, attempt, OUTCOME(EXITED));
    }
}

static void advance_something(struct cluster *c)
{
    const GPtrArray *attempts = c->machines[roll(c->site->node_count)].attempts;
    struct attempt *attempt = attempts->len ? attempts->pdata[roll(attempts->len)] : NULL;
    if (attempt && !attempt->has_ended)
        advance(c, attempt, true);
}

static void disturb_something(struct cluster *c)
{
    unsigned node = roll(c->site->node_count);
    uint32_t kind = roll(7);
    if (kind == 0)
        restart_scheduler(c, NULL);
    else if (kind <= 2)
        node_reboot(c, node, kind == 1);
    else if (kind <= 4)
        node_disconnect(c, node);
    else
        c->machines[node].cut_off = true;
}

static void play_event(struct cluster *c)
{
    c->claimant = 0;
    uint32_t kind = roll(100);
    if (kind < 20)
        submit_something(c);
    else if (kind < 28)
        control_something(c);
    else if (kind < 31)
        disturb_something(c);
    else if (kind < 43)
        node_connect(c, roll(c->site->node_count));
    else if (kind < 48)
        pass_seconds(c, roll(15));
    else
        advance_something(c);
}

/* Mends everything, and runs until nothing is left to do. */
static void wind_down(struct cluster *c)
{
    for (unsigned node = 0; node < c->site->node_count; node++)
        node_connect(c, node);
    for (uint32_t id = 1; id <= c->records->len; id++)
        control_as(c, ROOT, CONTROL(RELEASE), id, NULL);
    pass_seconds(c, 10);
    bool busy = true;
    for (int round = 0; busy; round++) {
        assert_in_range(round, 0, MOST_ROUNDS);
        busy = false;
        for (uint32_t id = 1; id <= c->records->len; id++) {
            const GPtrArray *parts = record_of(c, id)->parts;
            if (parts->len == 0)
                continue;
            busy = true;
            advance(c, parts->pdata[roll(parts->len)], false);
            check_invariants(c);
        }
        pass_seconds(c, 10);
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
    unsigned checkpoints = 0;
    for (seed = 1; seed <= count; seed++) {
        g_rand_set_seed(dice, seed);
        autocluster struct cluster *c = random_cluster();
        for (int i = 0; i < EVENT_COUNT; i++) {
            play_event(c);
            check_invariants(c);
        }
        wind_down(c);
        check_that_all_is_over(c);
        for (uint32_t id = 1; id <= c->records->len; id++)
            checkpoints += status_of(c, id)->checkpoints;
    }
    /* Or else the histories have become too tame. */
    assert_true(checkpoints > count / 4 && refusals > count / 4);
    assert_true(thaws > count / 30 && wide_checkpoints > count / 30);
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
