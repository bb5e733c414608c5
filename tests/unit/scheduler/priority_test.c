#include "cluster.h"

#define SITE NODES("1") GUESTS
#define TREE "AccountName=science Fairshare=3 Users=ada,eve\nAccountName=arts Users=ida\n"

enum {
    DAY = 24 * 60 * 60
};

static FairShare share_of(const struct cluster *c, const char *user)
{
    g_autoptr(GPtrArray) rows = core_list_shares(c->core, c->now);
    for (unsigned i = 0; i < rows->len; i++)
        if (g_strcmp0(((FairShare *)rows->pdata[i])->user, user) == 0)
            return *(FairShare *)rows->pdata[i];
    fail_msg("%s has no share", user);
    return (FairShare)FAIR_SHARE__INIT;
}

#define assert_usage(c, user, expected)                                                            \
    assert_float_equal(share_of(c, user).cpu_seconds, expected, 0.5)

static void age_counts_in_full_after_seven_days(void **state)
{
    autocluster struct cluster *c = cluster_new("PriorityWeightAge=7000\n" SITE);
    submit(c, .cpus = 8);
    uint32_t job = submit(c, .cpus = 8);
    assert_int_equal(info_of(c, job).priority, 1);
    pass_seconds(c, DAY);
    assert_in_range(info_of(c, job).priority, 1000, 1001);
    pass_seconds(c, 6L * DAY);
    assert_int_equal(info_of(c, job).priority, 7001);
    pass_seconds(c, DAY);
    assert_int_equal(info_of(c, job).priority, 7001);
}

static void a_job_does_not_age_before_it_may_start(void **state)
{
    autocluster struct cluster *c = cluster_new("PriorityWeightAge=7000\n" SITE);
    submit(c, .cpus = 8);
    uint32_t job = submit(c, .begin = DAY);
    pass_seconds(c, 2L * DAY);
    assert_in_range(info_of(c, job).priority, 1000, 1001);
}

/* Science has 3/4 of the shares and 2/3 of the usage, and arts 1/4 and 1/3. So both scientists come
 * before Ida, although she has used less than Ada. */
static void fair_tree_ranks_accounts_before_their_users(void **state)
{
    autocluster struct cluster *c =
        cluster_new("PriorityWeightFairshare=3000 PriorityDecayHalfLife=0\n" TREE SITE);
    submit(c, .cpus = 3, .seconds = 200);
    submit(c, .cpus = 1, .seconds = 200, .user = "eve");
    submit(c, .cpus = 2, .seconds = 200, .user = "ida");
    uint32_t ida = submit(c, .cpus = 8, .seconds = 10, .user = "ida");
    uint32_t ada = submit(c, .cpus = 8, .seconds = 10);
    uint32_t eve = submit(c, .cpus = 8, .seconds = 10, .user = "eve");
    pass_seconds(c, 200);
    assert_usage(c, "ada", 600);
    assert_float_equal(share_of(c, "ada").usage_of_level, 0.75, 1e-6);
    assert_float_equal(share_of(c, "eve").factor, 1, 1e-6);
    assert_float_equal(share_of(c, "ada").factor, 2.0 / 3, 1e-6);
    assert_float_equal(share_of(c, "ida").factor, 1.0 / 3, 1e-6);
    assert_in_range(info_of(c, ada).priority, 2000, 2001);
    run_for(c, 30);
    assert_began_at(c, eve, 200);
    assert_began_at(c, ada, 210);
    assert_began_at(c, ida, 220);
}

static void users_who_have_used_the_same_are_tied(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    submit(c, .cpus = 2);
    submit(c, .cpus = 2, .user = "eve");
    submit(c, .cpus = 4, .user = "ida");
    pass_seconds(c, 100);
    assert_float_equal(share_of(c, "ada").factor, 1, 1e-6);
    assert_float_equal(share_of(c, "eve").factor, 1, 1e-6);
    assert_float_equal(share_of(c, "ida").factor, 1.0 / 3, 1e-6);
}

static void usage_halves_with_each_half_life(void **state)
{
    autocluster struct cluster *c = cluster_new("PriorityDecayHalfLife=1-0\n" SITE);
    submit(c, .cpus = 8, .seconds = 100);
    run_for(c, 100);
    assert_usage(c, "ada", 799.7);
    pass_seconds(c, DAY);
    assert_usage(c, "ada", 399.8);
    pass_seconds(c, DAY);
    assert_usage(c, "ada", 199.9);
}

static void usage_counts_once_across_restarts(void **state)
{
    autocluster struct cluster *c = cluster_new("PriorityDecayHalfLife=0 MinJobAge=10\n" SITE);
    submit(c, .cpus = 4, .seconds = 50);
    submit(c, .cpus = 2);
    run_for(c, 100);
    for (int i = 0; i < 3; i++) {
        restart_scheduler(c, NULL);
        assert_usage(c, "ada", 400 + i * 200);
        pass_seconds(c, 100);
    }
}

static void a_qos_adds_priority_and_scales_usage(void **state)
{
    autocluster struct cluster *c = cluster_new("PriorityWeightQOS=1000\nQOSName=high Priority=40 "
                                                "UsageFactor=2.5\nQOSName=mid Priority=10\n" SITE);
    submit(c, .cpus = 8, .seconds = 10, .qos = "high");
    uint32_t plain = submit(c, .cpus = 8, .seconds = 10);
    uint32_t mid = submit(c, .cpus = 8, .seconds = 10, .qos = "mid");
    assert_int_equal(info_of(c, mid).priority, 251);
    run_for(c, 10);
    assert_usage(c, "ada", 200);
    assert_state(c, mid, RUNNING);
    assert_state(c, plain, PENDING);
}

static void size_favours_large_jobs_or_else_small_ones(void **state)
{
    autocluster struct cluster *c = cluster_new("PriorityWeightJobSize=800\n" SITE);
    submit(c, .cpus = 8);
    uint32_t small = submit(c, .cpus = 2), large = submit(c, .tasks = 6);
    assert_int_equal(info_of(c, small).priority, 201);
    assert_int_equal(info_of(c, large).priority, 601);
    restart_scheduler(c, "PriorityWeightJobSize=800 PriorityFavorSmall=YES\n" SITE);
    assert_int_equal(info_of(c, small).priority, 601);
    assert_int_equal(info_of(c, large).priority, 201);
}

static void nice_orders_jobs_even_below_the_least_priority_shown(void **state)
{
    autocluster struct cluster *c = cluster_new("PriorityType=priority/basic\n" SITE);
    submit(c, .cpus = 8, .seconds = 10);
    uint32_t nicest = submit(c, .cpus = 8, .seconds = 10, .nice = INT32_MAX);
    uint32_t nice = submit(c, .cpus = 8, .seconds = 10, .nice = 100);
    uint32_t plain = submit(c, .cpus = 8, .seconds = 10);
    assert_int_equal(info_of(c, nicest).priority, 1);
    assert_null(try_out(c, .nice = -1));
    run_for(c, 30);
    assert_began_at(c, plain, 10);
    assert_began_at(c, nice, 20);
    assert_began_at(c, nicest, 30);
}

static void a_reckoning_reaches_the_dormant_end_of_a_long_queue(void **state)
{
    autocluster struct cluster *c = cluster_new(SITE);
    uint32_t first = submit(c, .cpus = 8);
    for (int i = 0; i < 1000; i++)
        submit(c, .cpus = 8);
    uint32_t newcomer = submit(c, .cpus = 8, .user = "eve");
    for (int i = 0; i < 1000; i++)
        submit(c, .cpus = 8);
    pass_seconds(c, 300);
    finish(c, first);
    assert_state(c, newcomer, RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(age_counts_in_full_after_seven_days),
        cmocka_unit_test(a_job_does_not_age_before_it_may_start),
        cmocka_unit_test(fair_tree_ranks_accounts_before_their_users),
        cmocka_unit_test(users_who_have_used_the_same_are_tied),
        cmocka_unit_test(usage_halves_with_each_half_life),
        cmocka_unit_test(usage_counts_once_across_restarts),
        cmocka_unit_test(a_qos_adds_priority_and_scales_usage),
        cmocka_unit_test(size_favours_large_jobs_or_else_small_ones),
        cmocka_unit_test(nice_orders_jobs_even_below_the_least_priority_shown),
        cmocka_unit_test(a_reckoning_reaches_the_dormant_end_of_a_long_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
