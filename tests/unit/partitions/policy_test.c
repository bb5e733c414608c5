#include "partitions/policy.h"

#include "sites.h"

#define CONDO NODES "PartitionName=guest\nPartitionName=foo Owner=foo\n"
#define TIERS NODES "PartitionName=low\nPartitionName=peer\nPartitionName=high PriorityTier=9\n"

static bool admits(const char *settings, uint32_t uid, const char *group)
{
    autofree char *text = xasprintf(NODES "PartitionName=p %s", settings);
    autosite struct site *site = site_from(text);
    const char *groups[] = { "users", group, NULL };
    struct error err;
    return partition_check_user(&site->partitions[0], uid, "ada", groups, &err) == 0;
}

static bool displaces(const char *text, const char *claimant, const char *holder)
{
    autosite struct site *site = site_from(text);
    return partition_displaces(site, site_find_partition(site, claimant),
                               site_find_partition(site, holder));
}

static const char *mode_of(const char *text, const char *partition)
{
    autosite struct site *site = site_from(text);
    return preempt_mode_name(site_find_partition(site, partition)->preempt_mode);
}

static void owners_and_allowed_groups_are_both_admitted(void **state)
{
    assert_true(admits("Owner=a,b AllowGroups=c", 1000, "b"));
    assert_true(admits("Owner=a,b AllowGroups=c", 1000, "c"));
    assert_false(admits("Owner=a,b AllowGroups=c", 1000, "d"));
    assert_false(admits("AllowGroups=c", 1000, "d"));
    assert_true(admits("Owner=a", 0, "root"));
}

static void only_a_partition_without_an_owner_is_open_to_all(void **state)
{
    assert_true(admits("", 1000, "d"));
    assert_true(admits("AllowGroups=ALL", 1000, "d"));
    assert_false(admits("Owner=a AllowGroups=ALL", 1000, "d"));
    assert_refused("PartitionName=p Owner=", "not a list of Unix groups");
    assert_refused("PartitionName=p Owner=ALL", "not a list of Unix groups");
    assert_refused("PartitionName=p AllowGroups=a,,b", "not a list of Unix groups");
}

static void a_refusal_names_the_groups(void **state)
{
    autosite struct site *site = site_from(NODES "PartitionName=p Owner=a AllowGroups=a,b");
    const char *groups[] = { NULL };
    struct error err;
    assert_int_equal(partition_check_user(&site->partitions[0], 1000, "ada", groups, &err),
                     -EACCES);
    assert_contains(err.message, "partition p is for members of the groups a, b, and ada is not");
}

static void guests_are_checkpointed_unless_the_file_says_otherwise(void **state)
{
    assert_string_equal(mode_of(CONDO, "guest"), "CHECKPOINT");
    assert_string_equal(mode_of(CONDO "PreemptMode=requeue", "guest"), "REQUEUE");
    assert_string_equal(mode_of(CONDO "PreemptMode=REQUEUE", "foo"), "OFF");
    assert_string_equal(mode_of(CONDO "PreemptMode=OFF\nPartitionName=p PreemptMode=CANCEL", "p"),
                        "CANCEL");
    assert_string_equal(mode_of(TIERS, "low"), "OFF");
}

static void an_owner_displaces_guests_of_any_tier(void **state)
{
    assert_true(displaces(CONDO, "foo", "guest"));
    assert_true(displaces(CONDO "PartitionName=p PriorityTier=99", "foo", "p"));
    assert_false(displaces(CONDO "PartitionName=p PriorityTier=99", "p", "guest"));
    assert_false(displaces(CONDO "PartitionName=p PreemptMode=OFF", "foo", "p"));
    assert_false(displaces(CONDO "PreemptMode=OFF", "foo", "guest"));
}

static void nobody_displaces_an_owner(void **state)
{
    const char *text = CONDO "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
                             "PartitionName=bar Owner=bar PriorityTier=9\n"
                             "PartitionName=high PriorityTier=99\n";
    assert_false(displaces(text, "bar", "foo"));
    assert_false(displaces(text, "high", "foo"));
    assert_true(displaces(text, "high", "guest"));
}

static void without_owners_only_a_higher_tier_displaces(void **state)
{
    const char *text = TIERS "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n";
    assert_true(displaces(text, "high", "low"));
    assert_false(displaces(text, "low", "high"));
    assert_false(displaces(text, "peer", "low"));
    assert_false(displaces(TIERS "PreemptType=preempt/none\nPreemptMode=REQUEUE", "high", "low"));
    assert_false(displaces(TIERS "PreemptType=preempt/partition_prio", "high", "low"));
}

static void owners_are_served_before_any_tier(void **state)
{
    autosite struct site *site = site_from(CONDO "PartitionName=high PriorityTier=65533");
    assert_true(rank_of_service(&site->partitions[1], site->qoses) >
                rank_of_service(&site->partitions[2], site->qoses));
    assert_true(rank_of_service(&site->partitions[2], site->qoses) >
                rank_of_service(&site->partitions[0], site->qoses));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(owners_and_allowed_groups_are_both_admitted),
        cmocka_unit_test(only_a_partition_without_an_owner_is_open_to_all),
        cmocka_unit_test(a_refusal_names_the_groups),
        cmocka_unit_test(guests_are_checkpointed_unless_the_file_says_otherwise),
        cmocka_unit_test(an_owner_displaces_guests_of_any_tier),
        cmocka_unit_test(nobody_displaces_an_owner),
        cmocka_unit_test(without_owners_only_a_higher_tier_displaces),
        cmocka_unit_test(owners_are_served_before_any_tier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
