#include "cluster.h"

#include <signal.h>

static void an_array_stays_one_record_until_tasks_start(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-999999", .cpus = 4);
    assert_int_equal(c->records->len, 3);
    assert_string_equal(status_of(c, array)->array_tasks, "2-999999");
    finish(c, task_id(c, array, 1));
    assert_state(c, task_id(c, array, 2), RUNNING);
    assert_string_equal(status_of(c, array)->array_tasks, "3-999999");
}

static void the_last_task_has_the_id_of_the_array(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "5,1,9");
    assert_int_equal(task_id(c, array, 9), array);
    assert_null(status_of(c, array)->array_tasks);
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 3);
}

static void tasks_go_where_single_jobs_would(void **state)
{
    const char *config =
        "NodeName=n1 CPUs=8 RealMemory=4000 Weight=9\n" NODES("2-4") GUESTS OWNED("2-3");
    const struct wish wishes[] = {
        { .cpus = 3 },
        { .tasks = 3 },
        { .nodes = 2, .cpus = 2 },
        { .partitions = "foo", .cpus = 2 },
        { .partitions = "foo", .tasks = 3 },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(wishes); i++) {
        autocluster struct cluster *singly = cluster_new(config);
        autocluster struct cluster *together = cluster_new(config);
        for (uint32_t cpus = 1; cpus <= 4; cpus++) {
            submit(singly, .nodelist = cpus % 2 ? "n2" : "n3", .cpus = cpus);
            submit(together, .nodelist = cpus % 2 ? "n2" : "n3", .cpus = cpus);
        }
        struct wish wish = wishes[i];
        wish.array = "0-4";
        uint32_t array = submit_wish(together, wish);
        for (uint32_t task = 0; task <= 4; task++) {
            autofree char *expected = shares_of(singly, submit_wish(singly, wishes[i]));
            assert_shares(together, task_id(together, array, task), expected);
        }
    }
}

static void a_throttle_limits_the_tasks_and_holds_up_nobody(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-9", .throttle = 2);
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 2);
    assert_waits(c, array, "JobArrayTaskLimit");
    assert_state(c, submit(c, 0), RUNNING);
    finish(c, task_id(c, array, 0));
    assert_string_equal(status_of(c, array)->array_tasks, "3-9");
}

static void a_task_that_has_run_goes_before_those_that_have_not(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-9", .cpus = 8);
    end_as(c, task_id(c, array, 0), OUTCOME(LOST));
    assert_int_equal(attempt_of(c, task_id(c, array, 0))->number, 2);
}

static void some_tasks_are_cancelled_whether_they_run_or_wait(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-9", .cpus = 4);
    control(c, CONTROL(CANCEL), array, "1-4,20");
    assert_state(c, task_id(c, array, 0), RUNNING);
    assert_state(c, task_id(c, array, 1), COMPLETING);
    assert_string_equal(status_of(c, array)->array_tasks, "5-9");
    assert_state(c, c->records->len, CANCELLED);
    assert_string_equal(status_of(c, c->records->len)->array_tasks, "2-4");

    assert_int_equal(control_as(c, ADA, CONTROL(CANCEL), array, "3"),
                     CONTROL_FAILURE__CAUSE__ALREADY_ENDED);
    assert_int_equal(control_as(c, ADA, CONTROL(CANCEL), array, "20"),
                     CONTROL_FAILURE__CAUSE__UNKNOWN_JOB);
}

static void held_tasks_wait_while_the_others_run(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-3", .cpus = 8);
    control(c, CONTROL(HOLD), array, "1-2");
    finish(c, task_id(c, array, 0));
    finish(c, task_id(c, array, 3));
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 0);
    control(c, CONTROL(RELEASE), array, "2");
    assert_state(c, task_id(c, array, 2), RUNNING);
    assert_true(core_submission_is_active(c->core, array));
}

static void what_changes_no_waiting_task_splits_none_off(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-9", .cpus = 8);
    control(c, CONTROL(SIGNAL), array, "0-3");
    control(c, CONTROL(RELEASE), array, "5");
    control(c, CONTROL(REQUEUE), array, "7");
    assert_int_equal(attempt_of(c, task_id(c, array, 0))->signal, SIGUSR1);
    assert_string_equal(status_of(c, array)->array_tasks, "1-9");
}

static void an_array_begins_and_ends_once(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-9", .cpus = 4);
    control(c, CONTROL(CANCEL), array, NULL);
    end_as(c, task_id(c, array, 0), OUTCOME(STOPPED));
    assert_int_equal(c->counts[ACTION_SUBMISSION_ENDED], 0);
    end_as(c, task_id(c, array, 1), OUTCOME(STOPPED));
    assert_int_equal(c->counts[ACTION_SUBMISSION_BEGAN], 1);
    assert_int_equal(c->counts[ACTION_SUBMISSION_ENDED], 1);
    assert_false(core_submission_is_active(c->core, array));
}

static void the_id_of_an_array_names_all_its_tasks(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t array = submit(c, .array = "0-2");
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    core_jobs_named(c->core, array, ids);
    assert_int_equal(ids->len, 3);
    core_jobs_named(c->core, task_id(c, array, 0), g_array_set_size(ids, 0));
    assert_int_equal(ids->len, 1);
}

static void four_million_tasks_run_by_their_step_and_throttle(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    assert_null(try_out(c, .array = "0-4000001"));
    uint32_t stepped = submit(c, .array = "0-4000000:1000", .throttle = 2);
    uint32_t all = submit(c, .array = "0-4000000");
    finish(c, task_id(c, stepped, 0));
    assert_state(c, task_id(c, stepped, 2000), RUNNING);
    assert_string_equal(status_of(c, all)->array_tasks, "6-4000000");
    control(c, CONTROL(CANCEL), all, "6-3999999");
    finish(c, task_id(c, all, 0));
    assert_state(c, task_id(c, all, 4000000), RUNNING);
    assert_in_range(c->records->len, 0, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_stays_one_record_until_tasks_start),
        cmocka_unit_test(the_last_task_has_the_id_of_the_array),
        cmocka_unit_test(tasks_go_where_single_jobs_would),
        cmocka_unit_test(a_throttle_limits_the_tasks_and_holds_up_nobody),
        cmocka_unit_test(a_task_that_has_run_goes_before_those_that_have_not),
        cmocka_unit_test(some_tasks_are_cancelled_whether_they_run_or_wait),
        cmocka_unit_test(held_tasks_wait_while_the_others_run),
        cmocka_unit_test(what_changes_no_waiting_task_splits_none_off),
        cmocka_unit_test(an_array_begins_and_ends_once),
        cmocka_unit_test(the_id_of_an_array_names_all_its_tasks),
        cmocka_unit_test(four_million_tasks_run_by_their_step_and_throttle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
