/* Random histories on hundreds of mixed nodes under a long queue, where the core takes its short
 * cuts. A hundredth as many are played as SUBLET_HISTORIES says. */
#include "common/message.h"
#include "dice.h"
#include "indexes.h"

enum {
    HISTORY_COUNT = 1,
    BACKLOG = 900, /* More than stay awake, and than one slice of a reckoning takes. */
    EVENT_COUNT = 150,
    MOST_ROUNDS = 5000,
};

static struct cluster *random_cluster(void)
{
    g_autoptr(GString) config = g_string_new(
        "MinJobAge=60 PreemptType=preempt/qos PriorityMaxAge=30:00 PriorityCalcPeriod=1:00\n"
        "QOSName=float Priority=10 Preempt=normal GrpTRES=cpu=200,gres/gpu=16\nQOSName=few "
        "GrpJobs=20\n");
    uint32_t last = 0;
    for (uint32_t count = 270 + roll(100); last < count;) {
        uint32_t first = last + 1;
        last += 1 + roll(60);
        g_string_append_printf(config, "NodeName=n[%u-%u] CPUs=%u", first, last, 4U << roll(3));
        g_string_append_printf(config, " RealMemory=%u", 4000U << roll(3));
        g_string_append_printf(config, " Weight=%u", 1 + roll(2));
        g_string_append(config, PICK("", "", " ThreadsPerCore=2"));
        g_string_append(config, PICK("", "", "", " Gres=gpu:4", " Gres=gpu:old:1,gpu:new:2"));
        g_string_append(config, PICK(" Features=a\n", " Features=b\n", " Features=a,b\n"));
    }
    g_string_append_printf(config, "PartitionName=guest Nodes=ALL PreemptMode=%s\n",
                           PICK("CHECKPOINT", "CHECKPOINT", "REQUEUE", "SUSPEND"));
    g_string_append(config,
                    "PartitionName=peer Nodes=n[100-270] PreemptMode=CHECKPOINT\n" OWNED("1-40"));
    g_string_append_printf(config, "PartitionName=bar Nodes=%s Owner=bar\n",
                           PICK("n[30-130]", "n[200-210]", "ALL"));
    return cluster_new(config->str);
}

static void submit_something(struct cluster *c)
{
    struct wish wish = { .partitions = PICK("guest", "guest", "guest", "guest", "guest", "peer",
                                            "peer", "peer,guest") };
    if (one_in(12))
        wish.partitions = PICK("foo", "bar", "foo,guest");
    wish.nodes = one_in(2) ? 1 + roll(one_in(10) ? 120 : 10) : 0;
    wish.max_nodes = wish.nodes && one_in(6) ? wish.nodes + roll(10) : 0;
    wish.tasks = one_in(2) ? 1 + roll(one_in(6) ? 400 : 30) : 0;
    wish.tasks_per_node = one_in(6) ? 1 + roll(4) : 0;
    wish.cpus = roll(6);
    wish.exclusive = one_in(10);
    wish.memory_per_cpu = one_in(3) ? 100 + roll(1500) : 0;
    wish.memory = !wish.memory_per_cpu && one_in(2) ? 1 + roll(6000) : 0;
    wish.gpus = one_in(8) ? 1 + roll(3) : 0;
    wish.constraint = one_in(5) ? PICK("a", "b", "a&b") : NULL;
    wish.nodelist = one_in(40) ? PICK("n1", "n[101-102]") : NULL;
    wish.array = one_in(30) ? PICK("0-5", "0-40") : NULL;
    wish.throttle = wish.array && one_in(2) ? 4 : 0;
    wish.seconds = one_in(40) ? 0 : 10 + roll(one_in(2) ? 60 : 600);
    wish.time_min = one_in(8) ? 1 + roll(10) : 0;
    wish.begin = one_in(20) ? 1 + roll(100) : 0;
    wish.deadline = one_in(30) ? 700 + roll(200) : 0;
    wish.user = PICK(NULL, "eve", "ida", "joe");
    wish.qos = one_in(8) ? PICK("float", "few") : NULL;
    wish.dies = true;
    g_autofree char *after = one_in(15) ? random_dependencies(c) : NULL;
    wish.after = after;
    uint32_t id = 0;
    struct error err;
    try_submit(c, wish, &id, &err);
}

static void advance_part(struct cluster *c, struct attempt *part)
{
    if (part->phase == STARTING)
        attempt_start(c, part);
    else if (part->phase == EXAMINING || part->phase == DUMPING)
        attempt_save(c, part);
    else if (part->phase == STOPPING)
        attempt_end(c, part, OUTCOME(STOPPED));
    else if (part->phase == RUNNING && part->share == 0)
        attempt_end(c, part, OUTCOME(EXITED));
}

static void advance(struct cluster *c, uint32_t job)
{
    for (uint32_t share = 0; share < status_of(c, job)->n_shares; share++)
        if (part_of(c, job, share))
            advance_part(c, part_of(c, job, share));
}

static void advance_something(struct cluster *c)
{
    for (uint32_t left = c->records->len, job = roll(left) + 1; left > 0;
         left--, job = job % c->records->len + 1)
        if (record_of(c, job)->parts->len) {
            advance(c, job);
            return;
        }
}

static void reconnect(struct cluster *c)
{
    for (unsigned node = 0; node < c->site->node_count; node++)
        if (!node_is_in_touch(c, node))
            node_connect(c, node);
}

static void ask_something(struct cluster *c)
{
    g_hash_table_unref(core_forecast(c->core, c->now, NULL));
    for (int i = 0; i < 10; i++)
        message_free(core_find_obstacle(c->core, 1 + roll(c->records->len)));
}

static void play_event(struct cluster *c)
{
    uint32_t kind = roll(100);
    if (kind < 15) {
        submit_something(c);
    } else if (kind < 20) {
        control_as(c, ROOT, CONTROL(CANCEL), 1 + roll(c->records->len), NULL);
    } else if (kind < 22) {
        ask_something(c);
    } else if (kind < 23 && one_in(2)) {
        restart_scheduler(c, NULL);
        reconnect(c);
    } else if (kind < 26) {
        const char *name = c->site->nodes[roll(c->site->node_count)].name;
        control_nodes_as(c, ROOT, NODE_CONTROL(DRAIN), name);
        check_indexes(c);
        control_nodes_as(c, ROOT, NODE_CONTROL(RESUME), name);
    } else if (kind < 38) {
        tick_towards(c, c->now + roll(20000));
    } else {
        advance_something(c);
    }
    check_indexes(c);
}

static void wind_down(struct cluster *c)
{
    for (int round = 0; core_next_job(c->core, 0); round++) {
        if (round == MOST_ROUNDS)
            fail_msg("job %u never ends", core_next_job(c->core, 0));
        pass_seconds(c, 20);
        for (uint32_t job = 1; job <= c->records->len; job++)
            advance(c, job);
        check_indexes(c);
    }
}

static void play_history(void)
{
    autocluster struct cluster *c = random_cluster();
    while (c->records->len < BACKLOG)
        submit_something(c);
    check_indexes(c);
    for (int i = 0; i < EVENT_COUNT; i++)
        play_event(c);
    wind_down(c);
}

static void no_short_cut_misses_a_job_that_fits(void **state)
{
    play_histories(play_history, HISTORY_COUNT, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(no_short_cut_misses_a_job_that_fits) };
    return cmocka_run_group_tests(tests, NULL, report_seed);
}
