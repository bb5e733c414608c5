/* Jobs on several nodes, and nodes that cannot start their part. */
#include "cluster.h"

#include <signal.h>

#define CONDO NODES("1-2") GUESTS OWNED("1")
#define submit_wide(cluster, ...) submit(cluster, .nodes = 2, .cpus = 8, __VA_ARGS__)

static void end_second(struct cluster *c, uint32_t job, AttemptEnd__Outcome outcome)
{
    attempt_end(c, part_of(c, job, 1), outcome);
}

static void a_job_is_over_only_when_every_node_has_reported(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit_wide(c, .memory = 1);
    uint32_t next = submit(c, .cpus = 8), last = submit(c, .cpus = 8);
    attempt_end(c, attempt_of(c, job), OUTCOME(EXITED));
    assert_state(c, job, COMPLETING);
    assert_told(c, job, 1, STOP);
    assert_runs_on(c, next, "n1");
    assert_state(c, last, PENDING);
    end_second(c, job, OUTCOME(STOPPED));
    assert_state(c, job, COMPLETED);
    assert_runs_on(c, last, "n2");
    assert_false(node_has(c, 0, job, 1) || node_has(c, 1, job, 1));
}

/* Of a --no-requeue job. */
static JobState fate(AttemptEnd__Outcome script, int wait_status, AttemptEnd__Outcome second,
                     bool script_is_first)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit_wide(c, .no_requeue = true);
    control(c, CONTROL(HOLD), job, NULL);
    attempt_of(c, job)->wait_status = wait_status;
    if (script_is_first)
        attempt_end(c, attempt_of(c, job), script);
    end_second(c, job, second);
    if (!script_is_first) {
        assert_told(c, job, 0, STOP);
        attempt_end(c, attempt_of(c, job), script);
    }
    return status_of(c, job)->state;
}

static void a_second_part_that_ends_first_gives_the_job_its_fate(void **state)
{
    assert_int_equal(fate(OUTCOME(STOPPED), 1, OUTCOME(EXITED), false), JOB_STATE__FAILED);
    assert_int_equal(fate(OUTCOME(STOPPED), 1, OUTCOME(LAUNCH_FAILED), false), JOB_STATE__FAILED);
    assert_int_equal(fate(OUTCOME(STOPPED), 1, OUTCOME(STOPPED), false), JOB_STATE__PREEMPTED);
    assert_int_equal(fate(OUTCOME(STOPPED), 1, OUTCOME(TIMED_OUT), false), JOB_STATE__TIMEOUT);
    assert_int_equal(fate(OUTCOME(STOPPED), 1, OUTCOME(OUT_OF_MEMORY), false),
                     JOB_STATE__OUT_OF_MEMORY);
    assert_int_equal(fate(OUTCOME(STOPPED), 1, OUTCOME(LOST), false), JOB_STATE__NODE_FAIL);
}

static void a_script_that_ends_first_gives_the_job_its_fate(void **state)
{
    assert_int_equal(fate(OUTCOME(EXITED), 1, OUTCOME(STOPPED), true), JOB_STATE__FAILED);
    assert_int_equal(fate(OUTCOME(EXITED), 0, OUTCOME(NEVER_RAN), true), JOB_STATE__COMPLETED);
    assert_int_equal(fate(OUTCOME(TIMED_OUT), 1, OUTCOME(STOPPED), true), JOB_STATE__TIMEOUT);
    assert_int_equal(fate(OUTCOME(OUT_OF_MEMORY), 1, OUTCOME(STOPPED), true),
                     JOB_STATE__OUT_OF_MEMORY);
    assert_int_equal(fate(OUTCOME(LAUNCH_FAILED), 1, OUTCOME(STOPPED), true), JOB_STATE__FAILED);
    assert_int_equal(fate(OUTCOME(LOST), 0, OUTCOME(STOPPED), true), JOB_STATE__NODE_FAIL);
    assert_int_equal(fate(OUTCOME(NEVER_RAN), 0, OUTCOME(STOPPED), true), JOB_STATE__PENDING);
}

static void a_loss_or_a_lack_of_memory_counts_whoever_reports_first(void **state)
{
    for (int first = 0; first < 2; first++) {
        assert_int_equal(fate(OUTCOME(EXITED), 1, OUTCOME(LOST), first), JOB_STATE__NODE_FAIL);
        assert_int_equal(fate(OUTCOME(EXITED), 0, OUTCOME(LOST), first), JOB_STATE__COMPLETED);
        assert_int_equal(fate(OUTCOME(NEVER_RAN), 0, OUTCOME(LOST), first), JOB_STATE__PENDING);
        assert_int_equal(fate(OUTCOME(EXITED), 0, OUTCOME(OUT_OF_MEMORY), first),
                         JOB_STATE__OUT_OF_MEMORY);
    }
}

static void a_job_that_cannot_start_on_its_second_node_is_not_tried_for_ever(void **state)
{
    assert_int_equal(fate(OUTCOME(NEVER_RAN), 0, OUTCOME(LAUNCH_FAILED), false), JOB_STATE__FAILED);
}

static void a_job_waits_for_a_silent_second_node_and_restarts_if_that_rebooted(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit_wide(c, .memory = 1);
    node_reboot(c, 1, false);
    attempt_of(c, job)->wait_status = 1;
    finish(c, job);
    restart_scheduler(c, NULL);
    node_connect(c, 0);
    assert_state(c, job, COMPLETING);
    node_connect(c, 1);
    assert_int_equal(part_of(c, job, 1)->number, 2);
    assert_string_equal(status_of(c, job)->note, "node n2 restarted beneath the job");
}

static void a_lost_launch_of_a_second_part_is_sent_again(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    c->machines[1].cut_off = true;
    uint32_t job = submit_wide(c, .no_requeue = true);
    assert_null(part_of(c, job, 1));
    node_connect(c, 1);
    assert_int_equal(part_of(c, job, 1)->number, 1);
}

static void a_job_whose_first_node_left_the_configuration_winds_down(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS);
    uint32_t job = submit_wide(c, .memory = 1);
    restart_scheduler(c, NODES("2-3") GUESTS);
    assert_state(c, job, COMPLETING);
    Hello hello = HELLO__INIT; /* By hand, since n2 now has the index of the first machine. */
    hello.epoch = "boot 0";
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = job;
    id.attempt = 1;
    hello.attempts = (AttemptId *[]){ &id };
    hello.n_attempts = 1;
    core_node_up(c->core, c->now, 0, &hello);
    assert_waits(c, submit(c, .cpus = 8), "Resources");
}

static void signals_go_to_every_part_or_to_none(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit_wide(c, .memory = 1);
    node_disconnect(c, 1);
    assert_int_equal(control_as(c, ADA, CONTROL(SIGNAL), job, NULL),
                     CONTROL_FAILURE__CAUSE__WRONG_STATE);
    assert_int_equal(attempt_of(c, job)->signal, 0);
    node_connect(c, 1);
    control(c, CONTROL(SIGNAL), job, NULL);
    assert_int_equal(attempt_of(c, job)->signal, SIGUSR1);
    assert_int_equal(part_of(c, job, 1)->signal, SIGUSR1);
}

/* Its script has been dumped for an owner, and its second part has yet to report. */
static uint32_t half_parked(struct cluster *c, uint32_t *owner)
{
    uint32_t job = submit_wide(c, .no_requeue = true);
    *owner = submit(c, .partitions = "foo");
    save_parts(c, job);
    assert_told(c, job, 0, CHECKPOINT);
    assert_told(c, job, 1, FREEZE);
    attempt_end(c, attempt_of(c, job), OUTCOME(CHECKPOINTED));
    assert_told(c, job, 1, EVICT);
    return job;
}

static void the_other_parts_stay_frozen_until_the_script_is_dumped(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, job = half_parked(c, &owner);
    finish(c, owner);
    assert_state(c, job, DISPLACED);
    end_second(c, job, OUTCOME(STOPPED));
    assert_int_equal(attempt_of(c, job)->image, 1);
    attempt_start(c, part_of(c, job, 1));
    assert_non_null(status_of(c, job)->image);
}

static void an_image_is_not_trusted_if_another_part_was_lost(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, job = half_parked(c, &owner);
    end_second(c, job, OUTCOME(LOST));
    assert_state(c, job, NODE_FAIL);
    assert_false(node_has(c, 0, job, 1));
}

static void an_image_that_goes_before_the_last_part_does_is_missed(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, job = half_parked(c, &owner);
    node_reboot(c, 0, false);
    node_connect(c, 0);
    end_second(c, job, OUTCOME(STOPPED));
    assert_state(c, job, NODE_FAIL);
    assert_string_equal(status_of(c, job)->note, "its checkpoint is gone from node n1");
}

static void a_script_that_fails_as_its_steps_are_evicted_was_preempted(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit_wide(c, .no_checkpoint = true, .no_requeue = true);
    submit(c, .partitions = "foo");
    assert_told(c, job, 1, EVICT);
    attempt_of(c, job)->wait_status = 1;
    finish(c, job);
    assert_state(c, job, PREEMPTED);
}

static void a_node_at_fault_gets_no_job_for_ten_seconds(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t job = submit(c, .no_requeue = true);
    attempt_refuse(c, attempt_of(c, job));
    pass_seconds(c, 9);
    assert_waits(c, job, "ReqNodeNotAvail");
    NodeInfo node = NODE_INFO__INIT;
    core_describe_node(c->core, 0, &node);
    assert_non_null(node.trouble);
    pass_seconds(c, 1);
    assert_runs_on(c, job, "n1");
    assert_int_equal(status_of(c, job)->restarts, 0);
}

/* A job on n[1-2] of three nodes, whose second has refused it. */
static uint32_t refused(struct cluster *c, bool no_requeue)
{
    uint32_t job = submit_wide(c, .no_requeue = no_requeue);
    attempt_refuse(c, part_of(c, job, 1));
    return job;
}

static void a_job_with_nothing_to_lose_restarts_if_its_second_node_is_at_fault(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-3") GUESTS);
    uint32_t job = refused(c, false);
    assert_told(c, job, 0, STOP);
    end_as(c, job, OUTCOME(STOPPED));
    assert_runs_on(c, job, "n[1,3]");
    assert_int_equal(status_of(c, job)->restarts, 1);
}

static void a_no_requeue_job_is_checkpointed_if_its_second_node_is_at_fault(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-3") GUESTS);
    uint32_t job = refused(c, true);
    restart_scheduler(c, NULL);
    node_connect(c, 0);
    node_connect(c, 2);
    assert_told(c, job, 0, EXAMINE);
    end_as(c, job, OUTCOME(CHECKPOINTED));
    assert_runs_on(c, job, "n[1,3]");
    assert_int_equal(attempt_of(c, job)->image, 1);
}

static void a_script_that_had_not_begun_needs_no_checkpoint(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-3") GUESTS);
    uint32_t job = refused(c, true);
    end_as(c, job, OUTCOME(NEVER_RAN));
    assert_runs_on(c, job, "n[1,3]");
}

static void a_script_that_may_have_missed_its_second_node_is_not_resumed(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-3") GUESTS);
    uint32_t job = refused(c, true);
    attempt_of(c, job)->has_failed_step = true;
    end_as(c, job, OUTCOME(CHECKPOINTED));
    assert_state(c, job, NODE_FAIL);
    assert_false(node_has(c, 0, job, 1));
}

static void a_resumed_job_keeps_its_work_if_its_second_node_is_at_fault(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit_wide(c, .memory = 1), owner = submit(c, .partitions = "foo");
    attempt_of(c, job)->run_ms = 5000;
    end_as(c, job, OUTCOME(CHECKPOINTED));
    finish(c, owner);
    attempt_start(c, attempt_of(c, job));
    attempt_refuse(c, part_of(c, job, 1));
    assert_told(c, job, 0, EXAMINE);
    end_as(c, job, OUTCOME(CHECKPOINTED));
    pass_seconds(c, 10);
    assert_int_equal(attempt_of(c, job)->image, 2);
    assert_int_equal(status_of(c, job)->run_ms, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_over_only_when_every_node_has_reported),
        cmocka_unit_test(a_second_part_that_ends_first_gives_the_job_its_fate),
        cmocka_unit_test(a_script_that_ends_first_gives_the_job_its_fate),
        cmocka_unit_test(a_loss_or_a_lack_of_memory_counts_whoever_reports_first),
        cmocka_unit_test(a_job_that_cannot_start_on_its_second_node_is_not_tried_for_ever),
        cmocka_unit_test(a_job_waits_for_a_silent_second_node_and_restarts_if_that_rebooted),
        cmocka_unit_test(a_lost_launch_of_a_second_part_is_sent_again),
        cmocka_unit_test(a_job_whose_first_node_left_the_configuration_winds_down),
        cmocka_unit_test(signals_go_to_every_part_or_to_none),
        cmocka_unit_test(the_other_parts_stay_frozen_until_the_script_is_dumped),
        cmocka_unit_test(an_image_is_not_trusted_if_another_part_was_lost),
        cmocka_unit_test(an_image_that_goes_before_the_last_part_does_is_missed),
        cmocka_unit_test(a_script_that_fails_as_its_steps_are_evicted_was_preempted),
        cmocka_unit_test(a_node_at_fault_gets_no_job_for_ten_seconds),
        cmocka_unit_test(a_job_with_nothing_to_lose_restarts_if_its_second_node_is_at_fault),
        cmocka_unit_test(a_no_requeue_job_is_checkpointed_if_its_second_node_is_at_fault),
        cmocka_unit_test(a_script_that_had_not_begun_needs_no_checkpoint),
        cmocka_unit_test(a_script_that_may_have_missed_its_second_node_is_not_resumed),
        cmocka_unit_test(a_resumed_job_keeps_its_work_if_its_second_node_is_at_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
