#include "sites.h"

static struct site *site_with(const char *settings)
{
    autofree char *text = xasprintf(NODES PARTITION "%s", settings);
    return site_from(text);
}

static char *weights_of(const char *settings)
{
    autosite struct site *site = site_with(settings);
    const struct priority_rules *rules = &site->priority;
    return xasprintf("%u %u %u %u %u", rules->age, rules->fair_share, rules->size, rules->partition,
                     rules->qos);
}

static bool kills(const char *settings)
{
    autosite struct site *site = site_with(settings);
    return site->kills_invalid_dependents;
}

static void a_plain_site_backfills_and_remembers_a_week(void **state)
{
    autosite struct site *site = site_with("");
    assert_true(site->backfills);
    assert_false(site->priority.favors_small);
    assert_int_equal(site->priority.max_age_s, 7 * 86400);
    assert_int_equal(site->priority.half_life_s, 7 * 86400);
    assert_int_equal(site->priority.period_s, 300);
}

static void any_weight_replaces_all_of_the_defaults(void **state)
{
    assert_new_string(weights_of(""), "10000 10000 0 0 10000");
    assert_new_string(weights_of("PriorityType=priority/multifactor PriorityWeightTRES=cpu=1"),
                      "10000 10000 0 0 10000");
    assert_new_string(weights_of("PriorityWeightJobSize=0"), "0 0 0 0 0");
    assert_new_string(weights_of("PriorityWeightFairShare=4294967295"), "0 4294967295 0 0 0");
    assert_new_string(weights_of("PriorityWeightAge=1 PriorityWeightFairshare=2\n"
                                 "PriorityWeightJobSize=3 PriorityWeightPartition=4\n"
                                 "PriorityWeightQOS=5"),
                      "1 2 3 4 5");
    assert_refused("PriorityWeightAge=4294967296", "site.conf:1: PriorityWeightAge: ");
    assert_refused("PriorityWeightQOS=-1", "from 0 to 4294967295");
}

static void basic_priority_has_no_weights(void **state)
{
    assert_new_string(weights_of("PriorityType=priority/basic"), "0 0 0 0 0");
    assert_new_string(weights_of("PriorityType=basic\nPriorityWeightAge=5"), "0 0 0 0 0");
    assert_refused("PriorityType=fifo", "write priority/multifactor or priority/basic");
}

static void only_the_half_life_may_be_zero(void **state)
{
    autosite struct site *site = site_with(
        "PriorityMaxAge=1-0 PriorityDecayHalfLife=0 PriorityCalcPeriod=2 PriorityFavorSmall=YES");
    assert_int_equal(site->priority.max_age_s, 86400);
    assert_int_equal(site->priority.half_life_s, 0);
    assert_int_equal(site->priority.period_s, 120);
    assert_true(site->priority.favors_small);
    assert_refused("PriorityMaxAge=0", "a second or more");
    assert_refused("PriorityCalcPeriod=UNLIMITED", "a second or more");
    assert_refused("PriorityDecayHalfLife=long", "not a duration");
}

static void the_builtin_scheduler_does_not_backfill(void **state)
{
    autosite struct site *site = site_with("SchedulerType=sched/builtin");
    assert_false(site->backfills);
    assert_refused("SchedulerType=sched/wiki", "write sched/backfill or sched/builtin");
}

static void either_key_kills_invalid_dependents(void **state)
{
    assert_false(kills(""));
    assert_false(kills("SchedulerParameters=bf_continue\nDependencyParameters=max_depend_depth=5"));
    assert_true(kills("DependencyParameters=disable_remote_singleton,kill_invalid_depend"));
    assert_true(kills("DependencyParameters=kill_invalid_depend\nSchedulerParameters=defer"));
    assert_true(
        kills("SchedulerParameters=bf_window=9,kill_invalid_depend\nDependencyParameters="));
    assert_refused("DependencyParameters=kill_invalid", "\"kill_invalid\" is not supported");
}

static void the_old_priority_key_overrides_both_new_ones(void **state)
{
    autosite struct site *site = site_with("PartitionName=new PriorityJobFactor=5\n"
                                           "PartitionName=old Priority=7 PriorityTier=2\n");
    const struct partition *partitions = site->partitions;
    assert_true(partitions[0].priority_factor == 1 && partitions[0].priority_tier == 1);
    assert_true(partitions[1].priority_factor == 5 && partitions[1].priority_tier == 1);
    assert_true(partitions[2].priority_factor == 7 && partitions[2].priority_tier == 7);
    assert_refused("PartitionName=p PriorityJobFactor=65534", "to 65533");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_site_backfills_and_remembers_a_week),
        cmocka_unit_test(any_weight_replaces_all_of_the_defaults),
        cmocka_unit_test(basic_priority_has_no_weights),
        cmocka_unit_test(only_the_half_life_may_be_zero),
        cmocka_unit_test(the_builtin_scheduler_does_not_backfill),
        cmocka_unit_test(either_key_kills_invalid_dependents),
        cmocka_unit_test(the_old_priority_key_overrides_both_new_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
