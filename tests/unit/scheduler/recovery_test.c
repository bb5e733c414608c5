#include "cluster.h"

#define CONDO NODES("1-2") GUESTS OWNED("1")

/* Leaves a guest's image on n1, which an owner holds. n2 is down. */
static uint32_t parked_guest(struct cluster *c)
{
    node_disconnect(c, 1);
    uint32_t guest = submit(c, .cpus = 8);
    submit(c, .partitions = "foo", .no_requeue = true);
    end_as(c, guest, OUTCOME(CHECKPOINTED));
    return guest;
}

static void jobs_stay_on_a_node_that_is_out_of_touch(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS);
    uint32_t runs = submit(c, 0), ends = submit(c, 0);
    node_disconnect(c, 0);
    finish(c, ends);
    pass_seconds(c, 100000);
    assert_runs_on(c, ends, "n1");
    node_connect(c, 0);
    assert_state(c, ends, COMPLETED);
    assert_runs_on(c, runs, "n1");
    assert_int_equal(c->counts[ACTION_LAUNCH], 2);
}

static void a_lost_launch_is_sent_again(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    c->machines[0].cut_off = true;
    uint32_t job = submit(c, .no_requeue = true), cancelled = submit(c, 0);
    control(c, CONTROL(CANCEL), cancelled, NULL);
    node_connect(c, 0);
    assert_int_equal(attempt_of(c, job)->number, 1);
    assert_state(c, cancelled, CANCELLED);
    assert_false(node_has(c, 0, cancelled, 1));
}

static void a_lost_order_is_sent_again(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS OWNED("1"));
    uint32_t guest = submit(c, .cpus = 8);
    c->machines[0].cut_off = true;
    uint32_t owner = submit(c, .partitions = "foo");
    node_connect(c, 0);
    assert_int_equal(attempt_of(c, guest)->order, ORDER__KIND__CHECKPOINT);
    assert_true(node_has(c, 0, owner, 1));
}

static void a_lost_launch_from_an_image_costs_no_progress(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = parked_guest(c);
    node_connect(c, 1);
    g_ptr_array_set_size(record_of(c, guest)->parts, 0);
    g_ptr_array_set_size(c->machines[1].attempts, 0);
    node_connect(c, 1);
    assert_int_equal(attempt_of(c, guest)->image, 1);
    assert_int_equal(status_of(c, guest)->restarts, 0);
}

static void a_node_that_has_forgotten_its_jobs_has_lost_them(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t again = submit(c, 0), once = submit(c, .no_requeue = true);
    node_reboot(c, 0, false);
    node_connect(c, 0);
    assert_int_equal(attempt_of(c, again)->number, 2);
    assert_state(c, once, NODE_FAIL);
    assert_string_equal(status_of(c, once)->note, "node n1 restarted beneath the job");
}

static void an_image_waits_for_its_node_and_outlives_a_reboot(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = parked_guest(c);
    node_reboot(c, 0, true);
    node_connect(c, 1);
    assert_waits(c, guest, "CheckpointNodeDown");
    node_connect(c, 0);
    assert_int_equal(attempt_of(c, guest)->image, 1);
}

static void a_job_whose_image_is_gone_starts_from_the_top(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = parked_guest(c);
    node_reboot(c, 0, false);
    node_connect(c, 0);
    assert_int_equal(attempt_of(c, guest)->image, 0);
    assert_string_equal(status_of(c, guest)->note, "its checkpoint is gone from node n1");
}

static void an_image_that_was_spent_meanwhile_is_forgotten_at_hello(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = parked_guest(c);
    node_connect(c, 1);
    node_disconnect(c, 0);
    attempt_start(c, attempt_of(c, guest));
    assert_true(node_has(c, 0, guest, 1));
    node_connect(c, 0);
    assert_false(node_has(c, 0, guest, 1));
    assert_runs_on(c, guest, "n2");
}

static void reports_of_other_attempts_or_from_other_nodes_change_nothing(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS);
    uint32_t job = submit(c, 0);
    end_as(c, job, OUTCOME(LOST));
    AttemptId id = ATTEMPT_ID__INIT;
    AttemptEnd end = ATTEMPT_END__INIT;
    end.id = &id;
    id.job = job;
    id.attempt = 1;
    core_attempt_ended(c->core, c->now, 0, &end);
    id.attempt = 2;
    core_attempt_ended(c->core, c->now, 1, &end);
    perform_actions(c);
    assert_runs_on(c, job, "n1");
    assert_int_equal(c->counts[ACTION_FORGET], 3);
}

static void an_attempt_that_the_scheduler_does_not_know_is_stopped(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    struct attempt *stray = xcalloc(1, sizeof *stray);
    *stray = (struct attempt){ .job = 99, .number = 1, .order = NO_ORDER };
    g_ptr_array_add(c->machines[0].attempts, stray);
    node_connect(c, 0);
    assert_int_equal(stray->order, ORDER__KIND__STOP);
}

static void a_restarted_scheduler_carries_on(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-9", .cpus = 4);
    restart_scheduler(c, NULL);
    assert_waits(c, array, "ReqNodeNotAvail");
    finish(c, task_id(c, array, 0));
    node_connect(c, 0);
    assert_int_equal(task_id(c, array, 2), 4);
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 2);
    assert_int_equal(c->counts[ACTION_SUBMISSION_BEGAN], 1);
}

static void jobs_outlast_nodes_and_partitions_that_leave_the_configuration(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t moves = submit(c, 0), wide = submit(c, .nodes = 2);
    uint32_t owner = submit(c, .partitions = "foo");
    uint32_t orphan = submit(c, .partitions = "foo", .cpus = 8);
    restart_scheduler(c, NODES("1") GUESTS);
    assert_string_equal(status_of(c, moves)->note, "its node left the configuration");
    node_connect(c, 0);
    assert_runs_on(c, moves, "n1");
    assert_waits(c, orphan, "PartitionConfig");
    finish(c, wide);
    finish(c, owner);
    control(c, CONTROL(CANCEL), orphan, NULL);
    assert_int_equal(count_in_state(c, JOB_STATE__COMPLETED), 2);
}

static void a_node_that_shrank_takes_nothing_until_there_is_room(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t large = submit(c, .cpus = 8);
    restart_scheduler(c, "NodeName=n1 CPUs=2 RealMemory=100\n" GUESTS);
    node_connect(c, 0);
    uint32_t small = submit(c, 0);
    assert_waits(c, small, "Resources");
    finish(c, large);
    assert_shares(c, small, "n1:1/1/50");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_stay_on_a_node_that_is_out_of_touch),
        cmocka_unit_test(a_lost_launch_is_sent_again),
        cmocka_unit_test(a_lost_order_is_sent_again),
        cmocka_unit_test(a_lost_launch_from_an_image_costs_no_progress),
        cmocka_unit_test(a_node_that_has_forgotten_its_jobs_has_lost_them),
        cmocka_unit_test(an_image_waits_for_its_node_and_outlives_a_reboot),
        cmocka_unit_test(a_job_whose_image_is_gone_starts_from_the_top),
        cmocka_unit_test(an_image_that_was_spent_meanwhile_is_forgotten_at_hello),
        cmocka_unit_test(reports_of_other_attempts_or_from_other_nodes_change_nothing),
        cmocka_unit_test(an_attempt_that_the_scheduler_does_not_know_is_stopped),
        cmocka_unit_test(a_restarted_scheduler_carries_on),
        cmocka_unit_test(jobs_outlast_nodes_and_partitions_that_leave_the_configuration),
        cmocka_unit_test(a_node_that_shrank_takes_nothing_until_there_is_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
