#include "cluster.h"

#define BY_ARRIVAL "PriorityType=priority/basic\n"
#define ONE_NODE BY_ARRIVAL NODES("1") GUESTS

static void backfill_never_delays_the_first_waiting_job(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    submit(c, .cpus = 6, .seconds = 100);
    uint32_t wide = submit(c, .cpus = 8, .seconds = 50);
    uint32_t too_long = submit(c, .cpus = 2, .seconds = 101);
    uint32_t fits = submit(c, .cpus = 2, .seconds = 100);
    run_for(c, 200);
    assert_began_at(c, fits, 0);
    assert_began_at(c, wide, 100);
    assert_began_at(c, too_long, 150);
}

static void what_a_booking_leaves_spare_is_given_out_once(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    submit(c, .cpus = 4, .seconds = 100);
    uint32_t wide = submit(c, .cpus = 6, .seconds = 50);
    uint32_t array = submit(c, .array = "0-3");
    assert_string_equal(status_of(c, array)->array_tasks, "2-3");
    run_for(c, 100);
    assert_began_at(c, wide, 100);
}

static void memory_is_booked_too(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    submit(c, .memory = 2000, .seconds = 100);
    submit(c, .memory = 3500);
    assert_waits(c, submit(c, .memory = 501), "Priority");
    assert_state(c, submit(c, .memory = 500), RUNNING);
}

static void an_early_end_brings_the_booking_forward(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    uint32_t early = submit(c, .cpus = 4, .seconds = 1000);
    submit(c, .cpus = 2, .seconds = 100);
    uint32_t wide = submit(c, .cpus = 8, .seconds = 50);
    finish(c, early);
    assert_waits(c, submit(c, .seconds = 500), "Priority");
    run_for(c, 100);
    assert_began_at(c, wide, 100);
}

static void nobody_counts_on_more_time_from_a_job_that_overruns(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    submit(c, .cpus = 6, .seconds = 100);
    submit(c, .cpus = 8, .seconds = 50);
    pass_seconds(c, 110);
    assert_waits(c, submit(c, .seconds = 1), "Priority");
}

static void a_booking_binds_other_partitions_on_the_same_nodes(void **state)
{
    autocluster struct cluster *c = cluster_new(
        BY_ARRIVAL NODES("1-3") "PartitionName=a Nodes=n[1-2]\nPartitionName=b Nodes=n[2-3]\n");
    submit(c, .partitions = "a", .nodelist = "n1", .cpus = 8, .seconds = 100);
    uint32_t wide = submit(c, .partitions = "a", .nodes = 2, .cpus = 8, .seconds = 50);
    assert_runs_on(c, submit(c, .partitions = "b", .cpus = 8, .seconds = 500), "n3");
    uint32_t too_long = submit(c, .partitions = "b", .cpus = 8, .seconds = 500);
    assert_runs_on(c, submit(c, .partitions = "b", .cpus = 8, .seconds = 60), "n2");
    run_for(c, 200);
    assert_began_at(c, wide, 100);
    assert_began_at(c, too_long, 150);
}

static void a_job_is_booked_beside_gpus_that_are_both_held_and_booked(void **state)
{
    autocluster struct cluster *c = cluster_new(
        BY_ARRIVAL
        "NodeName=n1 CPUs=8 RealMemory=4000 Gres=gpu:2\nPartitionName=other Nodes=ALL\n" GUESTS);
    submit(c, .gpus = 2, .seconds = 500);
    submit(c, .cpus = 6, .seconds = 100);
    submit(c, .gpus = 2, .seconds = 50);
    uint32_t job = submit(c, .partitions = "other", .cpus = 4, .seconds = 50);
    run_for(c, 100);
    assert_began_at(c, job, 100);
}

static void time_min_cuts_a_limit_to_the_gap_and_no_further(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    submit(c, .cpus = 4, .seconds = 100);
    uint32_t wide = submit(c, .cpus = 8, .seconds = 50);
    uint32_t too_long = submit(c, .seconds = 500, .time_min = 101);
    assert_int_equal(status_of(c, submit(c, .seconds = 500, .time_min = 30))->time_limit_s, 100);
    assert_int_equal(status_of(c, submit(c, .time_min = 30))->time_limit_s, 100);
    assert_int_equal(status_of(c, submit(c, .seconds = 60, .time_min = 30))->time_limit_s, 60);
    run_for(c, 150);
    assert_began_at(c, wide, 100);
    assert_began_at(c, too_long, 150);
    assert_int_equal(status_of(c, too_long)->time_limit_s, 500);
}

static void time_min_prefers_a_node_where_it_gets_all_its_time(void **state)
{
    autocluster struct cluster *c = cluster_new(BY_ARRIVAL NODES("1-2") GUESTS);
    submit(c, .nodelist = "n1", .cpus = 4, .seconds = 100);
    submit(c, .nodelist = "n1", .cpus = 8, .seconds = 50);
    uint32_t job = submit(c, .seconds = 500, .time_min = 30);
    assert_runs_on(c, job, "n2");
    assert_int_equal(status_of(c, job)->time_limit_s, 500);
}

/* Small jobs of 35 seconds come twice as fast as two nodes can take them. */
static void assert_wide_job_starts_in_time(const char *config, const char *qos, int64_t limit)
{
    autocluster struct cluster *c = cluster_new(config);
    uint32_t wide = 0;
    for (int second = 0; second <= 100 + 36; second++) {
        for (uint32_t id = 1; id <= c->records->len; id++)
            if (id != wide && status_of(c, id)->state == JOB_STATE__RUNNING &&
                job_elapsed_ms(status_of(c, id), c->now) >= 35000)
                finish(c, id);
        if (second == 100) {
            for (uint32_t id = 1; id <= c->records->len; id++)
                if (status_of(c, id)->state == JOB_STATE__PENDING)
                    control(c, CONTROL(CANCEL), id, NULL);
            wide = submit(c, .tasks = 16, .seconds = limit, .qos = qos);
        }
        submit(c, .seconds = limit, .qos = qos);
        pass_seconds(c, 1);
    }
    assert_state(c, wide, RUNNING);
}

static void a_wide_job_outlasts_an_endless_stream_of_small_ones(void **state)
{
    assert_wide_job_starts_in_time(NODES("1-2") GUESTS, NULL, 35);
    assert_wide_job_starts_in_time(NODES("1-2") GUESTS, NULL, 3600);
    assert_wide_job_starts_in_time(NODES("1-2") GUESTS, NULL, UNLIMITED);
}

static void so_it_does_under_a_quota(void **state)
{
    const char *config = "QOSName=small GrpTRES=cpu=16\n" NODES("1-9") GUESTS;
    assert_wide_job_starts_in_time(config, "small", 35);
    assert_wide_job_starts_in_time(config, "small", UNLIMITED);
}

static void the_builtin_scheduler_does_not_backfill(void **state)
{
    autocluster struct cluster *c = cluster_new("SchedulerType=sched/builtin\n" ONE_NODE);
    submit(c, .cpus = 6, .seconds = 100);
    submit(c, .cpus = 8, .seconds = 50);
    uint32_t small = submit(c, .seconds = 1);
    run_for(c, 150);
    assert_began_at(c, small, 150);
}

static void a_job_waits_for_its_begin_time_and_holds_up_nobody(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    uint32_t later = submit(c, .cpus = 4, .begin = 60);
    assert_waits(c, later, "BeginTime");
    assert_state(c, submit(c, .cpus = 8, .seconds = 30), RUNNING);
    restart_scheduler(c, NULL);
    node_connect(c, 0);
    run_for(c, 100);
    assert_began_at(c, later, 60);
}

static void a_deadline_cuts_a_limit_or_ends_the_wait(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    submit(c, .cpus = 8, .seconds = 100);
    uint32_t just_in_time = submit(c, .seconds = 50, .deadline = 150);
    uint32_t too_late = submit(c, .seconds = 50, .deadline = 149);
    uint32_t cut = submit(c, .seconds = 50, .time_min = 10, .deadline = 120);
    assert_null(try_out(c, .seconds = 50, .begin = 100, .deadline = 149));
    run_for(c, 100);
    assert_began_at(c, just_in_time, 100);
    assert_state(c, too_late, DEADLINE);
    assert_int_equal(status_of(c, cut)->time_limit_s, 20);
}

static void guests_that_are_exempt_at_first_do_not_starve_an_owner(void **state)
{
    autocluster struct cluster *c = cluster_new("PreemptExemptTime=1:00:00\n" NODES("1") OWNED(
        "1") "PartitionName=guest Nodes=ALL Default=YES PreemptMode=REQUEUE\n");
    submit(c, .seconds = 100);
    uint32_t owner = submit_owner(c, .cpus = 8);
    submit(c, .array = "0-999", .seconds = 70);
    run_for(c, 100);
    assert_began_at(c, owner, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(backfill_never_delays_the_first_waiting_job),
        cmocka_unit_test(what_a_booking_leaves_spare_is_given_out_once),
        cmocka_unit_test(memory_is_booked_too),
        cmocka_unit_test(an_early_end_brings_the_booking_forward),
        cmocka_unit_test(nobody_counts_on_more_time_from_a_job_that_overruns),
        cmocka_unit_test(a_booking_binds_other_partitions_on_the_same_nodes),
        cmocka_unit_test(a_job_is_booked_beside_gpus_that_are_both_held_and_booked),
        cmocka_unit_test(time_min_cuts_a_limit_to_the_gap_and_no_further),
        cmocka_unit_test(time_min_prefers_a_node_where_it_gets_all_its_time),
        cmocka_unit_test(a_wide_job_outlasts_an_endless_stream_of_small_ones),
        cmocka_unit_test(so_it_does_under_a_quota),
        cmocka_unit_test(the_builtin_scheduler_does_not_backfill),
        cmocka_unit_test(a_job_waits_for_its_begin_time_and_holds_up_nobody),
        cmocka_unit_test(a_deadline_cuts_a_limit_or_ends_the_wait),
        cmocka_unit_test(guests_that_are_exempt_at_first_do_not_starve_an_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
