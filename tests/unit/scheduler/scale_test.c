/* Single requests that are large. Each takes a fraction of a second, and would take minutes if its
 * work were quadratic. */
#include "cluster.h"

#include <time.h>

#include "common/message.h"

#define LARGE NODES("1-10000") GUESTS OWNED("1-10000")

enum {
    CPU_COUNT = 80000,
    PATIENCE_S = 20, /* Of CPU time, and enough for a build with sanitizers. */
};

static clock_t began;

static int start_clock(void **state)
{
    began = clock();
    return 0;
}

static int check_clock(void **state)
{
    assert_in_range((clock() - began) / CLOCKS_PER_SEC, 0, PATIENCE_S);
    return 0;
}

static void an_array_of_a_million_fills_ten_thousand_nodes(void **state)
{
    autocluster struct cluster *c = cluster_new(LARGE);
    uint32_t array = submit(c, .array = "0-999999");
    assert_string_equal(status_of(c, array)->array_tasks, "80000-999999");
}

static void an_irregular_array_is_spelled_out_once_for_each_event(void **state)
{
    autocluster struct cluster *c = cluster_new(LARGE);
    uint32_t array = submit(c, .array = "0-299999", .hold = true);
    control(c, CONTROL(CANCEL), array, "0-299999:3");
    control(c, CONTROL(RELEASE), array, NULL);
    assert_true(g_str_has_prefix(status_of(c, array)->array_tasks, "120001-120002,120004-"));
}

static void a_wide_owner_displaces_a_guest_from_every_cpu(void **state)
{
    autocluster struct cluster *c = cluster_new(LARGE);
    submit(c, .array = "1-80000");
    submit(c, .partitions = "foo", .tasks = CPU_COUNT - 3);
    assert_int_equal(c->victims->len, CPU_COUNT - 3);
}

static void an_array_of_an_owner_displaces_a_guest_for_each_task(void **state)
{
    autocluster struct cluster *c = cluster_new(LARGE);
    submit(c, .array = "1-20000", .cpus = 4);
    submit(c, .partitions = "foo", .array = "0-999999", .cpus = 4);
    assert_int_equal(count_in_state(c, JOB_STATE__DISPLACED), 20000);
}

static void a_guest_of_a_million_tasks_is_displaced_and_resumes(void **state)
{
    autocluster struct cluster *c =
        cluster_new("NodeName=n[1-10000] CPUs=100 RealMemory=1000\n" GUESTS OWNED("1-10000"));
    uint32_t guest = submit(c, .tasks = 1000000);
    uint32_t owner = submit(c, .partitions = "foo");
    end_as(c, guest, OUTCOME(CHECKPOINTED));
    finish(c, owner);
    assert_runs_on(c, guest, "n[1-10000]");
}

static void a_job_is_examined_dumped_and_restored_on_fifty_thousand_nodes(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-50000") GUESTS OWNED("1"));
    uint32_t guest = submit(c, .nodes = 50000, .cpus = 8);
    part_of(c, guest, 1)->has_belongings = true;
    uint32_t owner = submit_owner(c, .cpus = 1);
    submit(c, .nodes = 50000, .cpus = 8); /* It makes each dispatch look at every node. */
    save_parts(c, guest);
    save_parts(c, guest);
    finish(c, owner);
    assert_true(status_of(c, guest)->image->is_anchored);
    start_parts(c, guest);
    assert_null(status_of(c, guest)->image);
}

static void the_tasks_of_an_array_are_cancelled_by_a_selector_each(void **state)
{
    autocluster struct cluster *c = cluster_new(LARGE);
    uint32_t array = submit(c, .array = "0-39999", .cpus = 4);
    g_autoptr(GPtrArray) selectors = g_ptr_array_new_with_free_func(message_free);
    for (int task = 0; task < 40000; task++) {
        autofree char *text = xasprintf("%d", task);
        JobSelector selector = JOB_SELECTOR__INIT;
        selector.id = array;
        selector.array_tasks = text;
        g_ptr_array_add(selectors, message_copy(&selector));
    }
    ControlJobs request = CONTROL_JOBS__INIT;
    request.jobs = (JobSelector **)selectors->pdata;
    request.n_jobs = selectors->len;
    g_autoptr(GPtrArray) failures =
        core_control(c->core, c->now, (struct caller){ .uid = ADA }, &request);
    perform_actions(c);
    assert_int_equal(failures->len, 0);
    assert_int_equal(count_in_state(c, JOB_STATE__COMPLETING), 20000);
    assert_int_equal(count_in_state(c, JOB_STATE__CANCELLED), 20000);
}

static void a_chain_of_a_hundred_thousand_dies_with_its_first_job(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    uint32_t first = submit(c, .hold = true);
    for (uint32_t last = first; last < 100000;) {
        autofree char *after = xasprintf("afterok:%u", last);
        last = submit(c, .after = after, .dies = true);
    }
    control(c, CONTROL(CANCEL), first, NULL);
    assert_int_equal(count_in_state(c, JOB_STATE__CANCELLED), 100000);
}

/* One task in 1000 of the first array fails. One follows it from the start, and one from halfway.
 */
static void aftercorr_takes_the_same_time_for_each_task(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS);
    struct wish follower = { .array = "0-29999", .after = "aftercorr:1", .dies = true };
    submit(c, .array = "0-29999");
    submit_wish(c, follower);
    for (unsigned ended = 0; c->machines[0].attempts->len; ended++) {
        struct attempt *attempt = c->machines[0].attempts->pdata[0];
        const struct record *record = record_of(c, attempt->job);
        attempt->wait_status = record->submission == 1 && record->status->array_task % 1000 == 0;
        finish(c, attempt->job);
        if (ended == 15000)
            submit_wish(c, follower);
    }
    assert_int_equal(count_in_state(c, JOB_STATE__COMPLETED), 3 * (30000 - 30));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start_clock, check_clock)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_array_of_a_million_fills_ten_thousand_nodes),
        TEST(an_irregular_array_is_spelled_out_once_for_each_event),
        TEST(a_wide_owner_displaces_a_guest_from_every_cpu),
        TEST(an_array_of_an_owner_displaces_a_guest_for_each_task),
        TEST(a_guest_of_a_million_tasks_is_displaced_and_resumes),
        TEST(a_job_is_examined_dumped_and_restored_on_fifty_thousand_nodes),
        TEST(the_tasks_of_an_array_are_cancelled_by_a_selector_each),
        TEST(a_chain_of_a_hundred_thousand_dies_with_its_first_job),
        TEST(aftercorr_takes_the_same_time_for_each_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
