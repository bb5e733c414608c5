#include "cluster.h"

#define CONDO NODES("1") GUESTS OWNED("1")
#define GUESTS_WITH(mode) "PartitionName=guest Nodes=ALL Default=YES PreemptMode=" mode "\n"

static void assert_only_victim(const struct cluster *c, uint32_t job)
{
    assert_int_not_equal(c->claimant, 0);
    assert_int_equal(c->victims->len, 1);
    assert_int_equal(g_array_index(c->victims, uint32_t, 0), job);
}

static void an_owner_starts_at_once_and_the_guest_resumes_elsewhere(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1"));
    uint32_t other = submit(c, .cpus = 8), guest = submit(c, .cpus = 8);
    int64_t start = c->now;
    finish(c, other);
    pass_seconds(c, 10);
    assert_runs_on(c, submit_owner(c, .cpus = 8), "n1");
    assert_int_equal(attempt_of(c, guest)->order, ORDER__KIND__CHECKPOINT);

    attempt_of(c, guest)->run_ms = 10000;
    end_as(c, guest, OUTCOME(CHECKPOINTED));
    assert_runs_on(c, guest, "n2");
    assert_int_equal(status_of(c, guest)->start_time, start);
    assert_int_equal(status_of(c, guest)->run_ms, 10000);
    assert_true(node_has(c, 0, guest, 1));
    attempt_start(c, attempt_of(c, guest));
    assert_false(node_has(c, 0, guest, 1));
    assert_int_equal(c->counts[ACTION_JOB_BEGAN], 3);
}

static void idle_resources_are_taken_first(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1-2"));
    submit(c, .nodelist = "n1", .cpus = 6);
    submit(c, .nodelist = "n2", .cpus = 6);
    assert_runs_on(c, submit_owner(c, .tasks = 4), "n[1-2]");
    assert_int_equal(count_in_state(c, JOB_STATE__DISPLACED), 0);
}

static void the_fewest_guests_go(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1-2"));
    submit(c, .array = "1-12", .memory = 1);
    uint32_t large = submit(c, .cpus = 4, .memory = 2000);
    submit_owner(c, .cpus = 3, .memory = 1);
    assert_only_victim(c, large);
}

static void memory_counts_as_cpus_do(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    submit(c, .cpus = 5, .memory = 100);
    uint32_t hungry = submit(c, .memory = 3500);
    submit_owner(c, .memory = 1000);
    assert_only_victim(c, hungry);
}

static void the_guest_with_the_least_to_dump_goes(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1-2"));
    submit(c, .cpus = 4, .memory = 900);
    submit(c, .cpus = 4, .memory = 800);
    uint32_t small = submit(c, .cpus = 4, .memory = 100);
    submit(c, .cpus = 4, .memory = 700);
    submit_owner(c, .memory = 1);
    assert_only_victim(c, small);
}

static void without_checkpoints_the_guest_with_the_least_work_goes(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS_WITH("REQUEUE") OWNED("1"));
    submit(c, .cpus = 4);
    pass_seconds(c, 100);
    uint32_t young = submit(c, .cpus = 4);
    pass_seconds(c, 1);
    submit_owner(c, .cpus = 1);
    assert_only_victim(c, young);
    assert_int_equal(attempt_of(c, young)->order, ORDER__KIND__EVICT);
}

static void a_guest_that_has_just_resumed_goes_last(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t small = submit(c, .cpus = 4, .memory = 1), large = submit(c, .cpus = 4, .memory = 9);
    uint32_t owner = submit_owner(c, .memory = 1);
    end_as(c, small, OUTCOME(CHECKPOINTED));
    pass_seconds(c, 1);
    finish(c, owner);
    submit_owner(c, .memory = 1);
    assert_only_victim(c, large);
}

static void two_cheap_guests_go_before_one_that_is_dear(void **state)
{
    const struct wish dear[] = { { .cpus = 4, .interactive = true },
                                 { .cpus = 4, .no_checkpoint = true } };
    for (size_t i = 0; i < ARRAY_LENGTH(dear); i++) {
        autocluster struct cluster *c = cluster_new(CONDO);
        uint32_t spared = submit_wish(c, dear[i]);
        submit(c, .array = "1-2", .cpus = 2);
        pass_seconds(c, 2L * 24 * 3600);
        submit_owner(c, .cpus = 4);
        assert_int_equal(c->victims->len, 2);
        assert_state(c, spared, RUNNING);
    }
}

static void the_memory_of_gpus_has_to_be_dumped_too(void **state)
{
    autocluster struct cluster *c =
        cluster_new("NodeName=n1 CPUs=8 RealMemory=4000 Gres=gpu:1\n" GUESTS OWNED("1"));
    submit(c, .cpus = 4, .memory = 1, .gpus = 1);
    uint32_t plain = submit(c, .cpus = 4, .memory = 3000);
    submit_owner(c, .memory = 1);
    assert_only_victim(c, plain);
}

static void a_small_and_a_huge_guest_take_turns(void **state)
{
    autocluster struct cluster *c =
        cluster_new("NodeName=n1 CPUs=64 RealMemory=1100000\n" GUESTS OWNED("1"));
    uint32_t small = submit(c, .memory = 100), huge = submit(c, .cpus = 63, .memory = 1000000);
    for (int round = 0; round < 200; round++) {
        uint32_t owner = submit_owner(c, .memory = 1);
        assert_int_equal(c->victims->len, 1);
        end_as(c, g_array_index(c->victims, uint32_t, 0), OUTCOME(CHECKPOINTED));
        finish(c, owner);
        start_parts(c, small);
        start_parts(c, huge);
        pass_seconds(c, 600);
        uint32_t lead = status_of(c, small)->displacements - status_of(c, huge)->displacements;
        assert_in_range(lead, 0, round < 20 ? 5 : 2);
    }
    assert_int_equal(status_of(c, huge)->displacements, 100);
}

static void a_guest_that_is_leaving_anyway_goes_first(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    submit(c, .cpus = 4, .memory = 1);
    uint32_t leaving = submit(c, .cpus = 4, .memory = 3000);
    control(c, CONTROL(CANCEL), leaving, NULL);
    submit_owner(c, .memory = 1);
    assert_only_victim(c, leaving);
    assert_int_equal(attempt_of(c, leaving)->order, ORDER__KIND__EVICT);
}

static void a_wide_guest_frees_all_its_nodes(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1-2"));
    uint32_t wide = submit(c, .nodes = 2, .cpus = 6);
    submit(c, .array = "1-4");
    submit_owner(c, .array = "1-4", .cpus = 3);
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 8);
    assert_only_victim(c, wide);
}

static void a_range_displaces_nobody_for_more_than_its_least(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-3") GUESTS OWNED("1-3"));
    submit(c, .array = "1-2", .cpus = 8);
    uint32_t owner = submit_owner(c, .nodes = 2, .max_nodes = 3);
    assert_int_equal(status_of(c, owner)->n_shares, 2);
    assert_int_equal(count_in_state(c, JOB_STATE__DISPLACED), 1);
}

static void nobody_goes_unless_the_owner_then_starts(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1-2"));
    submit_owner(c, .nodelist = "n1");
    submit(c, .array = "1-15");
    assert_waits(c, submit_owner(c, .tasks = 16), "Resources");
    assert_waits(c, submit_owner(c, .hold = true), "JobHeldUser");
    assert_int_equal(count_in_state(c, JOB_STATE__RUNNING), 16);
}

static void a_guest_that_cannot_be_told_stays(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("2"));
    uint32_t guest = submit(c, .nodes = 2, .cpus = 8);
    node_disconnect(c, 0);
    assert_state(c, submit_owner(c, .cpus = 1), PENDING);
    node_connect(c, 0);
    assert_state(c, guest, DISPLACED);
}

static void owners_never_displace_owners(void **state)
{
    autocluster struct cluster *c =
        cluster_new(CONDO "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
                          "PartitionName=bar Nodes=ALL Owner=bar PriorityTier=9\n");
    submit_owner(c, .cpus = 8);
    assert_waits(c, submit(c, .partitions = "bar"), "Resources");
}

static void a_higher_tier_displaces_only_lower_ones(void **state)
{
    autocluster struct cluster *c =
        cluster_new("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n" NODES("1") GUESTS
                    "PartitionName=high Nodes=ALL PriorityTier=9\n");
    uint32_t low = submit(c, .cpus = 8);
    submit(c, .partitions = "high", .cpus = 8);
    assert_only_victim(c, low);
    assert_waits(c, submit(c, .partitions = "high"), "Resources");
}

static void the_mode_and_the_job_decide_how_a_guest_goes(void **state)
{
    autocluster struct cluster *off = cluster_new(NODES("1") GUESTS_WITH("OFF") OWNED("1"));
    submit(off, .cpus = 8);
    assert_waits(off, submit_owner(off, .cpus = 1), "Resources");

    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = submit(c, .cpus = 8, .no_checkpoint = true);
    submit_owner(c, .cpus = 1);
    assert_int_equal(attempt_of(c, guest)->order, ORDER__KIND__EVICT);
}

/* Has an owner take all of n1 from a guest. Returns the owner. */
static uint32_t park(struct cluster *c, uint32_t guest, bool needs_host)
{
    uint32_t owner = submit_owner(c, .exclusive = true);
    attempt_of(c, guest)->image_needs_host = needs_host;
    end_as(c, guest, OUTCOME(CHECKPOINTED));
    return owner;
}

static void a_parked_guest_keeps_its_age_and_its_shares(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = submit(c, .tasks = 5, .no_requeue = true), later = submit(c, .tasks = 5);
    uint32_t owner = park(c, guest, false);
    assert_waits(c, guest, "Checkpointed");
    finish(c, owner);
    assert_shares(c, guest, "n1:5/5/2500");
    assert_int_equal(attempt_of(c, guest)->image, 1);
    assert_state(c, later, PENDING);
}

static void a_guest_with_files_on_a_host_resumes_only_there(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1"));
    node_disconnect(c, 1);
    uint32_t guest = submit(c, 0);
    node_connect(c, 1);
    uint32_t owner = park(c, guest, true);
    assert_waits(c, guest, "Checkpointed");
    assert_runs_on(c, submit(c, 0), "n2");
    finish(c, owner);
    assert_runs_on(c, guest, "n1");
}

static void an_image_that_cannot_be_fetched_resumes_where_it_lies(void **state)
{
    autocluster struct cluster *c =
        cluster_new(NODES("1") "NodeName=n2 CPUs=16 RealMemory=4000\n" GUESTS OWNED("1"));
    node_disconnect(c, 1);
    uint32_t guest = submit(c, .exclusive = true);
    node_connect(c, 1);
    uint32_t owner = park(c, guest, false);
    assert_shares(c, guest, "n2:1/16/4000");
    end_as(c, guest, OUTCOME(IMAGE_UNREACHABLE));
    assert_waits(c, guest, "Checkpointed");
    finish(c, owner);
    assert_shares(c, guest, "n1:1/8/4000");
}

static void a_guest_does_not_resume_in_a_partition_whose_limits_it_exceeds(void **state)
{
    autocluster struct cluster *c =
        cluster_new(NODES("1-2") "PartitionName=long Nodes=n1\n"
                                 "PartitionName=short Nodes=n2 MaxTime=10\n" OWNED("1"));
    uint32_t guest = submit(c, .partitions = "long,short");
    uint32_t owner = park(c, guest, false);
    assert_waits(c, guest, "Checkpointed");
    finish(c, owner);
    assert_runs_on(c, guest, "n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_owner_starts_at_once_and_the_guest_resumes_elsewhere),
        cmocka_unit_test(idle_resources_are_taken_first),
        cmocka_unit_test(the_fewest_guests_go),
        cmocka_unit_test(memory_counts_as_cpus_do),
        cmocka_unit_test(the_guest_with_the_least_to_dump_goes),
        cmocka_unit_test(without_checkpoints_the_guest_with_the_least_work_goes),
        cmocka_unit_test(a_guest_that_has_just_resumed_goes_last),
        cmocka_unit_test(two_cheap_guests_go_before_one_that_is_dear),
        cmocka_unit_test(the_memory_of_gpus_has_to_be_dumped_too),
        cmocka_unit_test(a_small_and_a_huge_guest_take_turns),
        cmocka_unit_test(a_guest_that_is_leaving_anyway_goes_first),
        cmocka_unit_test(a_wide_guest_frees_all_its_nodes),
        cmocka_unit_test(a_range_displaces_nobody_for_more_than_its_least),
        cmocka_unit_test(nobody_goes_unless_the_owner_then_starts),
        cmocka_unit_test(a_guest_that_cannot_be_told_stays),
        cmocka_unit_test(owners_never_displace_owners),
        cmocka_unit_test(a_higher_tier_displaces_only_lower_ones),
        cmocka_unit_test(the_mode_and_the_job_decide_how_a_guest_goes),
        cmocka_unit_test(a_parked_guest_keeps_its_age_and_its_shares),
        cmocka_unit_test(a_guest_with_files_on_a_host_resumes_only_there),
        cmocka_unit_test(an_image_that_cannot_be_fetched_resumes_where_it_lies),
        cmocka_unit_test(a_guest_does_not_resume_in_a_partition_whose_limits_it_exceeds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
