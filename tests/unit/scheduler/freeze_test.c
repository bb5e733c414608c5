/* Interactive guests, which cannot be checkpointed and so are frozen in place. */
#include "cluster.h"

#define CONDO NODES("1-2") GUESTS OWNED("1")
#define submit_shell(cluster, ...) submit(cluster, .interactive = true, __VA_ARGS__)

/* It has all CPUs of n1, or of both nodes, and 1000 MiB on each. */
static uint32_t frozen_shell(struct cluster *c, uint32_t nodes, uint32_t *owner)
{
    uint32_t shell = submit_shell(c, .nodes = nodes, .nodelist = "n1", .cpus = 8, .memory = 1000);
    *owner = submit_owner(c, .memory = 1000);
    assert_runs_on(c, *owner, "n1");
    assert_state(c, shell, FROZEN);
    for (uint32_t share = 0; share < nodes; share++)
        assert_told(c, shell, share, FREEZE);
    return shell;
}

static void a_frozen_job_keeps_its_memory_and_thaws_when_the_owner_leaves(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, shell = frozen_shell(c, 2, &owner);
    NodeInfo node = NODE_INFO__INIT;
    core_describe_node(c->core, 0, &node);
    assert_int_equal(node.allocated_cpus, 1);
    assert_int_equal(node.allocated_memory_mib, 2000);
    pass_seconds(c, 100);
    finish(c, owner);
    assert_told(c, shell, 0, THAW);
    assert_told(c, shell, 1, THAW);
    pass_seconds(c, 5);
    assert_int_equal(job_elapsed_ms(status_of(c, shell), c->now), 5000);
}

static void a_frozen_job_comes_before_guests_and_after_owners(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t shell = submit_shell(c, .nodes = 2, .cpus = 8, .memory = 1);
    uint32_t guest = submit(c, .memory = 1);
    uint32_t owner = submit_owner(c, .cpus = 8, .memory = 1);
    uint32_t next_owner = submit_owner(c, .memory = 1);
    finish(c, owner);
    assert_runs_on(c, next_owner, "n1");
    assert_told(c, shell, 0, FREEZE);
    finish(c, next_owner);
    assert_state(c, shell, RUNNING);
    assert_state(c, guest, PENDING);
}

static void guests_may_use_what_a_frozen_job_will_not_need(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t shell = submit_shell(c, .nodes = 2, .cpus = 3, .memory = 1);
    uint32_t owner = submit_owner(c, .cpus = 8, .memory = 1);
    uint32_t array = submit(c, .array = "1-9", .memory = 1);
    assert_string_equal(status_of(c, array)->array_tasks, "6-9");
    finish(c, owner);
    assert_state(c, shell, RUNNING);
}

static void a_batch_guest_goes_before_an_interactive_one(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS OWNED("1"));
    uint32_t shell = submit_shell(c, .cpus = 4, .memory = 1), batch = submit(c, .cpus = 4);
    submit_owner(c, .memory = 1);
    assert_state(c, shell, RUNNING);
    assert_state(c, batch, DISPLACED);
}

static void only_those_whose_memory_is_needed_are_evicted(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1") GUESTS OWNED("1"));
    uint32_t small = submit_shell(c, .cpus = 4, .memory = 100);
    uint32_t large = submit_shell(c, .cpus = 4, .memory = 3000);
    submit_owner(c, .cpus = 8, .memory = 2000);
    assert_told(c, small, 0, FREEZE);
    assert_told(c, large, 0, EVICT);
    end_as(c, large, OUTCOME(STOPPED));
    assert_state(c, large, PREEMPTED);
}

static void a_frozen_job_is_evicted_for_its_memory_and_frees_its_other_nodes(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, shell = frozen_shell(c, 2, &owner), guest = submit(c, .cpus = 8);
    assert_state(c, guest, PENDING);
    assert_runs_on(c, submit_owner(c, .memory = 3000), "n1");
    assert_told(c, shell, 1, EVICT);
    assert_runs_on(c, guest, "n2");
    end_as(c, shell, OUTCOME(STOPPED));
    assert_state(c, shell, PREEMPTED);
}

static void nothing_is_frozen_where_guests_are_not_checkpointed(void **state)
{
    autocluster struct cluster *c = cluster_new(
        NODES("1") "PartitionName=guest Nodes=ALL Default=YES PreemptMode=REQUEUE\n" OWNED("1"));
    uint32_t shell = submit_shell(c, .cpus = 8, .memory = 1);
    submit_owner(c, .memory = 1);
    assert_told(c, shell, 0, EVICT);
}

static void a_frozen_job_can_be_cancelled_but_not_signalled_or_requeued(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, shell = frozen_shell(c, 2, &owner);
    assert_int_equal(control_as(c, ADA, CONTROL(SIGNAL), shell, NULL),
                     CONTROL_FAILURE__CAUSE__WRONG_STATE);
    assert_int_equal(control_as(c, ADA, CONTROL(REQUEUE), shell, NULL),
                     CONTROL_FAILURE__CAUSE__WRONG_STATE);
    control(c, CONTROL(CANCEL), shell, NULL);
    finish(c, owner);
    assert_told(c, shell, 0, EVICT);
    assert_told(c, shell, 1, EVICT);
    end_as(c, shell, OUTCOME(STOPPED));
    assert_state(c, shell, CANCELLED);
}

static void a_part_that_has_been_frozen_for_too_long_ends_the_job(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, shell = frozen_shell(c, 2, &owner);
    attempt_end(c, part_of(c, shell, 1), OUTCOME(STOPPED));
    assert_told(c, shell, 0, EVICT);
    end_as(c, shell, OUTCOME(STOPPED));
    assert_state(c, shell, PREEMPTED);
}

static void a_job_thaws_after_a_restart_once_all_its_nodes_are_back(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, shell = frozen_shell(c, 2, &owner);
    restart_scheduler(c, NULL);
    finish(c, owner);
    node_connect(c, 0);
    assert_state(c, shell, FROZEN);
    node_connect(c, 1);
    assert_told(c, shell, 0, THAW);
    assert_told(c, shell, 1, THAW);
}

static void a_lost_thaw_is_sent_again(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, shell = frozen_shell(c, 2, &owner);
    c->machines[1].cut_off = true;
    finish(c, owner);
    assert_told(c, shell, 1, FREEZE);
    node_connect(c, 1);
    assert_told(c, shell, 1, THAW);
}

static void a_frozen_job_is_lost_with_any_of_its_nodes(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t owner = 0, shell = frozen_shell(c, 2, &owner);
    node_reboot(c, 1, false);
    node_connect(c, 1);
    assert_told(c, shell, 0, EVICT);
    end_as(c, shell, OUTCOME(STOPPED));
    assert_state(c, shell, NODE_FAIL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frozen_job_keeps_its_memory_and_thaws_when_the_owner_leaves),
        cmocka_unit_test(a_frozen_job_comes_before_guests_and_after_owners),
        cmocka_unit_test(guests_may_use_what_a_frozen_job_will_not_need),
        cmocka_unit_test(a_batch_guest_goes_before_an_interactive_one),
        cmocka_unit_test(only_those_whose_memory_is_needed_are_evicted),
        cmocka_unit_test(a_frozen_job_is_evicted_for_its_memory_and_frees_its_other_nodes),
        cmocka_unit_test(nothing_is_frozen_where_guests_are_not_checkpointed),
        cmocka_unit_test(a_frozen_job_can_be_cancelled_but_not_signalled_or_requeued),
        cmocka_unit_test(a_part_that_has_been_frozen_for_too_long_ends_the_job),
        cmocka_unit_test(a_job_thaws_after_a_restart_once_all_its_nodes_are_back),
        cmocka_unit_test(a_lost_thaw_is_sent_again),
        cmocka_unit_test(a_frozen_job_is_lost_with_any_of_its_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
