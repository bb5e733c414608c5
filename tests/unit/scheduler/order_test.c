#include "cluster.h"

static void jobs_start_in_the_order_in_which_they_came(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t first = submit(c, .cpus = 8), second = submit(c, .cpus = 8);
    uint32_t third = submit(c, .cpus = 8);
    assert_waits(c, second, "Resources");
    assert_waits(c, third, "Priority");
    finish(c, first);
    assert_state(c, second, RUNNING);
    assert_waits(c, third, "Resources");
}

static void a_wide_job_does_not_starve_behind_small_ones(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS);
    uint32_t running = submit(c, 0);
    uint32_t wide = submit(c, .tasks = 16), small = submit(c, 0);
    assert_waits(c, small, "Priority");
    finish(c, running);
    assert_runs_on(c, wide, "n[1-2]");
    assert_waits(c, small, "Resources");
}

static void a_waiting_job_keeps_only_nodes_that_it_could_use(void **state)
{
    autocluster struct cluster *c =
        cluster_new(NODES("1-2") "NodeName=n3 CPUs=2 RealMemory=100\n" GUESTS);
    submit(c, .nodelist = "n1");
    assert_waits(c, submit(c, .nodelist = "n1", .cpus = 8), "Resources");
    assert_runs_on(c, submit(c, .cpus = 4), "n2");
    assert_waits(c, submit(c, .cpus = 8), "Priority");
    assert_runs_on(c, submit(c, .cpus = 2), "n3");
}

static void a_job_that_waits_for_a_node_that_is_down_holds_up_nobody(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS);
    node_disconnect(c, 0);
    assert_waits(c, submit(c, .nodes = 2), "ReqNodeNotAvail");
    assert_runs_on(c, submit(c, 0), "n2");
}

static void nor_does_one_that_waits_for_a_job_whose_script_is_there(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS);
    submit(c, .nodes = 2);
    node_disconnect(c, 0);
    assert_waits(c, submit(c, .cpus = 8), "ReqNodeNotAvail");
    assert_runs_on(c, submit(c, 0), "n2");
}

static void a_guest_that_waits_for_an_owner_holds_up_nobody(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1"));
    submit(c, .partitions = "foo");
    assert_waits(c, submit(c, .tasks = 16), "Resources");
    assert_runs_on(c, submit(c, 0), "n2");
}

static void guests_use_what_a_waiting_owner_cannot_use_yet(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS OWNED("1"));
    uint32_t first = submit(c, .partitions = "foo");
    uint32_t wide = submit(c, .partitions = "foo", .cpus = 8);
    uint32_t later = submit(c, .partitions = "foo"), guest = submit(c, 0);
    assert_waits(c, later, "Priority");
    assert_state(c, guest, RUNNING);
    finish(c, first);
    assert_state(c, wide, RUNNING);
    assert_state(c, guest, DISPLACED);
}

static void a_higher_tier_is_served_first(void **state)
{
    autocluster struct cluster *c =
        cluster_new(NODES("1") GUESTS "PartitionName=high Nodes=ALL PriorityTier=9");
    uint32_t running = submit(c, .cpus = 8), older = submit(c, .cpus = 8);
    uint32_t high = submit(c, .partitions = "high", .cpus = 8);
    assert_state(c, running, RUNNING);
    finish(c, running);
    assert_state(c, high, RUNNING);
    assert_state(c, older, PENDING);
}

static void a_job_of_several_partitions_does_not_stand_in_its_own_way(void **state)
{
    autocluster struct cluster *c =
        cluster_new(NODES("1-3") "PartitionName=a Nodes=n[1-2]\nPartitionName=b Nodes=n[2-3]");
    submit(c, .partitions = "a", .cpus = 8);
    uint32_t job = submit(c, .partitions = "a,b", .nodes = 2);
    assert_runs_on(c, job, "n[2-3]");
    assert_string_equal(status_of(c, job)->partition, "b");
}

static void a_job_that_starts_in_one_partition_keeps_nothing_in_another(void **state)
{
    autocluster struct cluster *c = cluster_new(
        NODES("1-2") "PartitionName=a Nodes=n1 PriorityTier=9\nPartitionName=b Nodes=n2");
    submit(c, .partitions = "a");
    uint32_t in_b = submit(c, .partitions = "b");
    uint32_t either = submit(c, .partitions = "a,b", .cpus = 8);
    uint32_t small = submit(c, .partitions = "a");
    assert_waits(c, small, "Priority");
    finish(c, in_b);
    assert_runs_on(c, either, "n2");
    assert_runs_on(c, small, "n1");
}

static void a_partition_that_is_down_takes_jobs_and_starts_none(void **state)
{
    autocluster struct cluster *c =
        cluster_new(NODES("1") GUESTS "PartitionName=p Nodes=ALL State=DOWN");
    assert_waits(c, submit(c, .partitions = "p"), "PartitionDown");
    assert_state(c, submit(c, .partitions = "p,guest"), RUNNING);
}

static void a_held_job_is_passed_by_and_keeps_its_age(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t held = submit(c, .cpus = 8, .hold = true);
    uint32_t running = submit(c, .cpus = 8), later = submit(c, .cpus = 8);
    assert_waits(c, held, "JobHeldUser");
    control(c, CONTROL(RELEASE), held, NULL);
    finish(c, running);
    assert_state(c, held, RUNNING);
    assert_state(c, later, PENDING);
}

static void holding_a_wide_job_lets_later_ones_start(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    submit(c, 0);
    uint32_t wide = submit(c, .cpus = 8), small = submit(c, 0);
    control(c, CONTROL(HOLD), wide, NULL);
    assert_state(c, small, RUNNING);
}

static void only_an_admin_lifts_the_hold_of_an_admin(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t job = submit(c, .hold = true);
    assert_int_equal(control_as(c, ROOT, CONTROL(HOLD), job, NULL), SUCCESS);
    control(c, CONTROL(HOLD), job, NULL);
    assert_int_equal(control_as(c, ADA, CONTROL(RELEASE), job, NULL),
                     CONTROL_FAILURE__CAUSE__NOT_PERMITTED);
    assert_waits(c, job, "JobHeldAdmin");
    assert_int_equal(control_as(c, ROOT, CONTROL(RELEASE), job, NULL), SUCCESS);
    assert_state(c, job, RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_start_in_the_order_in_which_they_came),
        cmocka_unit_test(a_wide_job_does_not_starve_behind_small_ones),
        cmocka_unit_test(a_waiting_job_keeps_only_nodes_that_it_could_use),
        cmocka_unit_test(a_job_that_waits_for_a_node_that_is_down_holds_up_nobody),
        cmocka_unit_test(nor_does_one_that_waits_for_a_job_whose_script_is_there),
        cmocka_unit_test(a_guest_that_waits_for_an_owner_holds_up_nobody),
        cmocka_unit_test(guests_use_what_a_waiting_owner_cannot_use_yet),
        cmocka_unit_test(a_higher_tier_is_served_first),
        cmocka_unit_test(a_job_of_several_partitions_does_not_stand_in_its_own_way),
        cmocka_unit_test(a_job_that_starts_in_one_partition_keeps_nothing_in_another),
        cmocka_unit_test(a_partition_that_is_down_takes_jobs_and_starts_none),
        cmocka_unit_test(a_held_job_is_passed_by_and_keeps_its_age),
        cmocka_unit_test(holding_a_wide_job_lets_later_ones_start),
        cmocka_unit_test(only_an_admin_lifts_the_hold_of_an_admin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
