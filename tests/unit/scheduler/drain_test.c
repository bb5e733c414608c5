#include "cluster.h"

#define CONDO NODES("1-2") GUESTS OWNED("1-2")

/* Its image is on n1, which is drained, and it is resuming on n2. */
static uint32_t evacuated_job(struct cluster *c)
{
    uint32_t job = submit(c, .no_requeue = true);
    control_nodes(c, EVACUATE, "n1");
    save_parts(c, job);
    assert_runs_on(c, job, "n2");
    return job;
}

static void a_drained_node_keeps_its_jobs_and_gets_no_more(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS OWNED("1"));
    uint32_t job = submit(c, .cpus = 8);
    control_nodes(c, DRAIN, "n1");
    uint32_t owner = submit_owner(c, .cpus = 1);
    restart_scheduler(c, NULL);
    node_connect(c, 0);
    assert_runs_on(c, job, "n1");
    assert_waits(c, owner, "ReqNodeNotAvail");
    control_nodes(c, RESUME, "n1");
    assert_runs_on(c, owner, "n1");
}

static void a_request_changes_all_its_nodes_or_none(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    node_disconnect(c, 0);
    assert_int_equal(control_nodes_as(c, ADA, NODE_CONTROL(DRAIN), "n1"), -EPERM);
    assert_int_equal(control_nodes_as(c, ROOT, NODE_CONTROL(DRAIN), "n[1-3]"), -ENOENT);
    assert_int_equal(control_nodes_as(c, ROOT, NODE_CONTROL(DOWN), "n[1-2]"), -EBUSY);
    assert_int_equal(c->counts[ACTION_RECORD_NODE], 0);
}

static void an_evacuation_leaves_the_jobs_that_cannot_move(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t shell = submit(c, .interactive = true), stubborn = submit(c, 0);
    attempt_of(c, stubborn)->refuses = true;
    attempt_start(c, attempt_of(c, evacuated_job(c)));
    save_parts(c, stubborn);
    assert_runs_on(c, shell, "n1");
    assert_runs_on(c, stubborn, "n1");
    assert_int_equal(c->machines[0].attempts->len, 2);
}

static uint32_t spread_job_under_evacuation(struct cluster *c)
{
    uint32_t job = submit(c, .nodes = 2, .cpus = 8);
    part_of(c, job, 1)->has_belongings = true;
    control_nodes(c, EVACUATE, "n1");
    return job;
}

static void a_job_that_could_resume_only_where_it_is_is_not_evacuated(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = spread_job_under_evacuation(c);
    save_parts(c, job);
    assert_told(c, job, 1, THAW);
    assert_int_equal(status_of(c, job)->refusals, 1);
}

static void an_evacuation_does_not_cost_a_displaced_guest_its_work(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = spread_job_under_evacuation(c);
    submit_owner(c, .cpus = 8);
    save_parts(c, job);
    save_parts(c, job);
    assert_waits(c, job, "Checkpointed");
}

static void the_jobs_and_images_of_a_node_that_is_marked_down_are_lost(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t again = submit(c, 0), parked = submit(c, .no_requeue = true);
    control(c, CONTROL(HOLD), parked, NULL);
    control(c, CONTROL(CHECKPOINT), parked, NULL);
    save_parts(c, parked);
    node_reboot(c, 0, true);
    control_nodes(c, DOWN, "n1");
    assert_runs_on(c, again, "n2");
    assert_state(c, parked, NODE_FAIL);
    node_connect(c, 0);
    assert_int_equal(c->machines[0].attempts->len, 0);
    assert_runs_on(c, submit(c, 0), "n2");
}

static void a_job_does_not_wait_for_an_image_on_a_node_that_was_marked_down(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = evacuated_job(c);
    node_reboot(c, 0, false);
    control_nodes(c, DOWN, "n1");
    restart_scheduler(c, NULL);
    node_connect(c, 1);
    end_as(c, job, OUTCOME(IMAGE_UNREACHABLE));
    assert_state(c, job, NODE_FAIL);
}

static void a_job_that_had_fetched_its_image_outlives_the_node_that_held_it(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = evacuated_job(c);
    node_reboot(c, 0, false);
    control_nodes(c, DOWN, "n1");
    attempt_start(c, attempt_of(c, job));
    finish(c, job);
    assert_state(c, job, COMPLETED);
    assert_null(status_of(c, job)->note);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drained_node_keeps_its_jobs_and_gets_no_more),
        cmocka_unit_test(a_request_changes_all_its_nodes_or_none),
        cmocka_unit_test(an_evacuation_leaves_the_jobs_that_cannot_move),
        cmocka_unit_test(a_job_that_could_resume_only_where_it_is_is_not_evacuated),
        cmocka_unit_test(an_evacuation_does_not_cost_a_displaced_guest_its_work),
        cmocka_unit_test(the_jobs_and_images_of_a_node_that_is_marked_down_are_lost),
        cmocka_unit_test(a_job_does_not_wait_for_an_image_on_a_node_that_was_marked_down),
        cmocka_unit_test(a_job_that_had_fetched_its_image_outlives_the_node_that_held_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
