/* Checkpoints that no owner brings about: on demand, and at the time limit. */
#include "cluster.h"

#define CONDO NODES("1") GUESTS OWNED("1")

static void assert_is_refused(struct cluster *c, uint32_t job)
{
    assert_int_equal(control_as(c, ADA, CONTROL(CHECKPOINT), job, NULL),
                     CONTROL_FAILURE__CAUSE__WRONG_STATE);
}

static void a_job_keeps_its_resources_through_a_checkpoint_on_demand(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit_owner(c, .cpus = 8), next = submit_owner(c, .cpus = 8);
    control(c, CONTROL(CHECKPOINT), job, NULL);
    assert_told(c, job, 0, CHECKPOINT);
    assert_false(attempt_of(c, job)->gave_up_cpus);
    save_parts(c, job);
    assert_int_equal(attempt_of(c, job)->image, 1);
    assert_int_equal(status_of(c, job)->checkpoints, 1);
    assert_state(c, next, PENDING);
}

static void a_job_that_refuses_runs_on(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, 0);
    attempt_of(c, job)->refuses = true;
    control(c, CONTROL(CHECKPOINT), job, NULL);
    save_parts(c, job);
    assert_int_equal(attempt_of(c, job)->phase, RUNNING);
    assert_int_equal(status_of(c, job)->refusals, 1);
    assert_int_equal(status_of(c, job)->departure, DEPARTURE__STAYS);
}

static void only_a_batch_job_that_runs_and_allows_it_is_checkpointed(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    assert_is_refused(c, submit(c, .interactive = true));
    assert_is_refused(c, submit(c, .no_checkpoint = true));
    assert_is_refused(c, submit(c, .hold = true));
    uint32_t job = submit(c, 0);
    node_disconnect(c, 0);
    assert_is_refused(c, job);
    node_connect(c, 0);
    assert_int_not_equal(control_as(c, BOB, CONTROL(CHECKPOINT), job, NULL), SUCCESS);
    control(c, CONTROL(CHECKPOINT), job, NULL);
    save_parts(c, job);
    assert_is_refused(c, job);
}

static void an_owner_takes_the_cpus_of_a_job_that_is_being_checkpointed(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .cpus = 8);
    control(c, CONTROL(CHECKPOINT), job, NULL);
    assert_runs_on(c, submit_owner(c, .cpus = 8), "n1");
    save_parts(c, job);
    assert_waits(c, job, "Checkpointed");
}

static void whoever_asks_during_a_reclaim_hears_of_a_refusal(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .cpus = 8, .memory = 1);
    attempt_of(c, job)->refuses = true;
    submit_owner(c, .memory = 1);
    control(c, CONTROL(CHECKPOINT), job, NULL);
    save_parts(c, job);
    assert_state(c, job, FROZEN);
    assert_int_equal(status_of(c, job)->refusals, 1);
}

static void a_job_at_its_limit_is_checkpointed_and_goes_to_the_back_of_the_line(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .cpus = 8, .seconds = 60, .resumes_at_limit = true);
    uint32_t earlier = submit(c, .cpus = 8);
    attempt_of(c, job)->run_ms = 60000;
    attempt_reach_limit(c, attempt_of(c, job));
    save_parts(c, job);
    assert_int_equal(status_of(c, job)->limit_base_ms, 60000);
    uint32_t later = submit(c, .cpus = 8);
    restart_scheduler(c, NULL);
    node_connect(c, 0);
    finish(c, earlier);
    assert_int_equal(attempt_of(c, job)->image, 1);
    assert_state(c, later, PENDING);
}

static void a_limit_counts_from_zero_again_after_a_restart_from_the_top(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .seconds = 60, .resumes_at_limit = true);
    attempt_of(c, job)->run_ms = 60000;
    attempt_reach_limit(c, attempt_of(c, job));
    save_parts(c, job);
    end_as(c, job, OUTCOME(RESTORE_FAILED));
    assert_int_equal(status_of(c, job)->run_ms, 0);
    assert_int_equal(status_of(c, job)->limit_base_ms, 0);
}

static void a_limit_that_is_reached_unheard_is_reported_again(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .seconds = 60, .resumes_at_limit = true);
    restart_scheduler(c, NULL);
    attempt_reach_limit(c, attempt_of(c, job));
    node_connect(c, 0);
    assert_told(c, job, 0, CHECKPOINT);
}

static void a_job_that_refuses_at_its_limit_times_out(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .seconds = 60, .resumes_at_limit = true);
    attempt_of(c, job)->refuses = true;
    attempt_reach_limit(c, attempt_of(c, job));
    save_parts(c, job);
    assert_told(c, job, 0, STOP);
    assert_int_equal(attempt_of(c, job)->detail.cause, STOP_CAUSE__TIME_IS_UP);
    end_as(c, job, OUTCOME(STOPPED));
    assert_state(c, job, TIMEOUT);
}

static void a_job_that_can_have_no_checkpoint_is_not_left_frozen_at_its_limit(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .seconds = 60, .resumes_at_limit = true, .interactive = true);
    attempt_reach_limit(c, attempt_of(c, job));
    assert_told(c, job, 0, STOP);
    end_as(c, job, OUTCOME(STOPPED));
    assert_state(c, job, TIMEOUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_keeps_its_resources_through_a_checkpoint_on_demand),
        cmocka_unit_test(a_job_that_refuses_runs_on),
        cmocka_unit_test(only_a_batch_job_that_runs_and_allows_it_is_checkpointed),
        cmocka_unit_test(an_owner_takes_the_cpus_of_a_job_that_is_being_checkpointed),
        cmocka_unit_test(whoever_asks_during_a_reclaim_hears_of_a_refusal),
        cmocka_unit_test(a_job_at_its_limit_is_checkpointed_and_goes_to_the_back_of_the_line),
        cmocka_unit_test(a_limit_counts_from_zero_again_after_a_restart_from_the_top),
        cmocka_unit_test(a_limit_that_is_reached_unheard_is_reported_again),
        cmocka_unit_test(a_job_that_refuses_at_its_limit_times_out),
        cmocka_unit_test(a_job_that_can_have_no_checkpoint_is_not_left_frozen_at_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
