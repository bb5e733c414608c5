#include "cluster.h"

#include "common/message.h"

#define ONE_NODE NODES("1") GUESTS

enum {
    UNKNOWN = -1
};

/* In seconds. It must be the same whether the job is asked for alone or with all others. */
static int64_t forecast_of(struct cluster *c, uint32_t job)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) alone = core_forecast(c->core, c->now, g_array_append_val(ids, job));
    g_autoptr(GHashTable) all = core_forecast(c->core, c->now, NULL);
    const struct forecast *its = g_hash_table_lookup(alone, GUINT_TO_POINTER(job));
    const struct forecast *again = g_hash_table_lookup(all, GUINT_TO_POINTER(job));
    assert_int_equal(its ? its->start : 0, again ? again->start : 0);
    return its ? (its->start - DAWN) / 1000 : UNKNOWN;
}

static void forecasts_come_true_if_jobs_run_to_their_limits(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS);
    submit(c, .cpus = 8, .seconds = 100);
    submit(c, .cpus = 8, .seconds = 200);
    uint32_t jobs[] = { submit(c, .cpus = 8, .seconds = 150), submit(c, .tasks = 16, .seconds = 60),
                        submit(c, .cpus = 4, .seconds = 100),
                        submit(c, .cpus = 4, .seconds = 100) };
    const int64_t starts[] = { 100, 250, 310, 310 };
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++)
        assert_int_equal(forecast_of(c, jobs[i]), starts[i]);
    run_for(c, 400);
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++)
        assert_began_at(c, jobs[i], starts[i]);
}

static void each_task_of_an_array_is_ahead_of_a_later_job(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    uint32_t array = submit(c, .array = "1-10", .cpus = 4, .seconds = 100);
    assert_int_equal(forecast_of(c, array), 100);
    assert_int_equal(forecast_of(c, submit(c, .cpus = 4, .seconds = 100)), 500);
}

static void nothing_is_promised_behind_a_job_without_a_limit_or_a_vast_queue(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    uint32_t endless = submit(c, .cpus = 8);
    uint32_t job = submit(c, .cpus = 8, .seconds = 10);
    assert_int_equal(forecast_of(c, job), UNKNOWN);
    assert_false(info_of(c, job).has_expected_start);
    finish(c, endless);
    submit(c, .array = "0-999999", .cpus = 8, .seconds = 10);
    assert_int_equal(forecast_of(c, submit(c, .cpus = 8, .seconds = 10)), UNKNOWN);
    automessage JobInfo *trial = try_out(c, .cpus = 8);
    assert_false(trial->has_expected_start);
}

static void a_forecast_waits_for_the_quota_and_for_owners(void **state)
{
    autocluster struct cluster *c =
        cluster_new("QOSName=q GrpJobs=1\n" NODES("1-2") GUESTS OWNED("1"));
    submit_owner(c, .cpus = 8, .seconds = 300);
    submit(c, .qos = "q", .seconds = 100);
    uint32_t limited = submit(c, .qos = "q", .seconds = 100);
    uint32_t wide = submit(c, .tasks = 16);
    assert_int_equal(forecast_of(c, limited), 100);
    assert_int_equal(forecast_of(c, wide), 300);
    automessage Obstacle *limit = core_find_obstacle(c->core, limited);
    assert_string_equal(limit->limit->resource, "jobs");
    assert_int_equal(limit->limit->used, 1);
    automessage Obstacle *owners = core_find_obstacle(c->core, wide);
    assert_true(owners->waits_for_owners);
}

static void an_obstacle_names_the_holders_and_the_gap(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    uint32_t sooner = submit(c, .cpus = 3, .seconds = 50),
             later = submit(c, .cpus = 3, .seconds = 100);
    uint32_t wide = submit(c, .cpus = 8, .seconds = 10), small = submit(c, .seconds = 500);
    assert_null(core_find_obstacle(c->core, sooner));
    assert_waits(c, wide, "Resources");
    automessage Obstacle *first = core_find_obstacle(c->core, wide);
    assert_int_equal(first->jobs_ahead, 0);
    assert_int_equal(first->n_holders, 2);
    assert_int_equal(first->holders[0], later);
    assert_waits(c, small, "Priority");
    automessage Obstacle *second = core_find_obstacle(c->core, small);
    assert_int_equal(second->jobs_ahead, 1);
    assert_int_equal(second->yields_to, wide);
    assert_int_equal(second->gap_s, 100);
    assert_state(c, submit(c, .seconds = second->gap_s), RUNNING);
}

static void an_obstacle_names_the_nodes_that_are_away(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-3") GUESTS);
    node_disconnect(c, 1);
    control_nodes(c, DRAIN, "n3");
    uint32_t job = submit(c, .nodes = 2);
    assert_waits(c, job, "ReqNodeNotAvail");
    assert_int_equal(forecast_of(c, job), UNKNOWN);
    automessage Obstacle *obstacle = core_find_obstacle(c->core, job);
    assert_string_equal(obstacle->absent_nodes, "n[2-3]");
}

#define assert_would_start(c, seconds, ...)                                                        \
    do {                                                                                           \
        automessage JobInfo *trial = try_out(c, __VA_ARGS__);                                      \
        assert_int_equal(trial->expected_start, DAWN + (seconds)*INT64_C(1000));                   \
    } while (0)

static void a_trial_says_when_a_job_would_start_and_queues_nothing(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE OWNED("1"));
    submit(c, .cpus = 6, .seconds = 100);
    uint32_t last = submit(c, .cpus = 8, .seconds = 50);
    assert_would_start(c, 0, .seconds = 100);
    assert_would_start(c, 150, .seconds = 101);
    assert_would_start(c, 900, .seconds = 10, .begin = 900);
    assert_would_start(c, 0, .partitions = "foo", .cpus = 8);
    assert_would_start(c, 0, .partitions = "guest,foo", .cpus = 8);
    assert_null(try_out(c, .cpus = 9));
    assert_int_equal(submit(c, .hold = true), last + 1);
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 1);
}

static void a_trial_that_begins_later_does_not_count_on_a_gap_that_is_open_now(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    submit(c, .cpus = 6, .seconds = 100);
    submit(c, .cpus = 8, .seconds = 500);
    assert_would_start(c, 40, .seconds = 60, .begin = 40);
    assert_would_start(c, 600, .seconds = 60, .begin = 200);
}

static void a_trial_promises_nothing_to_a_job_that_others_must_release(void **state)
{
    autocluster struct cluster *c = cluster_new(ONE_NODE);
    submit(c, 0);
    automessage JobInfo *held = try_out(c, .hold = true);
    automessage JobInfo *dependent = try_out(c, .after = "afterok:1");
    assert_false(held->has_expected_start || dependent->has_expected_start);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forecasts_come_true_if_jobs_run_to_their_limits),
        cmocka_unit_test(each_task_of_an_array_is_ahead_of_a_later_job),
        cmocka_unit_test(nothing_is_promised_behind_a_job_without_a_limit_or_a_vast_queue),
        cmocka_unit_test(a_forecast_waits_for_the_quota_and_for_owners),
        cmocka_unit_test(an_obstacle_names_the_holders_and_the_gap),
        cmocka_unit_test(an_obstacle_names_the_nodes_that_are_away),
        cmocka_unit_test(a_trial_says_when_a_job_would_start_and_queues_nothing),
        cmocka_unit_test(a_trial_that_begins_later_does_not_count_on_a_gap_that_is_open_now),
        cmocka_unit_test(a_trial_promises_nothing_to_a_job_that_others_must_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
