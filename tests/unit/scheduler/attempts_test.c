/* What JobStatus.attempts says of a job's past. */
#include "cluster.h"

#define CONDO NODES("1-2") GUESTS OWNED("1")
#define assert_end(summary, name) assert_int_equal((summary)->end, ATTEMPT_SUMMARY__END__##name)

static void checkpoint(struct cluster *c, uint32_t job)
{
    start_parts(c, job);
    control(c, CONTROL(CHECKPOINT), job, NULL);
    save_parts(c, job);
}

static void a_job_that_ran_once_has_no_list(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, 0);
    end_as(c, job, OUTCOME(NEVER_RAN));
    finish(c, job);
    assert_int_equal(status_of(c, job)->n_attempts, 0);
}

static void each_attempt_has_its_times_and_its_image(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .nodes = 2);
    int64_t start = c->now;
    pass_seconds(c, 10);
    attempt_of(c, job)->run_ms = 9000;
    part_of(c, job, 1)->has_belongings = true;
    checkpoint(c, job);
    save_parts(c, job);
    pass_seconds(c, 2);
    start_parts(c, job);

    const JobStatus *status = status_of(c, job);
    assert_int_equal(status->n_attempts, 2);
    const AttemptSummary *first = status->attempts[0], *second = status->attempts[1];
    assert_string_equal(first->nodes, "n[1-2]");
    assert_int_equal(first->start_time, start);
    assert_int_equal(first->end_time, start + 10000);
    assert_int_equal(first->run_ms, 9000);
    assert_int_equal(first->dump_ms, 2); /* The second part's. */
    assert_int_equal(first->image_bytes, 2 * IMAGE_BYTES);
    assert_end(first, CHECKPOINTED);
    assert_int_equal(second->restore_ms, 2000);
    assert_false(second->has_end_time);
}

static void an_attempt_that_never_ran_is_left_out(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, 0);
    checkpoint(c, job);
    end_as(c, job, OUTCOME(NEVER_RAN));
    finish(c, job);
    assert_int_equal(status_of(c, job)->n_attempts, 2);
    assert_int_equal(status_of(c, job)->attempts[1]->number, 3);
    assert_end(status_of(c, job)->attempts[1], FINISHED);
}

static void an_attempt_that_took_the_ladder_says_why(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, .nodelist = "n1", .cpus = 8);
    attempt_of(c, job)->refuses = true;
    submit_owner(c, .cpus = 8);
    save_parts(c, job);
    end_as(c, job, OUTCOME(STOPPED));
    const AttemptSummary *first = status_of(c, job)->attempts[0];
    assert_end(first, RESTARTED);
    assert_string_equal(first->note, "it could not be checkpointed: it holds a lock");
}

static void only_the_latest_attempts_are_kept(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t job = submit(c, 0);
    for (int i = 0; i < 509; i++)
        end_as(c, job, OUTCOME(LOST));
    assert_int_equal(status_of(c, job)->n_attempts, 500);
    assert_int_equal(status_of(c, job)->attempts[0]->number, 11);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_that_ran_once_has_no_list),
        cmocka_unit_test(each_attempt_has_its_times_and_its_image),
        cmocka_unit_test(an_attempt_that_never_ran_is_left_out),
        cmocka_unit_test(an_attempt_that_took_the_ladder_says_why),
        cmocka_unit_test(only_the_latest_attempts_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
