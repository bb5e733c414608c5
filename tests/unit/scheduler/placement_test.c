#include "cluster.h"

#define MIXED                                                                                      \
    "NodeName=n1 CPUs=2 RealMemory=1000 Features=old\n"                                            \
    "NodeName=n2 CPUs=4 RealMemory=8000 Features=new\n"                                            \
    "NodeName=n3 CPUs=8 RealMemory=4000 Features=new,fast\n" GUESTS

/* What the job gets on an idle cluster. */
#define assert_gets(config, expected, ...)                                                         \
    do {                                                                                           \
        autocluster struct cluster *idle = cluster_new(config);                                    \
        assert_shares(idle, submit(idle, __VA_ARGS__), expected);                                  \
    } while (0)

static void a_plain_job_gets_one_cpu_and_its_part_of_the_memory(void **state)
{
    assert_gets(NODES("1-2") GUESTS, "n1:1/1/500", 0);
    assert_gets(NODES("1-2") GUESTS, "n1:1/3/1500", .cpus = 3);
}

static void tasks_go_on_as_few_nodes_as_hold_them_and_evenly(void **state)
{
    assert_gets(NODES("1-3") GUESTS, "n1:8/8/4000", .tasks = 8);
    assert_gets(NODES("1-3") GUESTS, "n1:5/5/2500 n2:4/4/2000", .tasks = 9);
    assert_gets(NODES("1-3") GUESTS, "n1:2/6/3000 n2:2/6/3000 n3:1/3/1500", .tasks = 5, .cpus = 3);
    assert_gets(MIXED, "n2:4/4/8000 n3:7/7/3500", .tasks = 11);
}

static void a_count_of_nodes_is_kept_to(void **state)
{
    assert_gets(NODES("1-3") GUESTS, "n1:1/1/500 n2:1/1/500", .nodes = 2);
    assert_gets(NODES("1-3") GUESTS, "n1:2/2/1000 n2:1/1/500", .nodes = 2, .tasks = 3);
    assert_gets(NODES("1-3") GUESTS, "n1:1/1/500 n2:1/1/500", .nodes = 3, .tasks = 2);
}

static void tasks_per_node_is_a_count_alone_and_a_limit_with_a_total(void **state)
{
    assert_gets(NODES("1-3") GUESTS, "n1:3/3/1500 n2:3/3/1500", .nodes = 2, .tasks_per_node = 3);
    assert_gets(NODES("1-3") GUESTS, "n1:2/2/1000 n2:2/2/1000 n3:1/1/500", .tasks = 5,
                .tasks_per_node = 2);
}

static void a_range_takes_as_many_nodes_as_are_free(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-4") GUESTS);
    submit(c, .exclusive = true);
    assert_runs_on(c, submit(c, .nodes = 2, .max_nodes = 9, .cpus = 4), "n[2-4]");
    assert_runs_on(c, submit(c, .nodes = 1, .max_nodes = 2, .cpus = 4), "n[2-3]");
    assert_waits(c, submit(c, .nodes = 2, .max_nodes = 3), "Resources");
    assert_gets(NODES("1-2") GUESTS, "n1:1/1/500 n2:1/1/500", .nodes = 1, .max_nodes = UINT32_MAX);
    assert_gets(NODES("1-3") "PartitionName=p Nodes=ALL Default=YES MaxNodes=2",
                "n1:1/1/500 n2:1/1/500", .nodes = 1, .max_nodes = 3);
}

static void listed_nodes_are_all_taken_or_else_chosen_among(void **state)
{
    assert_gets(NODES("1-4") GUESTS, "n2:1/1/500 n4:1/1/500", .nodelist = "n[2,4]");
    assert_gets(NODES("1-4") GUESTS, "n1:1/1/500 n4:1/1/500", .nodes = 2, .nodelist = "n4");
    assert_gets(NODES("1-4") GUESTS, "n3:1/1/500", .nodes = 1, .nodelist = "n[3-4]");
    assert_gets(MIXED, "n1:2/2/1000 n3:7/7/3500", .tasks = 9, .nodelist = "n1");
}

static void exclusions_and_constraints_narrow_the_choice(void **state)
{
    assert_gets(MIXED, "n2:1/1/2000", .exclude = "n1");
    assert_gets(MIXED, "n3:1/1/500", .constraint = "new&fast");
    assert_gets(MIXED, "n3:1/1/500", .constraint = "old|fast", .exclude = "n1");
}

static void an_exclusive_job_needs_and_holds_a_whole_node(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS);
    submit(c, .memory = 1);
    assert_shares(c, submit(c, .exclusive = true), "n2:1/8/4000");
    assert_waits(c, submit(c, .exclusive = true), "Resources");
    assert_gets(MIXED, "n1:1/2/100", .exclusive = true, .memory = 100);
    assert_gets(MIXED, "n1:1/2/1000", .exclusive = true, .memory_per_cpu = 600);
}

static void memory_is_per_node_or_per_cpu_or_all_there_is(void **state)
{
    assert_gets(MIXED, "n2:1/1/5000", .memory = 5000);
    assert_gets(MIXED, "n2:2/4/1200", .tasks = 2, .cpus = 2, .memory_per_cpu = 300);
    assert_gets(MIXED, "n1:1/1/1000", .memory = ALL_MEMORY);
    assert_gets(NODES("1-2") GUESTS, "n1:2/2/3000 n2:1/1/1500", .tasks = 3, .memory_per_cpu = 1500);
    assert_gets("DefMemPerCPU=100\n" MIXED, "n1:1/2/200", .cpus = 2);
    assert_gets("DefMemPerNode=300\n" MIXED, "n1:1/2/300", .cpus = 2);
    assert_gets("MaxMemPerNode=700\n" MIXED, "n1:1/1/700", .memory = ALL_MEMORY);
}

static void memory_runs_out_before_cpus_do(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    submit(c, .memory = 3000);
    assert_runs_on(c, submit(c, .memory = 1000), "n1");
    assert_waits(c, submit(c, .memory = 1), "Resources");
}

static void memory_past_the_limit_per_cpu_is_paid_for_in_cpus(void **state)
{
    const char *config = "MaxMemPerCPU=400\n" NODES("1") GUESTS;
    assert_gets(config, "n1:1/3/1000", .memory = 1000);
    assert_gets(config, "n1:2/3/1000", .tasks = 2, .memory_per_cpu = 500);
    assert_gets(config, "n1:1/1/400", 0);
    assert_gets(config, "n1:1/8/3200", .memory = ALL_MEMORY);
}

static void light_nodes_come_first_and_then_full_ones(void **state)
{
    autocluster struct cluster *c =
        cluster_new("NodeName=n1 CPUs=8 RealMemory=4000 Weight=9\n" NODES("2-3") GUESTS);
    submit(c, .nodelist = "n1", .cpus = 6);
    submit(c, .nodelist = "n3", .cpus = 4);
    assert_runs_on(c, submit(c, .cpus = 2), "n3");
    assert_runs_on(c, submit(c, .cpus = 8), "n2");
}

static void guests_take_owned_nodes_last(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-3") GUESTS OWNED("1"));
    submit(c, .nodelist = "n2", .cpus = 4);
    submit(c, .nodelist = "n3", .cpus = 4);
    assert_runs_on(c, submit(c, .tasks = 6), "n[2-3]");
    assert_runs_on(c, submit(c, .cpus = 2), "n1");
    assert_runs_on(c, submit(c, .nodes = 1, .max_nodes = 3), "n[1-3]");
}

static void a_waiting_job_shows_its_totals(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-3") GUESTS);
    JobInfo job = info_of(c, submit(c, .tasks = 9, .cpus = 2, .memory_per_cpu = 10, .hold = true));
    assert_int_equal(job.nodes, 3);
    assert_int_equal(job.tasks, 9);
    assert_int_equal(job.cpus, 18);
    assert_int_equal(job.memory_mib, 180);
    assert_int_equal(job.memory_per_cpu_mib, 10);
}

#define TWO_OWNERS NODES("1-4") GUESTS OWNED("1-2") "PartitionName=bar Nodes=n[3-4] Owner=bar\n"

static void guests_go_to_the_owner_who_has_lately_asked_for_less(void **state)
{
    autocluster struct cluster *c = cluster_new(TWO_OWNERS);
    finish(c, submit_owner(c, .tasks = 16));
    assert_runs_on(c, submit(c, .cpus = 8), "n3");
    pass_seconds(c, 7L * 24 * 60 * 60);
    assert_runs_on(c, submit(c, .cpus = 8), "n1");
}

static void guests_spread_so_that_each_owner_keeps_idle_nodes(void **state)
{
    autocluster struct cluster *c = cluster_new(TWO_OWNERS);
    submit(c, .array = "0-1", .cpus = 8);
    submit_owner(c, .cpus = 8);
    submit(c, .partitions = "bar", .cpus = 8);
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 4);
}

static void the_shares_of_a_resuming_job_go_where_all_of_them_fit(void **state)
{
    autocluster struct cluster *c = cluster_new(
        NODES("1-2") "NodeName=n3 CPUs=2 RealMemory=1000 Weight=9\n" GUESTS OWNED("1-3"));
    submit_owner(c, .nodelist = "n1", .cpus = 6);
    submit_owner(c, .nodelist = "n2", .cpus = 4);
    uint32_t guest = submit(c, .tasks = 6, .memory = 100);
    assert_shares(c, guest, "n1:2/2/100 n2:4/4/100");
    submit_owner(c, .nodelist = "n1", .cpus = 2);
    end_as(c, guest, OUTCOME(CHECKPOINTED));
    assert_shares(c, guest, "n3:2/2/100 n2:4/4/100");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_job_gets_one_cpu_and_its_part_of_the_memory),
        cmocka_unit_test(tasks_go_on_as_few_nodes_as_hold_them_and_evenly),
        cmocka_unit_test(a_count_of_nodes_is_kept_to),
        cmocka_unit_test(tasks_per_node_is_a_count_alone_and_a_limit_with_a_total),
        cmocka_unit_test(a_range_takes_as_many_nodes_as_are_free),
        cmocka_unit_test(listed_nodes_are_all_taken_or_else_chosen_among),
        cmocka_unit_test(exclusions_and_constraints_narrow_the_choice),
        cmocka_unit_test(an_exclusive_job_needs_and_holds_a_whole_node),
        cmocka_unit_test(memory_is_per_node_or_per_cpu_or_all_there_is),
        cmocka_unit_test(memory_runs_out_before_cpus_do),
        cmocka_unit_test(memory_past_the_limit_per_cpu_is_paid_for_in_cpus),
        cmocka_unit_test(light_nodes_come_first_and_then_full_ones),
        cmocka_unit_test(guests_take_owned_nodes_last),
        cmocka_unit_test(a_waiting_job_shows_its_totals),
        cmocka_unit_test(guests_go_to_the_owner_who_has_lately_asked_for_less),
        cmocka_unit_test(guests_spread_so_that_each_owner_keeps_idle_nodes),
        cmocka_unit_test(the_shares_of_a_resuming_job_go_where_all_of_them_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
