/* Updating jobs, and suspending them. */
#include "invariants.h"

#define SHORT "PartitionName=short Nodes=ALL MaxTime=1\n"

static void an_update_is_admitted_like_a_submission(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS OWNED("1") SHORT);
    submit(c, .cpus = 6, .memory = 10);
    uint32_t job = submit(c, .cpus = 4, .memory = 10, .seconds = 600, .by_bob = true);
    pass_seconds(c, 5);
    assert_true(update(c, job, "partitions", .partitions = "foo", .by_bob = true) < 0);
    assert_true(update_as_admin(c, job, "partitions", .partitions = "foo", .by_bob = true) < 0);
    assert_true(update(c, job, "partitions", .partitions = "short", .by_bob = true) < 0);
    assert_true(update(c, job, "name,cpus_per_task", .name = "x", .cpus = 9, .by_bob = true) < 0);
    assert_int_equal(update(c, job, "nice", .nice = -1, .by_bob = true), -EPERM);
    assert_int_equal(update(c, job, "work_dir", .by_bob = true), -ENOTSUP);
    assert_int_equal(c->counts[ACTION_RECORD_SUBMISSION], 0);
    check_invariants(c);

    assert_int_equal(update(c, job, "cpus_per_task", .cpus = 2, .by_bob = true), 0);
    assert_shares(c, job, "n1:1/2/10");
    assert_int_equal(status_of(c, job)->eligible_time, DAWN);
    assert_true(update(c, job, "cpus_per_task", .cpus = 1, .by_bob = true) < 0);
}

static void new_dependencies_replace_the_old_and_make_no_circle(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t first = submit(c, .cpus = 1), second = submit(c, .cpus = 1);
    uint32_t job = submit(c, .after = "afterok:1");
    submit(c, .after = "afterok:3");
    assert_int_equal(update(c, job, "dependencies", .after = "afterok:4"), -ELOOP);
    assert_int_equal(update(c, job, "dependencies", .after = "afterok:2"), 0);
    finish(c, first);
    assert_waits(c, job, "Dependency");
    finish(c, second);
    assert_state(c, job, RUNNING);
}

static void a_renamed_job_no_longer_holds_up_a_singleton(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t first = submit(c, .cpus = 1), second = submit(c, .after = "singleton");
    assert_int_equal(update(c, first, "name", .name = "other"), 0);
    assert_state(c, second, RUNNING);
}

static void a_throttle_can_be_raised_lowered_and_lifted(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-6", .throttle = 1);
    assert_int_equal(update(c, array, "array_throttle", .throttle = 3), 0);
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 3);
    assert_int_equal(update(c, array, "array_throttle", .throttle = 1), 0);
    finish(c, task_id(c, array, 0));
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 2);
    assert_true(update(c, array, "name", .array = "5") < 0);
    assert_int_equal(update(c, array, "array_throttle", .throttle = 0), 0);
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 6);
}

static void a_node_that_was_away_hears_of_a_new_limit(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS SHORT);
    uint32_t job = submit(c, .partitions = "guest,short", .seconds = 60);
    assert_int_equal(update(c, job, "time_limit_s", .seconds = 61), -EPERM);
    assert_int_equal(update(c, job, "time_limit_s", .seconds = UNLIMITED), -EPERM);
    assert_int_equal(update(c, job, "time_limit_s", .seconds = 30), 0);
    assert_int_equal(attempt_of(c, job)->new_limit_s, 30);
    node_disconnect(c, 0);
    assert_int_equal(update_as_admin(c, job, "time_limit_s", .seconds = 90), 0);
    restart_scheduler(c, NULL);
    node_connect(c, 0);
    assert_int_equal(attempt_of(c, job)->new_limit_s, 90);
    assert_int_equal(submission_of(c, job)->n_partitions, 1);
}

static void a_suspended_job_lends_its_cpus_until_it_is_resumed(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t job = submit(c, .cpus = 8, .memory = 10, .seconds = 100);
    start_parts(c, job);
    assert_int_equal(control_as(c, ADA, CONTROL(SUSPEND), job, NULL),
                     CONTROL_FAILURE__CAUSE__NOT_PERMITTED);
    assert_int_equal(control_as(c, ROOT, CONTROL(SUSPEND), job, NULL), SUCCESS);
    assert_true(attempt_of(c, job)->detail.without_limit);
    uint32_t other = submit(c, .cpus = 8, .memory = 10);
    assert_state(c, other, RUNNING);
    pass_seconds(c, 50);
    assert_int_equal(control_as(c, ROOT, CONTROL(RESUME), job, NULL), SUCCESS);
    assert_state(c, job, FROZEN);
    finish(c, other);
    assert_told(c, job, 0, THAW);
    assert_int_equal(limit_of(c, job), c->now + 100000);
}

static void a_suspended_guest_makes_way_and_stays_held(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1-2"));
    uint32_t job = submit(c, .memory = ALL_MEMORY);
    start_parts(c, job);
    assert_int_equal(control_as(c, ROOT, CONTROL(SUSPEND), job, NULL), SUCCESS);
    uint32_t owner = submit_owner(c, .nodes = 2, .memory = 10);
    end_as(c, job, OUTCOME(CHECKPOINTED));
    finish(c, owner);
    assert_waits(c, job, "JobHeldAdmin");
    assert_int_equal(control_as(c, ROOT, CONTROL(RESUME), job, NULL), SUCCESS);
    assert_state(c, job, RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_update_is_admitted_like_a_submission),
        cmocka_unit_test(new_dependencies_replace_the_old_and_make_no_circle),
        cmocka_unit_test(a_renamed_job_no_longer_holds_up_a_singleton),
        cmocka_unit_test(a_throttle_can_be_raised_lowered_and_lifted),
        cmocka_unit_test(a_node_that_was_away_hears_of_a_new_limit),
        cmocka_unit_test(a_suspended_job_lends_its_cpus_until_it_is_resumed),
        cmocka_unit_test(a_suspended_guest_makes_way_and_stays_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
