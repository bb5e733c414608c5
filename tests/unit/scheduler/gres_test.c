#include <inttypes.h>

#include "cluster.h"

#define WITH(range, gres) "NodeName=n[" range "] CPUs=8 RealMemory=4000 Gres=" gres "\n"
#define TWO_TYPES WITH("1", "gpu:a100:2,gpu:v100:3,nic:4")
#define THREADED "NodeName=n1 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=4000\n"

#define WANT(what, kind, amount, unit)                                                             \
    {                                                                                              \
        .name = (what), .type = (kind), .count = (amount), .per = GRES_REQUEST__PER__##unit        \
    }
#define GPUS(kind, amount, unit) WANT("gpu", kind, amount, unit)

/* Zeros leave things unsaid. */
struct ask {
    GresRequest gres[3];
    char *partition;
    uint32_t nodes, tasks, tasks_per_node, cpus, cpus_per_gpu, tasks_per_gpu;
    uint64_t memory, memory_per_cpu, memory_per_gpu;
    bool exclusive, interactive, whole_cores;
};

static int try_ask(struct cluster *c, struct ask ask, uint32_t *id, struct error *err)
{
    static const char *const groups[] = { "foo", NULL };
    JobRequest request = JOB_REQUEST__INIT;
    request.name = request.submit_host = "test";
    request.submit_dir = request.work_dir = "/home";
    request.partitions = &ask.partition;
    request.n_partitions = ask.partition != NULL;
    GresRequest *list[ARRAY_LENGTH(ask.gres)];
    request.gres = list;
    for (size_t i = 0; i < ARRAY_LENGTH(list) && ask.gres[i].name; i++) {
        ask.gres[i].base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&gres_request__descriptor);
        list[request.n_gres++] = &ask.gres[i];
    }
#define GIVE(field, value) (request.field = (value), request.has_##field = request.field > 0)
    GIVE(min_nodes, ask.nodes);
    GIVE(max_nodes, ask.nodes);
    GIVE(tasks, ask.tasks);
    GIVE(tasks_per_node, ask.tasks_per_node);
    GIVE(tasks_per_gpu, ask.tasks_per_gpu);
    GIVE(cpus_per_task, ask.cpus);
    GIVE(cpus_per_gpu, ask.cpus_per_gpu);
    GIVE(memory_per_node_mib, ask.memory);
    GIVE(memory_per_cpu_mib, ask.memory_per_cpu);
    GIVE(memory_per_gpu_mib, ask.memory_per_gpu);
    GIVE(exclusive, ask.exclusive);
    GIVE(interactive, ask.interactive);
    GIVE(one_thread_per_core, ask.whole_cores);
    struct submitter ada = { ADA, ADA, "ada", "users", .groups = groups };
    int result = core_submit(c->core, c->now, &ada, &request, id, err);
    perform_actions(c);
    return result;
}

static uint32_t accepted(struct cluster *c, struct ask ask)
{
    uint32_t id = 0;
    struct error err;
    if (try_ask(c, ask, &id, &err) < 0)
        fail_msg("refused: %s", err.message);
    return id;
}

#define ask_for(c, ...) accepted(c, (struct ask){ __VA_ARGS__ })

/* "n1:2/4/2000,a100=1,nic=2": tasks, CPUs, memory and resources on each node. */
static char *holdings(const struct cluster *c, uint32_t job)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < status_of(c, job)->n_shares; i++) {
        const Share *share = status_of(c, job)->shares[i];
        g_string_append_printf(text, "%s%s:%u/%u/%" PRIu64, i ? " " : "", share->node, share->tasks,
                               share->cpus, share->memory_mib);
        for (GresShare **gres = share->gres; gres < share->gres + share->n_gres; gres++)
            g_string_append_printf(text, ",%s=%" PRIu64, (*gres)->type ?: (*gres)->name,
                                   (*gres)->count);
    }
    return g_string_free(text, FALSE);
}

#define assert_holds(c, job, expected) assert_new_string(holdings(c, job), expected)

static void check_gets(const char *config, const char *expected, struct ask ask)
{
    autocluster struct cluster *c = cluster_new(config);
    assert_holds(c, accepted(c, ask), expected);
}

static void check_refused(const char *config, const char *part, struct ask ask)
{
    autocluster struct cluster *c = cluster_new(config);
    uint32_t id = 0;
    struct error err;
    assert_true(try_ask(c, ask, &id, &err) < 0);
    assert_contains(err.message, part);
}

#define assert_gets(nodes, expected, ...)                                                          \
    check_gets(nodes GUESTS, expected, (struct ask){ __VA_ARGS__ })
#define assert_refused(nodes, part, ...)                                                           \
    check_refused(nodes GUESTS, part, (struct ask){ __VA_ARGS__ })

static void types_are_mixed_only_when_no_single_one_has_enough(void **state)
{
    assert_gets(TWO_TYPES, "n1:1/1/500", .tasks = 1);
    assert_gets(TWO_TYPES, "n1:1/1/500,v100=1", .gres = { GPUS("v100", 1, NODE) });
    assert_gets(TWO_TYPES, "n1:1/1/500,v100=3", .gres = { GPUS(NULL, 3, NODE) });
    assert_gets(TWO_TYPES, "n1:1/1/500,a100=2,v100=2,nic=1",
                .gres = { GPUS(NULL, 4, NODE), WANT("nic", NULL, 1, NODE) });
    assert_gets(TWO_TYPES, "n1:1/1/500,a100=2,v100=2",
                .gres = { GPUS(NULL, 2, NODE), GPUS("a100", 2, NODE) });
    assert_gets(TWO_TYPES, "n1:1/8/4000,a100=2,v100=3,nic=4", .exclusive = true);
    assert_gets(NODES("2") TWO_TYPES, "n1:1/8/4000,a100=2,v100=3,nic=4", .exclusive = true,
                .gres = { GPUS("v100", 1, NODE) });
}

static void a_job_waits_for_its_resources_across_a_restart(void **state)
{
    autocluster struct cluster *c = cluster_new(TWO_TYPES GUESTS);
    uint32_t first = ask_for(c, .gres = { GPUS("v100", 2, NODE) });
    restart_scheduler(c, WITH("1", "gpu:v100:3,gpu:a100:2") GUESTS);
    node_connect(c, 0);
    assert_int_equal(core_allocated_gres(c->core, 0, 0), 2);
    uint32_t second = ask_for(c, .gres = { GPUS("v100", 2, NODE) });
    assert_waits(c, second, "Resources");
    finish(c, first);
    assert_holds(c, second, "n1:1/1/500,v100=2");
}

static void counts_go_by_node_task_or_job(void **state)
{
#define FOURS WITH("1-3", "gpu:4")
    assert_gets(FOURS, "n1:1/1/500,gpu=3 n2:1/1/500,gpu=3", .nodes = 2,
                .gres = { GPUS(NULL, 3, NODE) });
    assert_gets(FOURS, "n1:2/2/1000,gpu=4 n2:1/1/500,gpu=2", .tasks = 3,
                .gres = { GPUS(NULL, 2, TASK) });
    assert_gets(FOURS, "n1:1/1/500,gpu=4", .gres = { GPUS(NULL, 4, JOB) });
    assert_gets(FOURS, "n1:1/1/500,gpu=4 n2:1/1/500,gpu=3", .gres = { GPUS(NULL, 7, JOB) });
    assert_gets(FOURS, "n1:2/2/1000,gpu=2 n2:2/2/1000,gpu=1", .nodes = 2, .tasks_per_node = 2,
                .gres = { GPUS(NULL, 3, JOB) });
    assert_gets(FOURS, "n1:8/8/4000,gpu=2 n2:8/8/4000,gpu=1", .tasks = 16,
                .gres = { GPUS(NULL, 3, JOB) });
    assert_gets(FOURS, "n1:1/8/4000,gpu=3 n2:1/8/4000,gpu=2", .tasks = 2, .cpus = 8,
                .gres = { GPUS(NULL, 5, JOB) });
    assert_gets(TWO_TYPES, "n1:1/1/500,a100=1,v100=2",
                .gres = { GPUS("a100", 1, JOB), GPUS("v100", 2, JOB) });
}

static void cpus_memory_and_tasks_can_follow_the_gpus(void **state)
{
    assert_gets(FOURS, "n1:1/6/900,gpu=2 n2:1/3/450,gpu=1", .cpus_per_gpu = 3,
                .memory_per_gpu = 450, .gres = { GPUS(NULL, 3, JOB) });
    assert_gets(FOURS, "n1:6/6/3000,gpu=2 n2:3/3/1500,gpu=1", .tasks_per_gpu = 3,
                .gres = { GPUS(NULL, 3, JOB) });
    assert_gets(FOURS, "n1:5/5/2500,gpu=2", .tasks = 5, .tasks_per_gpu = 3,
                .gres = { GPUS(NULL, 2, JOB) });
    assert_gets(FOURS, "n1:4/4/2000,gpu=2", .tasks_per_gpu = 2, .gres = { GPUS(NULL, 2, NODE) });
#define DEFAULTS "DefCpuPerGPU=2 DefMemPerGPU=300 DefMemPerCPU=10\n" FOURS
    assert_gets(DEFAULTS, "n1:1/4/600,gpu=2", .gres = { GPUS(NULL, 2, NODE) });
    assert_gets(DEFAULTS, "n1:1/1/70,gpu=2", .cpus = 1, .memory = 70,
                .gres = { GPUS(NULL, 2, NODE) });
    assert_gets(DEFAULTS, "n1:1/1/10", .tasks = 1);
}

static void whatever_the_shape_a_job_gets_exactly_what_it_asked_for(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    unsigned started = 0;
    for (int round = 0; round < 1000; round++) {
        autocluster struct cluster *c =
            cluster_new(TWO_TYPES WITH("2-3", "gpu:4") WITH("4", "gpu:1") GUESTS);
#define OFTEN(most) (g_rand_boolean(dice) ? (uint32_t)g_rand_int_range(dice, 1, (most) + 1) : 0)
        struct ask ask = { .gres = { GPUS(NULL, 1 + OFTEN(12), JOB) },
                           .nodes = OFTEN(4),
                           .tasks = OFTEN(20),
                           .cpus_per_gpu = OFTEN(2) };
        *(round % 2 ? &ask.tasks_per_gpu : &ask.tasks_per_node) = OFTEN(4);
        uint32_t id = 0, tasks = 0;
        struct error err;
        if (try_ask(c, ask, &id, &err) < 0)
            continue;
        assert_state(c, id, RUNNING);
        started++;
        uint64_t gpus = 0;
        for (size_t i = 0; i < status_of(c, id)->n_shares; i++) {
            const Share *share = status_of(c, id)->shares[i];
            uint64_t here = 0;
            for (size_t g = 0; g < share->n_gres; g++)
                here += share->gres[g]->count;
            assert_true(here > 0);
            assert_in_range(share->tasks, 1, here * ask.tasks_per_gpu ?: ask.tasks_per_node ?: 8);
            assert_in_range(share->cpus, here * ask.cpus_per_gpu, 8);
            gpus += here;
            tasks += share->tasks;
        }
        assert_int_equal(gpus, ask.gres[0].count);
        assert_int_equal(tasks, ask.tasks ?: tasks);
    }
    assert_true(started > 300);
}

static void what_no_node_can_give_is_refused_with_the_reason(void **state)
{
    assert_refused(NODES("1"), "has any gpu; sinfo", .gres = { GPUS(NULL, 1, NODE) });
    assert_refused(TWO_TYPES, "any gpu:a10; did you mean a100?", .gres = { GPUS("a10", 1, NODE) });
    assert_refused(
        TWO_TYPES,
        "needs 6 of gpu on one node, and the most that it can have in partition guest is 5",
        .gres = { GPUS(NULL, 4, NODE), GPUS("a100", 2, NODE) });
    assert_refused(FOURS, "needs 5 of gpu on one node", .exclusive = true,
                   .gres = { GPUS(NULL, 5, NODE) });
    assert_refused(FOURS,
                   "needs 13 of gpu, and the nodes that it may use in partition guest have 12",
                   .gres = { GPUS(NULL, 13, JOB) });
    assert_refused(FOURS, "needs 14 of gpu, and", .tasks = 7, .gres = { GPUS(NULL, 2, TASK) });
    assert_refused(FOURS, "each of the job's 3 nodes needs one", .nodes = 3,
                   .gres = { GPUS(NULL, 2, JOB) });
    assert_refused(FOURS, "needs 9 CPUs on one node", .tasks = 9, .gres = { GPUS(NULL, 1, JOB) });
    assert_refused(FOURS, "needs 12 CPUs on one node, and", .cpus_per_gpu = 3,
                   .gres = { GPUS(NULL, 4, NODE) });
    assert_refused(FOURS, "lower --mem-per-gpu", .memory_per_gpu = 3000,
                   .gres = { GPUS(NULL, 2, NODE) });
    assert_refused(FOURS, "spread over only 1", .tasks = 4, .tasks_per_node = 2,
                   .gres = { GPUS(NULL, 1, JOB) });
    assert_refused(FOURS, "take 4 task(s), and the job has 5", .tasks = 5, .tasks_per_gpu = 2,
                   .gres = { GPUS(NULL, 2, JOB) });
    assert_refused(FOURS, "but has no GPU", .cpus_per_gpu = 1);
    assert_refused(FOURS, "may ask for 1 to", .gres = { GPUS(NULL, 0, JOB) });
    assert_refused(FOURS, "may ask for 1 to", .gres = { GPUS(NULL, UINT64_MAX, TASK) });
    assert_refused(FOURS, "twice", .gres = { GPUS(NULL, 1, NODE), GPUS(NULL, 1, NODE) });
    assert_refused(WITH("1", "gpu:1") WITH("2", "nic:1"),
                   "0 of those that it may use in partition guest have the GRES",
                   .gres = { GPUS(NULL, 1, NODE), WANT("nic", NULL, 1, NODE) });
}

static void victims_are_the_fewest_over_all_resources_and_types(void **state)
{
    autocluster struct cluster *c = cluster_new(TWO_TYPES GUESTS OWNED("1"));
    uint32_t plain = ask_for(c, .cpus = 4);
    uint32_t small = ask_for(c, .gres = { GPUS("a100", 1, NODE) });
    uint32_t large = ask_for(c, .cpus = 3, .gres = { GPUS("v100", 3, NODE) });
    uint32_t owner = ask_for(c, .partition = "foo", .cpus = 2, .gres = { GPUS(NULL, 4, NODE) });
    assert_holds(c, owner, "n1:1/2/1000,a100=1,v100=3");
    assert_state(c, large, DISPLACED);
    assert_state(c, small, RUNNING);

    assert_state(c, ask_for(c, .partition = "foo", .gres = { GPUS("a100", 1, NODE) }), RUNNING);
    assert_state(c, small, DISPLACED);
    assert_waits(c, ask_for(c, .partition = "foo", .gres = { GPUS(NULL, 1, NODE) }), "Resources");
    assert_state(c, plain, RUNNING);
}

static void a_frozen_job_keeps_its_gpus_until_an_owner_needs_them(void **state)
{
    autocluster struct cluster *c = cluster_new(TWO_TYPES GUESTS OWNED("1"));
    uint32_t guest = ask_for(c, .interactive = true, .cpus = 8, .memory = 100,
                             .gres = { GPUS("a100", 2, NODE) });
    uint32_t first = ask_for(c, .partition = "foo", .gres = { GPUS(NULL, 2, NODE) });
    assert_holds(c, first, "n1:1/1/500,v100=2");
    assert_state(c, guest, FROZEN);
    assert_int_equal(core_allocated_gres(c->core, 0, 0), 2);

    uint32_t second = ask_for(c, .partition = "foo", .gres = { GPUS(NULL, 2, NODE) });
    assert_holds(c, second, "n1:1/1/500,a100=2");
    assert_state(c, guest, DISPLACED);
}

static void a_guest_is_not_frozen_on_what_the_owner_needs(void **state)
{
    const struct ask owners[] = {
        { .partition = "foo", .gres = { GPUS(NULL, 4, NODE) } },
        { .partition = "foo", .exclusive = true, .memory = 100 },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(owners); i++) {
        autocluster struct cluster *c = cluster_new(TWO_TYPES GUESTS OWNED("1"));
        uint32_t guest = ask_for(c, .interactive = true, .gres = { GPUS("v100", 2, NODE) });
        assert_state(c, accepted(c, owners[i]), RUNNING);
        assert_state(c, guest, DISPLACED);
    }
}

static void a_parked_job_resumes_only_on_the_types_that_it_had(void **state)
{
    autocluster struct cluster *c = cluster_new(WITH("1", "gpu:a100:1") WITH(
        "2", "gpu:v100:1") WITH("3", "gpu:v100:1,gpu:a100:1") GUESTS OWNED("1-3"));
    uint32_t guest = ask_for(c, .gres = { GPUS(NULL, 1, NODE) });
    assert_holds(c, guest, "n1:1/1/500,a100=1");
    uint32_t other = ask_for(c, .partition = "foo", .gres = { GPUS("a100", 1, NODE) });
    ask_for(c, .partition = "foo", .gres = { GPUS("a100", 1, NODE) });
    end_as(c, guest, OUTCOME(CHECKPOINTED));
    assert_waits(c, guest, "Checkpointed");
    finish(c, other);
    assert_state(c, guest, RUNNING);
    assert_holds(c, guest, "n3:1/1/500,a100=1");
}

static void jobs_get_whole_cores(void **state)
{
    assert_gets(THREADED, "n1:3/4/2000", .tasks = 3);
    assert_gets(THREADED, "n1:1/2/200", .memory_per_cpu = 100);
    assert_gets(THREADED, "n1:3/6/300", .tasks = 3, .memory_per_cpu = 100, .whole_cores = true);
    assert_gets("MaxMemPerCPU=500\n" THREADED, "n1:1/4/1500", .memory = 1500);
    assert_gets("NodeName=n1 CPUs=4 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=4000\n",
                "n1:3/3/3000", .tasks = 3, .whole_cores = true);
    assert_refused(THREADED, "needs 10 CPUs on one node (each that it asks for is a whole core)",
                   .cpus = 5, .whole_cores = true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_are_mixed_only_when_no_single_one_has_enough),
        cmocka_unit_test(a_job_waits_for_its_resources_across_a_restart),
        cmocka_unit_test(counts_go_by_node_task_or_job),
        cmocka_unit_test(cpus_memory_and_tasks_can_follow_the_gpus),
        cmocka_unit_test(whatever_the_shape_a_job_gets_exactly_what_it_asked_for),
        cmocka_unit_test(what_no_node_can_give_is_refused_with_the_reason),
        cmocka_unit_test(victims_are_the_fewest_over_all_resources_and_types),
        cmocka_unit_test(a_frozen_job_keeps_its_gpus_until_an_owner_needs_them),
        cmocka_unit_test(a_guest_is_not_frozen_on_what_the_owner_needs),
        cmocka_unit_test(a_parked_job_resumes_only_on_the_types_that_it_had),
        cmocka_unit_test(jobs_get_whole_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
