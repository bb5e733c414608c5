#include "cli/following.h"

#include "cli/evacuation.h"
#include "cli/job_checkpoint.h"
#include "fixtures.h"

static struct sample_job before, latest;
static struct followed_job job;
static struct error err;

/* It runs on n1. */
static int set_up(void **state)
{
    sample_job_init(&before, 7);
    sample_job_init(&latest, 7);
    sample_job_start(&before, 1000);
    sample_job_start(&latest, 1000);
    job = (struct followed_job){ .before = &before.info, .latest = &latest.info };
    return 0;
}

static void assert_evacuee(const char *part)
{
    autofree char *text = evacuee_describe(&job, &(struct hostlist){ (char *[]){ "n1" }, 1 });
    assert_contains(text, part);
}

static void only_the_attempt_that_was_asked_is_waited_for(void **state)
{
    assert_false(followed_job_is_leaving(&job));
    latest.status.departure = DEPARTURE__ASKED;
    assert_true(followed_job_is_leaving(&job));
    latest.status.attempt++;
    assert_false(followed_job_is_leaving(&job));
}

static void a_checkpoint_counts_even_if_the_job_has_ended_since(void **state)
{
    latest.status.state = JOB_STATE__COMPLETED;
    assert_refused(checkpoint_outcome(&job, &err), err, "ended as COMPLETED before");
    latest.status.checkpoints++;
    assert_int_equal(checkpoint_outcome(&job, &err), 0);
    assert_evacuee("has ended as COMPLETED.");
}

static void a_checkpoint_that_could_not_be_restored_is_a_failure(void **state)
{
    latest.status.checkpoints = latest.status.restarts = 1;
    latest.status.note = "its image is damaged";
    latest.share.node = "n2";
    assert_refused(checkpoint_outcome(&job, &err), err, "from the top: its image is damaged");
    assert_evacuee("starts again from the top: its image is damaged.");
    before.status.note = latest.status.note;
    assert_evacuee("starts again from the top.");
}

static void a_job_that_stays_has_a_cause_and_a_remedy(void **state)
{
    latest.status.refusals = before.status.refusals = 1;
    latest.status.note = "it holds a lock";
    assert_evacuee("Evacuate again.");
    latest.status.state = JOB_STATE__FROZEN;
    assert_evacuee("frozen in place");
    latest.status.refusals++;
    assert_evacuee("still runs on n1: it holds a lock. Let it end, or start it from the top");
    latest.request.requeue = false;
    assert_evacuee("or cancel it");
    job.silent_node = "n1";
    assert_evacuee("NodeName=n1 State=DOWN");
}

static void a_parked_job_says_what_it_needs_of_the_node(void **state)
{
    sample_job_park(&latest, 2000);
    assert_evacuee("only while the node is up");
    latest.image.node = "n2";
    assert_evacuee("with its image on n2.");
    latest.image.is_anchored = true;
    assert_evacuee("waits until the node is resumed");
    assert_evacuee("a reboot makes it start again");
}

#define TEST(function) cmocka_unit_test_setup(function, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_the_attempt_that_was_asked_is_waited_for),
        TEST(a_checkpoint_counts_even_if_the_job_has_ended_since),
        TEST(a_checkpoint_that_could_not_be_restored_is_a_failure),
        TEST(a_job_that_stays_has_a_cause_and_a_remedy),
        TEST(a_parked_job_says_what_it_needs_of_the_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
