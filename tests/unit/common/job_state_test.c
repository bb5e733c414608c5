#include "common/job_state.h"

#include <signal.h>
#include <sys/wait.h>

#include "checks.h"

static void a_displaced_job_is_running_in_the_accounts(void **state)
{
    assert_string_equal(job_state_name(JOB_STATE__DISPLACED), "RUNNING");
    assert_string_equal(job_state_name(JOB_STATE__OUT_OF_MEMORY), "OUT_OF_MEMORY");
    assert_false(job_state_is_final(JOB_STATE__COMPLETING));
    assert_true(job_state_is_final(JOB_STATE__COMPLETED));
}

static void only_a_waiting_job_with_an_image_is_parked(void **state)
{
    ImageRef image = IMAGE_REF__INIT;
    JobStatus status = JOB_STATUS__INIT;
    assert_false(job_is_parked(&status));
    status.image = &image;
    assert_true(job_is_parked(&status));
    status.state = JOB_STATE__RUNNING;
    assert_false(job_is_parked(&status));
}

static void the_clock_stops_when_a_job_is_displaced(void **state)
{
    JobStatus status = JOB_STATUS__INIT;
    status.run_ms = 5;
    status.attempt_start = 100;
    status.preempt_time = 130;
    assert_int_equal(job_elapsed_ms(&status, 200), 5);
    status.state = JOB_STATE__DISPLACED;
    assert_int_equal(job_elapsed_ms(&status, 200), 35);
    status.state = JOB_STATE__RUNNING;
    assert_int_equal(job_elapsed_ms(&status, 200), 105);
    assert_int_equal(job_elapsed_ms(&status, 50), 5); /* The wall clock was set back. */
}

static void only_a_completed_job_exits_with_zero(void **state)
{
    JobStatus status = JOB_STATUS__INIT;
    status.state = JOB_STATE__COMPLETED;
    assert_int_equal(job_exit_code(&status), 0);
    status.state = JOB_STATE__CANCELLED;
    assert_int_equal(job_exit_code(&status), 1);
    status.wait_status = W_EXITCODE(0, SIGKILL);
    assert_int_equal(job_exit_code(&status), 137);
    status.wait_status = W_EXITCODE(3, 0);
    assert_int_equal(job_exit_code(&status), 3);
}

static void the_nodes_of_the_shares_are_folded(void **state)
{
    Share first = SHARE__INIT, second = SHARE__INIT, *shares[] = { &first, &second };
    first.node = "n1";
    second.node = "n2";
    JobStatus status = JOB_STATUS__INIT;
    assert_new_string(job_node_list(&status), "");
    status.shares = shares;
    status.n_shares = 2;
    assert_new_string(job_node_list(&status), "n[1-2]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_displaced_job_is_running_in_the_accounts),
        cmocka_unit_test(only_a_waiting_job_with_an_image_is_parked),
        cmocka_unit_test(the_clock_stops_when_a_job_is_displaced),
        cmocka_unit_test(only_a_completed_job_exits_with_zero),
        cmocka_unit_test(the_nodes_of_the_shares_are_folded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
