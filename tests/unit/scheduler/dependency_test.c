#include "cluster.h"

#define SITE "MinJobAge=10\n" NODES("1-4") GUESTS
#define NEVER_MET "DependencyNeverSatisfied"

static void fail_job(struct cluster *c, uint32_t job)
{
    attempt_of(c, job)->wait_status = 1 << 8;
    finish(c, job);
}

static void restart(struct cluster *c)
{
    restart_scheduler(c, NULL);
    for (unsigned node = 0; node < c->site->node_count; node++)
        node_connect(c, node);
}

static void each_kind_heeds_how_a_job_ends(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t good = submit(c, 0), bad = submit(c, 0);
    uint32_t met[] = { submit(c, .after = "afterany:1"), submit(c, .after = "afterany:2"),
                       submit(c, .after = "afterok:1"), submit(c, .after = "afternotok:2"),
                       submit(c, .after = "aftercorr:1") };
    uint32_t never[] = { submit(c, .after = "afterok:2"), submit(c, .after = "afternotok:1"),
                         submit(c, .after = "aftercorr:2") };
    assert_waits(c, met[0], "Dependency");
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 2);
    finish(c, good);
    fail_job(c, bad);
    for (size_t i = 0; i < ARRAY_LENGTH(met); i++)
        assert_state(c, met[i], RUNNING);
    for (size_t i = 0; i < ARRAY_LENGTH(never); i++)
        assert_waits(c, never[i], NEVER_MET);
}

static void after_counts_from_a_start_or_a_cancellation(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    submit(c, .begin = 20);
    uint32_t cancelled = submit(c, .hold = true);
    uint32_t at_once = submit(c, .after = "after:1");
    uint32_t delayed = submit(c, .after = "after:1+60");
    uint32_t both = submit(c, .after = "after:1+60,after:2+90");
    uint32_t either = submit(c, .after = "after:1+60?after:2+30");
    pass_seconds(c, 30);
    control(c, CONTROL(CANCEL), cancelled, NULL);
    restart(c);
    pass_seconds(c, 100);
    assert_began_at(c, at_once, 20);
    assert_began_at(c, delayed, 80);
    assert_began_at(c, both, 120);
    assert_began_at(c, either, 60);
}

static void a_delay_holds_although_the_job_has_been_requeued(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t job = submit(c, 0);
    control(c, CONTROL(HOLD), job, NULL);
    control(c, CONTROL(REQUEUE), job, NULL);
    end_as(c, job, OUTCOME(STOPPED));
    uint32_t delayed = submit(c, .after = "after:1+60");
    pass_seconds(c, 100);
    assert_began_at(c, delayed, 60);
}

static void a_comma_needs_all_and_a_question_mark_one(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t bad = submit(c, 0), good = submit(c, 0);
    uint32_t all = submit(c, .after = "afterok:1,afterok:2");
    uint32_t one = submit(c, .after = "afterok:1?afterok:2");
    uint32_t none = submit(c, .after = "afterok:1?afternotok:2");
    fail_job(c, bad);
    assert_waits(c, all, NEVER_MET);
    assert_waits(c, none, "Dependency");
    finish(c, good);
    assert_state(c, one, RUNNING);
    assert_waits(c, none, NEVER_MET);
}

static void singletons_of_one_user_and_name_take_turns(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t first = submit(c, .name = "a");
    uint32_t second = submit(c, .name = "a", .after = "singleton");
    uint32_t third = submit(c, .name = "a", .after = "singleton");
    uint32_t fourth = submit(c, .name = "a", .after = "singleton");
    assert_state(c, submit(c, .name = "b", .after = "singleton"), RUNNING);
    assert_state(c, submit(c, .name = "a", .after = "singleton", .by_bob = true), RUNNING);
    control(c, CONTROL(CANCEL), second, NULL);
    assert_waits(c, third, "Dependency");
    restart(c);
    finish(c, first);
    assert_state(c, third, RUNNING);
    assert_waits(c, fourth, "Dependency");
}

static void an_array_counts_as_a_whole_and_a_task_by_itself(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t array = submit(c, .array = "0-2", .throttle = 1);
    uint32_t begun = submit(c, .after = "after:1"), ok = submit(c, .after = "afterok:1");
    uint32_t not_ok = submit(c, .after = "afternotok:1"), task = submit(c, .after = "afterok:1_1");
    fail_job(c, task_id(c, array, 0));
    assert_waits(c, ok, NEVER_MET);
    assert_waits(c, begun, "Dependency");
    finish(c, task_id(c, array, 1));
    assert_state(c, task, RUNNING);
    assert_state(c, begun, RUNNING);
    assert_waits(c, not_ok, "Dependency");
    pass_seconds(c, 20);
    restart(c);
    finish(c, array);
    assert_state(c, not_ok, RUNNING);
}

static void aftercorr_pairs_tasks_by_their_index(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t first = submit(c, .array = "0-2");
    finish(c, task_id(c, first, 1));
    pass_seconds(c, 20);
    uint32_t second = submit(c, .array = "0-3", .after = "aftercorr:1");
    assert_state(c, task_id(c, second, 1), RUNNING);
    fail_job(c, task_id(c, first, 0));
    assert_waits(c, task_id(c, second, 0), NEVER_MET);
    assert_string_equal(status_of(c, second)->array_tasks, "2-3");
    finish(c, first);
    assert_state(c, task_id(c, second, 2), RUNNING);
    assert_state(c, task_id(c, second, 3), RUNNING); /* It has no counterpart. */
}

static void jobs_that_have_left_memory_still_count(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t array = submit(c, .array = "0-1");
    fail_job(c, task_id(c, array, 0));
    finish(c, array);
    pass_seconds(c, 20);
    assert_int_equal(core_next_job(c->core, 0), 0);
    assert_waits(c, submit(c, .after = "afterok:1"), NEVER_MET);
    assert_state(c, submit(c, .after = "afternotok:1"), RUNNING);
    assert_state(c, submit(c, .after = "afterok:1_1"), RUNNING);
    assert_state(c, submit(c, .after = "afternotok:2"), RUNNING);
}

static void a_job_or_task_that_never_was_is_refused(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    submit(c, 0);
    submit(c, .array = "0-1", .hold = true);
    assert_null(try_out(c, .after = "afterok:3"));
    assert_null(try_out(c, .after = "afterok:1_0"));
    assert_null(try_out(c, .after = "afterok:2_2"));
}

static void a_requeued_job_has_not_ended(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t job = submit(c, 0), next = submit(c, .after = "afterany:1");
    control(c, CONTROL(REQUEUE), job, NULL);
    end_as(c, job, OUTCOME(STOPPED));
    assert_waits(c, next, "Dependency");
}

static void a_site_may_cancel_jobs_that_would_wait_for_ever(void **state)
{
    autocluster struct cluster *c = cluster_new("DependencyParameters=kill_invalid_depend\n" SITE);
    uint32_t job = submit(c, 0), doomed = submit(c, .after = "afterok:1");
    uint32_t cleanup = submit(c, .after = "afternotok:2");
    fail_job(c, job);
    assert_state(c, doomed, CANCELLED);
    assert_state(c, cleanup, RUNNING);
}

static void a_task_dies_with_one_dependency_although_it_has_met_another(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    fail_job(c, submit(c, 0));
    finish(c, task_id(c, submit(c, .array = "0-1"), 0));
    uint32_t array = submit(c, .array = "0-1", .after = "afterok:1,aftercorr:2", .dies = true);
    assert_state(c, task_id(c, array, 0), CANCELLED);
    assert_state(c, array, CANCELLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_heeds_how_a_job_ends),
        cmocka_unit_test(after_counts_from_a_start_or_a_cancellation),
        cmocka_unit_test(a_delay_holds_although_the_job_has_been_requeued),
        cmocka_unit_test(a_comma_needs_all_and_a_question_mark_one),
        cmocka_unit_test(singletons_of_one_user_and_name_take_turns),
        cmocka_unit_test(an_array_counts_as_a_whole_and_a_task_by_itself),
        cmocka_unit_test(aftercorr_pairs_tasks_by_their_index),
        cmocka_unit_test(jobs_that_have_left_memory_still_count),
        cmocka_unit_test(a_job_or_task_that_never_was_is_refused),
        cmocka_unit_test(a_requeued_job_has_not_ended),
        cmocka_unit_test(a_site_may_cancel_jobs_that_would_wait_for_ever),
        cmocka_unit_test(a_task_dies_with_one_dependency_although_it_has_met_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
