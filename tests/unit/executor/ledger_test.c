#include "executor/steps/ledger.h"

#include "machines.h"

#define EXACT .sharing = STEP_REQUEST__SHARING__EXACT
#define OVERLAP .sharing = STEP_REQUEST__SHARING__OVERLAP
#define NODES(count) .min_nodes = (count), .max_nodes = (count)
#define GPUS(how_many, unit, ...)                                                                  \
    .gpus = &(GresRequest)                                                                         \
    {                                                                                              \
        .count = (how_many), .per = GRES_REQUEST__PER__##unit, __VA_ARGS__                         \
    }
#define STEP(...) (&(StepRequest){ __VA_ARGS__ })

static Lodging *lodging;
static struct ledger *ledger;
static GPtrArray *open_steps;
static struct error err;

static void start_job(const char *machine, unsigned nodes, unsigned tasks, unsigned cpus)
{
    lodging = lodging_on(machine, cpus);
    open_steps = g_ptr_array_new();
    for (unsigned i = 0; i < nodes; i++)
        lodging_add_share(lodging, tasks, cpus);
}

static void add_gres(unsigned share, char *name, char *type, unsigned count)
{
    GresShare gres = GRES_SHARE__INIT;
    gres.name = name;
    gres.type = type;
    gres.count = count;
    APPEND_COPY(lodging->allocation->job->status->shares[share], gres, &gres);
}

static void close_step(unsigned index)
{
    ledger_close_step(ledger, g_ptr_array_steal_index(open_steps, index));
}

static int end_job(void **state)
{
    while (open_steps->len > 0)
        close_step(0);
    g_ptr_array_unref(open_steps);
    ledger_free(take_pointer(&ledger));
    message_free(lodging);
    return 0;
}

static int open_step(const StepRequest *request, StepLayout **out)
{
    ledger = ledger ?: ledger_new(lodging->allocation->job->status);
    int result = ledger_open_step(ledger, lodging, request, out, &err);
    if (result == 0)
        g_ptr_array_add(open_steps, *out);
    return result;
}

enum part {
    RANKS,
    CPUS,
    GPUS
};

/* Opens the step, and lists that part of it as "n1:0,1 n2:2". */
static char *opened(enum part part, const StepRequest *request)
{
    StepLayout *layout = NULL;
    if (open_step(request, &layout) < 0)
        return xstrdup(err.message);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < layout->n_nodes; i++) {
        const StepNode *node = layout->nodes[i];
        const uint32_t *lists[] = { node->ranks, node->cpus, node->gpus };
        const size_t counts[] = { node->n_ranks, node->n_cpus, node->n_gpus };
        g_string_append_printf(text, "%sn%u:", i ? " " : "", node->share + 1);
        for (size_t j = 0; j < counts[part]; j++)
            g_string_append_printf(text, "%s%u", j ? "," : "", lists[part][j]);
    }
    return g_string_free(text, false);
}

#define assert_opens(part, expected, ...)                                                          \
    assert_new_string(opened(part, STEP(__VA_ARGS__)), expected)

/* For a step that runs alone. */
#define assert_ranks(expected, ...)                                                                \
    do {                                                                                           \
        assert_opens(RANKS, expected, __VA_ARGS__);                                                \
        close_step(0);                                                                             \
    } while (0)

static void assert_fails(const StepRequest *request, bool waits, const char *reason)
{
    StepLayout *layout = NULL;
    int result = open_step(request, &layout);
    assert_true(result < 0);
    assert_contains(err.message, reason);
    assert_int_equal(result == -EAGAIN, waits);
}

#define assert_waits(reason, ...) assert_fails(STEP(__VA_ARGS__), true, reason)
#define assert_never(reason, ...) assert_fails(STEP(__VA_ARGS__), false, reason)

static void counts_that_are_left_out_follow_from_the_others(void **state)
{
    start_job(TWO_SOCKETS, 3, 4, 4);
    assert_ranks("n1:0 n2:1 n3:2", .tasks = 0);
    assert_ranks("n1:0 n2:1", NODES(2));
    assert_ranks("n1:0 n2:1 n3:2", .min_nodes = 2, .max_nodes = 9);
    assert_ranks("n1:0,1 n2:2,3 n3:4,5", .tasks_per_node = 2);
    assert_ranks("n1:0,1 n2:2 n3:3", .tasks = 4);
    assert_ranks("n1:0,1 n2:2,3", .tasks = 4, .tasks_per_node = 2);
    assert_ranks("n1:0", .tasks = 1, NODES(3));
}

static void ranks_follow_the_tasks_that_the_job_has_on_each_node(void **state)
{
    start_job(TWO_SOCKETS, 1, 3, 8);
    lodging_add_share(lodging, 1, 2);
    assert_ranks("n1:0,1,2 n2:3", .tasks = 4);
    assert_ranks("n1:0,1,2,3,4,5 n2:6,7", .tasks = 8);
    assert_ranks("n1:0,1,2,3 n2:4", .tasks = 5, .cpus_per_task = 2);
    assert_ranks("n1:0,2,3 n2:1", .tasks = 4, .over_nodes = SPREAD__CYCLIC);
}

static void ranks_go_round_the_nodes_singly_or_in_planes(void **state)
{
    start_job(TWO_SOCKETS, 2, 4, 4);
    assert_ranks("n1:0,2 n2:1,3", .tasks = 4, .over_nodes = SPREAD__CYCLIC);
    assert_ranks("n1:0,1,4,5 n2:2,3", .tasks = 6, .over_nodes = SPREAD__PLANE, .plane_size = 2);
    assert_ranks("n1:0,1,2,6 n2:3,4,5,7", .tasks = 8, .over_nodes = SPREAD__PLANE, .plane_size = 3);
    assert_ranks("n1:0,1 n2:2", .tasks = 3, .over_nodes = SPREAD__PLANE, .plane_size = 4);
}

static void nodes_are_named_left_out_or_counted_from(void **state)
{
    start_job(TWO_SOCKETS, 4, 2, 2);
    assert_ranks("n2:0 n4:1", .required_nodes = "n4,n2");
    assert_ranks("n3:0,1", .required_nodes = "n3", .tasks = 2);
    assert_ranks("n1:0,1 n3:2", .required_nodes = "n3", .tasks = 3);
    assert_ranks("n2:0", .required_nodes = "n[2-4]", NODES(1));
    assert_ranks("n2:0 n4:1", .excluded_nodes = "n1,n3,elsewhere");
    assert_ranks("n3:0", .first_node = 2, NODES(1));
    assert_never("n9 is not one of the job's nodes", .required_nodes = "n9");
    assert_never("which --exclude leaves out", .required_nodes = "n1", .excluded_nodes = "n1");
    assert_never("--relative leaves none", .first_node = 4);
    assert_never("--exclude leaves none", .excluded_nodes = "n[1-4]");
}

static void a_node_that_is_too_small_is_passed_over(void **state)
{
    start_job(TWO_SOCKETS, 1, 1, 2);
    lodging_add_share(lodging, 4, 8);
    assert_ranks("n2:0,1,2", .tasks = 3, NODES(1));
    assert_ranks("n2:0", .tasks = 1, .cpus_per_task = 4);
}

static void what_the_job_could_never_hold_is_refused_even_while_steps_run(void **state)
{
    start_job(TWO_SOCKETS, 2, 2, 2);
    assert_opens(RANKS, "n1:0 n2:1", .tasks = 2);
    assert_never("3 nodes", NODES(3));
    assert_never("more CPUs", .tasks = 5);
    assert_never("more CPUs", .tasks = 1, .cpus_per_task = 3);
    assert_never("more CPUs", .tasks = UINT32_MAX, .overcommit = true);
    assert_never("3 tasks are more than 1 on each", .tasks = 3, .tasks_per_node = 1);
    assert_never("more memory", .memory_per_node_mib = 1001);
    assert_never("more memory", .tasks = 4, .memory_per_cpu_mib = 501);
    assert_never("more GPUs", GPUS(1, JOB));
}

static void a_step_has_its_nodes_to_itself_unless_the_other_overlaps(void **state)
{
    start_job(TWO_SOCKETS, 2, 2, 2);
    assert_opens(CPUS, "n1:0,1 n2:0,1", OVERLAP);
    assert_opens(CPUS, "n1:0,1", .tasks = 1);
    assert_waits("--exact or --overlap", .tasks = 0);
    assert_opens(CPUS, "n2:0,1", .tasks = 1);
    assert_waits("hold the CPUs", .tasks = 1, EXACT);
    assert_opens(CPUS, "n1:0,1", .tasks = 1, OVERLAP);
    close_step(0);
    assert_waits("hold the CPUs", .tasks = 1, EXACT);
    close_step(1);
    assert_opens(CPUS, "n2:0", .tasks = 1, EXACT);
    assert_int_equal(((StepLayout *)open_steps->pdata[2])->id, 4);
}

static void exact_steps_get_adjacent_cpus_and_idle_cores_first(void **state)
{
    start_job(TWO_SOCKETS_SMT, 1, 8, 8);
    assert_opens(CPUS, "n1:0", .tasks = 1, EXACT);
    assert_opens(CPUS, "n1:2", .tasks = 1, EXACT);
    assert_opens(CPUS, "n1:4,5,6,7", .tasks = 2, .cpus_per_task = 2, EXACT);
    assert_waits("hold the CPUs", .tasks = 3, EXACT);
    assert_opens(CPUS, "n1:1,3", .tasks = 2, EXACT);
}

static void exact_steps_take_as_few_nodes_as_they_can(void **state)
{
    start_job(TWO_SOCKETS, 2, 4, 4);
    assert_opens(RANKS, "n1:0,1,2", .tasks = 3, EXACT);
    assert_opens(RANKS, "n2:0,1,2", .tasks = 3, EXACT);
    assert_opens(RANKS, "n1:0 n2:1", .tasks = 2, EXACT);
}

static void overcommitted_tasks_share_the_cpus_that_there_are(void **state)
{
    start_job(TWO_SOCKETS, 2, 1, 1);
    assert_ranks("n1:0,1,2 n2:3,4", .tasks = 5, .overcommit = true);
    assert_opens(CPUS, "n1:0", .tasks = 5, .overcommit = true, EXACT);
}

static void with_one_thread_per_core_each_cpu_costs_a_core(void **state)
{
    start_job(TWO_SOCKETS_SMT, 1, 4, 8);
    assert_never("more cores", .tasks = 5, .one_thread_per_core = true);
    assert_opens(CPUS, "n1:0,1,2,3", .tasks = 2, .one_thread_per_core = true, EXACT);
}

static void a_job_runs_its_own_tasks_on_a_node_that_hides_its_threads(void **state)
{
    start_job(TWO_SOCKETS_SMT, 1, 4, 4);
    lodging->allocation->job->submission->request->one_thread_per_core = true;
    assert_ranks("n1:0,1,2,3", .tasks = 4, .one_thread_per_core = true);
}

static void steps_side_by_side_share_out_the_memory(void **state)
{
    start_job(TWO_SOCKETS, 1, 8, 8);
    assert_opens(CPUS, "n1:0", .memory_per_node_mib = 600, EXACT);
    assert_opens(CPUS, "n1:2,3", .tasks = 2, .memory_per_cpu_mib = 200, EXACT);
    assert_waits("hold the memory", .memory_per_node_mib = 1, EXACT);
    close_step(0);
    assert_opens(CPUS, "n1:0", .memory_per_node_mib = 600, EXACT);
}

static void only_a_step_that_counts_its_gpus_holds_them(void **state)
{
    start_job(TWO_SOCKETS, 1, 8, 8);
    add_gres(0, "gpu", "v100", 1);
    add_gres(0, "fpga", NULL, 5);
    add_gres(0, "gpu", "a100", 2);
    assert_opens(GPUS, "n1:0,1,2", EXACT);
    assert_opens(GPUS, "n1:1", GPUS(1, NODE, .type = "a100"), EXACT);
    assert_opens(GPUS, "n1:0,2", .tasks = 2, GPUS(1, TASK), EXACT);
    assert_opens(GPUS, "n1:", GPUS(0, NODE), EXACT);
    assert_waits("hold the GPUs", GPUS(1, JOB), EXACT);
    assert_never("GPUs of type v100", GPUS(2, NODE, .type = "v100"), EXACT);
    assert_opens(GPUS, "n1:0,1", GPUS(2, NODE), OVERLAP);
    close_step(1);
    assert_opens(GPUS, "n1:1", GPUS(1, JOB), EXACT);
}

static void a_total_of_gpus_is_spread_over_the_nodes_that_have_them(void **state)
{
    start_job(TWO_SOCKETS, 3, 2, 4);
    add_gres(1, "gpu", NULL, 1);
    add_gres(2, "gpu", NULL, 4);
    assert_opens(GPUS, "n3:0,1", .tasks = 1, GPUS(2, JOB), OVERLAP);
    assert_opens(GPUS, "n1: n2:0 n3:0,1,2", NODES(3), GPUS(4, JOB), OVERLAP);
    assert_opens(RANKS, "n2:0 n3:1,2,3", .tasks = 4, GPUS(1, TASK), OVERLAP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(counts_that_are_left_out_follow_from_the_others, end_job),
        cmocka_unit_test_teardown(ranks_follow_the_tasks_that_the_job_has_on_each_node, end_job),
        cmocka_unit_test_teardown(ranks_go_round_the_nodes_singly_or_in_planes, end_job),
        cmocka_unit_test_teardown(nodes_are_named_left_out_or_counted_from, end_job),
        cmocka_unit_test_teardown(a_node_that_is_too_small_is_passed_over, end_job),
        cmocka_unit_test_teardown(what_the_job_could_never_hold_is_refused_even_while_steps_run,
                                  end_job),
        cmocka_unit_test_teardown(a_step_has_its_nodes_to_itself_unless_the_other_overlaps,
                                  end_job),
        cmocka_unit_test_teardown(exact_steps_get_adjacent_cpus_and_idle_cores_first, end_job),
        cmocka_unit_test_teardown(exact_steps_take_as_few_nodes_as_they_can, end_job),
        cmocka_unit_test_teardown(overcommitted_tasks_share_the_cpus_that_there_are, end_job),
        cmocka_unit_test_teardown(with_one_thread_per_core_each_cpu_costs_a_core, end_job),
        cmocka_unit_test_teardown(a_job_runs_its_own_tasks_on_a_node_that_hides_its_threads,
                                  end_job),
        cmocka_unit_test_teardown(steps_side_by_side_share_out_the_memory, end_job),
        cmocka_unit_test_teardown(only_a_step_that_counts_its_gpus_holds_them, end_job),
        cmocka_unit_test_teardown(a_total_of_gpus_is_spread_over_the_nodes_that_have_them, end_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
