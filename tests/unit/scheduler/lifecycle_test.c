#include "cluster.h"

#include <signal.h>
#include <sys/wait.h>

#define CONDO NODES("1") GUESTS OWNED("1")
#define CANCELLING                                                                                 \
    NODES("1") "PartitionName=guest Nodes=ALL Default=YES PreemptMode=CANCEL\n" OWNED("1")

enum situation {
    RUNS,
    RESUMES,
    IS_DISPLACED,
    IS_DISPLACED_FOR_GOOD,
    IS_CANCELLED,
    IS_CANCELLED_WHILE_DISPLACED,
    IS_REQUEUED,
};

/* A job with an attempt, and a hold that keeps it from a next one. */
static uint32_t job_that(struct cluster *c, enum situation situation, bool no_requeue)
{
    uint32_t job = submit(c, .cpus = 8, .no_requeue = no_requeue);
    if (situation != RUNS && situation != IS_CANCELLED && situation != IS_REQUEUED) {
        uint32_t owner = submit(c, .partitions = "foo");
        if (situation == RESUMES)
            end_as(c, job, OUTCOME(CHECKPOINTED));
        finish(c, owner);
    }
    if (situation == IS_CANCELLED || situation == IS_CANCELLED_WHILE_DISPLACED)
        control(c, CONTROL(CANCEL), job, NULL);
    if (situation == IS_REQUEUED)
        control(c, CONTROL(REQUEUE), job, NULL);
    control(c, CONTROL(HOLD), job, NULL);
    return job;
}

/* The first letter of a final state; or i, r or w if it waits with an image, to restart, or to
 * start. */
static char fate_of(const JobStatus *status)
{
    if (status->state == JOB_STATE__CANCELLED)
        return 'X';
    if (job_state_is_final(status->state))
        return job_state_name(status->state)[0];
    assert_int_equal(status->state, JOB_STATE__PENDING);
    assert_int_equal(status->stop_cause, STOP_CAUSE__NONE_GIVEN);
    assert_int_equal(status->n_shares, status->image != NULL);
    return (char)(status->image ? 'i' : status->restarts ? 'r' : 'w');
}

static void check_fates(enum situation situation, bool no_requeue, const char *expected)
{
    char fates[OUTCOME(LOST) + 2] = "";
    for (AttemptEnd__Outcome outcome = OUTCOME(EXITED); outcome <= OUTCOME(LOST); outcome++) {
        autocluster struct cluster *c =
            cluster_new(situation == IS_DISPLACED_FOR_GOOD ? CANCELLING : CONDO);
        uint32_t job = job_that(c, situation, no_requeue);
        end_as(c, job, outcome);
        fates[outcome] = fate_of(status_of(c, job));

        NodeInfo node = NODE_INFO__INIT;
        core_describe_node(c->core, 0, &node);
        assert_int_equal(node.allocated_cpus, 0);
        assert_int_equal(c->machines[0].attempts->len, fates[outcome] == 'i');
    }
    assert_string_equal(fates, expected);
}

/* A letter for each outcome: EXITED, STOPPED, TIMED_OUT, OUT_OF_MEMORY, CHECKPOINTED, NEVER_RAN,
 * IMAGE_UNREACHABLE, LAUNCH_FAILED, RESTORE_FAILED, LOST. X is CANCELLED. An image that nobody
 * ordered is of no use. */
static void every_outcome_in_every_state_has_its_fate(void **state)
{
    check_fates(RUNS, false, "CrTOrwwFrr");
    check_fates(RESUMES, false, "CrTOriiFrr");
    check_fates(IS_DISPLACED, false, "CrTOiwwFrr");
    check_fates(IS_DISPLACED_FOR_GOOD, false, "CPTOPwwFPP");
    check_fates(IS_CANCELLED, false, "XXXXXXXXXX");
    check_fates(IS_CANCELLED_WHILE_DISPLACED, false, "XXXXXXXXXX");
    check_fates(IS_REQUEUED, false, "rrrrrrrrrr");
}

static void no_requeue_forbids_only_starting_from_the_top_again(void **state)
{
    check_fates(RUNS, true, "CPTOPwwFPN");
    check_fates(RESUMES, true, "CPTOPiiFPN");
    check_fates(IS_DISPLACED, true, "CPTOiwwFPN");
}

static void a_script_that_fails_fails_its_job(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, 0);
    attempt_of(c, job)->wait_status = W_EXITCODE(3, 0);
    pass_seconds(c, 5);
    finish(c, job);
    assert_state(c, job, FAILED);
    assert_int_equal(job_exit_code(status_of(c, job)), 3);
    assert_int_equal(status_of(c, job)->end_time, c->now);
}

static void a_cancelled_job_holds_its_cpus_until_its_processes_are_gone(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .cpus = 8), next = submit(c, 0);
    control(c, CONTROL(CANCEL), job, NULL);
    control(c, CONTROL(REQUEUE), job, NULL);
    assert_int_equal(attempt_of(c, job)->order, ORDER__KIND__STOP);
    assert_state(c, next, PENDING);
    end_as(c, job, OUTCOME(STOPPED));
    assert_state(c, job, CANCELLED);
    assert_int_equal(status_of(c, job)->cancelled_by, ADA);
    assert_state(c, next, RUNNING);
}

static void cancelling_or_requeueing_a_parked_job_frees_its_image(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t cancelled = submit(c, 0), requeued = submit(c, 0);
    submit(c, .partitions = "foo", .cpus = 8);
    end_as(c, cancelled, OUTCOME(CHECKPOINTED));
    end_as(c, requeued, OUTCOME(CHECKPOINTED));
    control(c, CONTROL(CANCEL), cancelled, NULL);
    control(c, CONTROL(REQUEUE), requeued, NULL);
    assert_int_equal(fate_of(status_of(c, cancelled)), 'X');
    assert_int_equal(fate_of(status_of(c, requeued)), 'r');
    assert_false(node_has(c, 0, cancelled, 1));
    assert_false(node_has(c, 0, requeued, 1));
}

static void a_signal_reaches_only_a_job_that_runs(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t runs = submit(c, .cpus = 8), waits = submit(c, 0);
    control(c, CONTROL(SIGNAL), runs, NULL);
    assert_int_equal(attempt_of(c, runs)->signal, SIGUSR1);
    assert_int_equal(control_as(c, ADA, CONTROL(SIGNAL), waits, NULL),
                     CONTROL_FAILURE__CAUSE__WRONG_STATE);
    node_disconnect(c, 0);
    assert_int_equal(control_as(c, ADA, CONTROL(SIGNAL), runs, NULL),
                     CONTROL_FAILURE__CAUSE__WRONG_STATE);
}

static void a_command_that_fails_says_why(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .no_requeue = true);
    for (ControlJobs__Action action = CONTROL(CANCEL); action <= CONTROL(REQUEUE); action++)
        assert_int_equal(control_as(c, BOB, action, job, NULL),
                         CONTROL_FAILURE__CAUSE__NOT_PERMITTED);
    assert_int_equal(control_as(c, ADA, CONTROL(REQUEUE), job, NULL),
                     CONTROL_FAILURE__CAUSE__WRONG_STATE);
    assert_int_equal(control_as(c, ADA, CONTROL(CANCEL), job, "0"),
                     CONTROL_FAILURE__CAUSE__UNKNOWN_JOB);
    assert_int_equal(control_as(c, ADA, CONTROL(CANCEL), job + 1, NULL),
                     CONTROL_FAILURE__CAUSE__UNKNOWN_JOB);
    assert_state(c, job, RUNNING);
    finish(c, job);
    assert_int_equal(control_as(c, ADA, CONTROL(CANCEL), job, NULL),
                     CONTROL_FAILURE__CAUSE__ALREADY_ENDED);
}

static void a_job_is_let_go_when_it_has_been_over_for_min_job_age(void **state)
{
    autocluster struct cluster *c = cluster_new("MinJobAge=10\n" CONDO);
    uint32_t array = submit(c, .array = "0-1");
    uint32_t other = task_id(c, array, 0);
    finish(c, array);
    pass_seconds(c, 9);
    assert_int_equal(core_next_job(c->core, 0), array);
    pass_seconds(c, 1);
    assert_int_equal(core_next_job(c->core, 0), other);
    assert_int_equal(control_as(c, ADA, CONTROL(CANCEL), array, "1"),
                     CONTROL_FAILURE__CAUSE__UNKNOWN_JOB);
    control(c, CONTROL(CANCEL), array, "0");
    end_as(c, other, OUTCOME(STOPPED));
    pass_seconds(c, 10);
    assert_int_equal(core_next_job(c->core, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_outcome_in_every_state_has_its_fate),
        cmocka_unit_test(no_requeue_forbids_only_starting_from_the_top_again),
        cmocka_unit_test(a_script_that_fails_fails_its_job),
        cmocka_unit_test(a_cancelled_job_holds_its_cpus_until_its_processes_are_gone),
        cmocka_unit_test(cancelling_or_requeueing_a_parked_job_frees_its_image),
        cmocka_unit_test(a_signal_reaches_only_a_job_that_runs),
        cmocka_unit_test(a_command_that_fails_says_why),
        cmocka_unit_test(a_job_is_let_go_when_it_has_been_over_for_min_job_age),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
