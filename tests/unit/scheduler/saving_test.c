/* Checkpoints of jobs on several nodes: the examination, dumps of all parts, and the barrier. */
#include "cluster.h"

#define CONDO NODES("1-3") GUESTS OWNED("1")

/* It runs on all CPUs of n[1-2], and its second part has tasks. n3 is down. */
static uint32_t spread_job(struct cluster *c)
{
    node_disconnect(c, 2);
    uint32_t job = submit(c, .nodes = 2, .cpus = 8, .memory = 1000, .no_requeue = true);
    start_parts(c, job);
    part_of(c, job, 1)->has_belongings = true;
    return job;
}

static uint32_t job_being_dumped(struct cluster *c, uint32_t *owner)
{
    uint32_t job = spread_job(c);
    *owner = submit_owner(c, .memory = 1000);
    save_parts(c, job);
    return job;
}

static uint32_t parked_job(struct cluster *c, uint32_t *owner)
{
    uint32_t job = job_being_dumped(c, owner);
    save_parts(c, job);
    return job;
}

static uint32_t resuming_job(struct cluster *c)
{
    uint32_t owner = 0, job = parked_job(c, &owner);
    finish(c, owner);
    return job;
}

static void assert_no_image(const struct cluster *c, uint32_t job)
{
    assert_null(status_of(c, job)->image);
    assert_false(node_has(c, 0, job, 1) || node_has(c, 1, job, 1));
}

static void no_part_is_dumped_until_all_have_been_examined(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = spread_job(c);
    submit_owner(c, .memory = 1000);
    attempt_save(c, attempt_of(c, job));
    assert_told(c, job, 0, EXAMINE);
    attempt_save(c, part_of(c, job, 1));
    assert_told(c, job, 0, CHECKPOINT);
    assert_told(c, job, 1, CHECKPOINT);
    assert_true(part_of(c, job, 1)->detail.anchors);
}

static void a_job_with_nothing_on_its_other_nodes_resumes_anywhere(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = spread_job(c);
    part_of(c, job, 1)->has_belongings = false;
    node_connect(c, 2);
    submit_owner(c, .memory = 1000);
    end_as(c, job, OUTCOME(CHECKPOINTED));
    assert_runs_on(c, job, "n[2-3]");
    assert_false(status_of(c, job)->image->is_anchored);
}

static void a_job_that_is_dumped_on_all_its_nodes_waits_for_the_same_ones(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, job = parked_job(c, &owner);
    node_connect(c, 2);
    assert_waits(c, job, "Checkpointed");
    assert_int_equal(status_of(c, job)->image->bytes, 2 * IMAGE_BYTES);
    node_disconnect(c, 1);
    finish(c, owner);
    assert_waits(c, job, "CheckpointNodeDown");
    node_connect(c, 1);
    assert_runs_on(c, job, "n[1-2]");
    assert_int_equal(part_of(c, job, 1)->image, 1);
}

static void connections_between_parts_must_balance(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = spread_job(c);
    attempt_of(c, job)->balance = 7;
    submit_owner(c, .memory = 1000);
    save_parts(c, job);
    assert_told(c, job, 0, EXAMINE);
    part_of(c, job, 1)->balance = -(uint64_t)7;
    save_parts(c, job);
    assert_told(c, job, 1, CHECKPOINT);
}

static void a_connection_that_never_balances_leads_outside(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = spread_job(c);
    attempt_of(c, job)->balance = 7;
    submit_owner(c, .memory = 1000);
    for (int round = 0; round < 100 && attempt_of(c, job)->phase == EXAMINING; round++)
        save_parts(c, job);
    assert_state(c, job, FROZEN);
    assert_non_null(strstr(status_of(c, job)->note, "connection"));
}

static void a_finding_of_an_earlier_round_counts_for_nothing(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = spread_job(c);
    control(c, CONTROL(CHECKPOINT), job, NULL);
    c->machines[1].lags = true;
    attempt_save(c, part_of(c, job, 1));
    attempt_of(c, job)->refuses = true;
    attempt_save(c, attempt_of(c, job));
    attempt_of(c, job)->refuses = false;
    control(c, CONTROL(CHECKPOINT), job, NULL);
    c->machines[1].lags = false;
    attempt_save(c, attempt_of(c, job));
    assert_told(c, job, 0, EXAMINE);
}

static void a_checkpoint_outlives_a_restart_in_each_round(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = spread_job(c);
    submit_owner(c, .memory = 1000);
    for (int round = 0; round < 2; round++) {
        attempt_save(c, part_of(c, job, 1));
        restart_scheduler(c, NULL);
        attempt_save(c, attempt_of(c, job));
        node_connect(c, 0);
        assert_state(c, job, DISPLACED);
        node_connect(c, 1);
    }
    assert_waits(c, job, "Checkpointed");
}

static void a_refusal_after_another_part_is_dumped_evicts_the_job(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, job = job_being_dumped(c, &owner);
    attempt_save(c, attempt_of(c, job));
    part_of(c, job, 1)->refuses = true;
    attempt_save(c, part_of(c, job, 1));
    assert_told(c, job, 1, EVICT);
    attempt_end(c, part_of(c, job, 1), OUTCOME(STOPPED));
    assert_state(c, job, PREEMPTED);
    assert_no_image(c, job);
}

static void a_part_that_dies_in_its_dump_spoils_the_others(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, job = job_being_dumped(c, &owner);
    attempt_save(c, attempt_of(c, job));
    attempt_end(c, part_of(c, job, 1), OUTCOME(STOPPED));
    assert_state(c, job, PREEMPTED);
    assert_string_equal(status_of(c, job)->note,
                        "it could not be checkpointed: its part on node n2 ended first");
    assert_no_image(c, job);
}

static void a_cancel_during_the_dumps_leaves_no_image(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, job = job_being_dumped(c, &owner);
    attempt_save(c, part_of(c, job, 1));
    control(c, CONTROL(CANCEL), job, NULL);
    end_as(c, job, OUTCOME(CHECKPOINTED));
    assert_state(c, job, CANCELLED);
    assert_no_image(c, job);
}

static void an_image_is_of_no_use_once_any_part_of_it_is_gone(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, job = parked_job(c, &owner);
    node_reboot(c, 1, false);
    node_connect(c, 1);
    assert_state(c, job, NODE_FAIL);
    assert_no_image(c, job);
}

static void no_part_resumes_until_all_are_restored(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = resuming_job(c);
    attempt_start(c, attempt_of(c, job));
    restart_scheduler(c, NULL);
    node_connect(c, 0);
    node_connect(c, 1);
    assert_int_equal(attempt_of(c, job)->phase, RESTORED);
    assert_true(node_has(c, 0, job, 1));
    attempt_start(c, part_of(c, job, 1));
    assert_int_equal(attempt_of(c, job)->phase, RUNNING);
    assert_int_equal(part_of(c, job, 1)->phase, RUNNING);
    assert_no_image(c, job);
}

static void an_owner_who_comes_before_the_barrier_leaves_the_image_good(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = resuming_job(c);
    attempt_start(c, attempt_of(c, job));
    finish(c, submit_owner(c, .memory = 1000));
    assert_int_equal(attempt_of(c, job)->number, 3);
    assert_int_equal(attempt_of(c, job)->image, 1);
}

static void a_failed_restore_of_any_part_ends_them_all(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = resuming_job(c);
    attempt_start(c, attempt_of(c, job));
    attempt_end(c, part_of(c, job, 1), OUTCOME(RESTORE_FAILED));
    assert_state(c, job, PREEMPTED);
    assert_no_image(c, job);
}

static void a_script_that_missed_the_word_to_resume_never_begins_again(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = resuming_job(c);
    attempt_start(c, attempt_of(c, job));
    c->machines[0].cut_off = true;
    attempt_start(c, part_of(c, job, 1));
    attempt_end(c, part_of(c, job, 1), OUTCOME(LOST));
    node_connect(c, 0);
    end_as(c, job, OUTCOME(STOPPED));
    assert_state(c, job, NODE_FAIL);
}

static void a_part_that_had_not_started_does_not_spoil_a_checkpoint(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .nodes = 2);
    attempt_start(c, attempt_of(c, job));
    control(c, CONTROL(CHECKPOINT), job, NULL);
    attempt_end(c, part_of(c, job, 1), OUTCOME(NEVER_RAN));
    end_as(c, job, OUTCOME(CHECKPOINTED));
    assert_int_equal(attempt_of(c, job)->image, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_part_is_dumped_until_all_have_been_examined),
        cmocka_unit_test(a_job_with_nothing_on_its_other_nodes_resumes_anywhere),
        cmocka_unit_test(a_job_that_is_dumped_on_all_its_nodes_waits_for_the_same_ones),
        cmocka_unit_test(connections_between_parts_must_balance),
        cmocka_unit_test(a_connection_that_never_balances_leads_outside),
        cmocka_unit_test(a_finding_of_an_earlier_round_counts_for_nothing),
        cmocka_unit_test(a_checkpoint_outlives_a_restart_in_each_round),
        cmocka_unit_test(a_refusal_after_another_part_is_dumped_evicts_the_job),
        cmocka_unit_test(a_part_that_dies_in_its_dump_spoils_the_others),
        cmocka_unit_test(a_cancel_during_the_dumps_leaves_no_image),
        cmocka_unit_test(an_image_is_of_no_use_once_any_part_of_it_is_gone),
        cmocka_unit_test(no_part_resumes_until_all_are_restored),
        cmocka_unit_test(an_owner_who_comes_before_the_barrier_leaves_the_image_good),
        cmocka_unit_test(a_failed_restore_of_any_part_ends_them_all),
        cmocka_unit_test(a_script_that_missed_the_word_to_resume_never_begins_again),
        cmocka_unit_test(a_part_that_had_not_started_does_not_spoil_a_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
