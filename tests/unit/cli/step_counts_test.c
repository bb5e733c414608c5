#include "cli/step/counts.h"

#include "fixtures.h"

/* The job has 6 CPUs on n1 and 2 on n2. */
static void assert_settles(StepRequest given, struct step_defaults defaults, const char *expected)
{
    Share first = { .node = "n1", .cpus = 6 };
    Share second = { .node = "n2", .cpus = 2 };
    JobStatus status = { .n_shares = 2, .shares = (Share *[]){ &first, &second } };
    step_counts_settle(&given, defaults, &status);
    autofree char *text = xasprintf("N%u-%u n%u per-node%u c%u", given.min_nodes, given.max_nodes,
                                    given.tasks, given.tasks_per_node, given.cpus_per_task);
    assert_string_equal(text, expected);
}

#define GIVEN(...) ((StepRequest){ __VA_ARGS__ })
#define NODES(count) .min_nodes = (count), .max_nodes = (count)

static const struct step_defaults hybrid = { .nodes = 2, .tasks = 4, .cpus_per_task = 2 };
static const struct step_defaults by_node = { .nodes = 2, .tasks = 4, .tasks_per_node = 2 };
static const struct step_defaults bare = { .nodes = 2 };

static void a_bare_step_has_the_shape_of_its_job(void **state)
{
    assert_settles(GIVEN(0), hybrid, "N2-2 n4 per-node0 c2");
    assert_settles(GIVEN(0), by_node, "N2-2 n4 per-node2 c0");
    assert_settles(GIVEN(0), bare, "N2-2 n2 per-node0 c0");
}

static void few_tasks_take_few_nodes(void **state)
{
    assert_settles(GIVEN(.tasks = 1), hybrid, "N1-1 n1 per-node0 c2");
    assert_settles(GIVEN(.tasks = 2, .tasks_per_node = 2), bare, "N1-1 n2 per-node2 c0");
}

static void inherited_tasks_stay_only_where_they_fit(void **state)
{
    assert_settles(GIVEN(NODES(1)), hybrid, "N1-1 n1 per-node0 c2");
    assert_settles(GIVEN(NODES(1), .cpus_per_task = 1), hybrid, "N1-1 n4 per-node0 c1");
    assert_settles(GIVEN(.required_nodes = "n2", .cpus_per_task = 1), hybrid,
                   "N1-1 n1 per-node0 c1");
    assert_settles(GIVEN(.tasks_per_node = 1), hybrid, "N2-2 n2 per-node1 c2");
}

static void inherited_tasks_per_node_follow_the_nodes(void **state)
{
    assert_settles(GIVEN(NODES(1)), by_node, "N1-1 n2 per-node2 c0");
    assert_settles(GIVEN(.excluded_nodes = "n1"), by_node, "N1-1 n2 per-node2 c0");
    assert_settles(GIVEN(.first_node = 1), by_node, "N1-1 n2 per-node2 c0");
    assert_settles(GIVEN(.tasks = 8), by_node, "N2-2 n8 per-node0 c0");
}

static void given_tasks_spread_beyond_the_named_nodes_if_they_must(void **state)
{
    assert_settles(GIVEN(.required_nodes = "n2", .tasks = 2), bare, "N1-1 n2 per-node0 c0");
    assert_settles(GIVEN(.required_nodes = "n2", .tasks = 3), bare, "N2-2 n3 per-node0 c0");
}

static void inherited_nodes_that_cannot_hold_a_task_are_left_out(void **state)
{
    assert_settles(GIVEN(.tasks = 2, .cpus_per_task = 3), bare, "N1-1 n2 per-node0 c3");
    assert_settles(GIVEN(.cpus_per_task = 6), hybrid, "N1-1 n1 per-node0 c6");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_step_has_the_shape_of_its_job),
        cmocka_unit_test(few_tasks_take_few_nodes),
        cmocka_unit_test(inherited_tasks_stay_only_where_they_fit),
        cmocka_unit_test(inherited_tasks_per_node_follow_the_nodes),
        cmocka_unit_test(given_tasks_spread_beyond_the_named_nodes_if_they_must),
        cmocka_unit_test(inherited_nodes_that_cannot_hold_a_task_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
