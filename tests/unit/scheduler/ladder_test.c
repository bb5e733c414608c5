/* Guests that cannot be checkpointed, and the modes in which guests are not. */
#include "cluster.h"

#define GPU_NODE "NodeName=n1 CPUs=8 RealMemory=4000 Gres=gpu:2\n"
#define CONDO GPU_NODE GUESTS OWNED("1")
#define CONDO_WITH(settings)                                                                       \
    GPU_NODE "PartitionName=guest Nodes=ALL Default=YES " settings "\n" OWNED("1")
#define EXEMPT "PreemptExemptTime=00:01:00\n"

/* It has all CPUs, 1000 MiB and one GPU. */
static uint32_t stubborn_guest(struct cluster *c)
{
    uint32_t guest = submit(c, .cpus = 8, .memory = 1000, .gpus = 1);
    attempt_of(c, guest)->refuses = true;
    return guest;
}

static void a_refused_guest_stays_frozen_until_the_owner_leaves(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = stubborn_guest(c);
    pass_seconds(c, 10);
    uint32_t owner = submit_owner(c, .memory = 3000, .gpus = 1);
    save_parts(c, guest);
    assert_state(c, guest, FROZEN);
    assert_told(c, guest, 0, FREEZE);
    assert_false(attempt_of(c, guest)->detail.without_limit);
    assert_string_equal(status_of(c, guest)->note, "it could not be checkpointed: it holds a lock");
    pass_seconds(c, 100);
    finish(c, owner);
    assert_told(c, guest, 0, THAW);
    assert_int_equal(job_elapsed_ms(status_of(c, guest), c->now), 10000);
}

static void a_refused_guest_thaws_at_once_if_the_owner_has_left(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = stubborn_guest(c);
    finish(c, submit_owner(c, .memory = 4000));
    save_parts(c, guest);
    assert_runs_on(c, guest, "n1");
    assert_int_equal(attempt_of(c, guest)->phase, RUNNING);
}

static void a_refused_guest_is_evicted_if_its_memory_or_its_gpus_are_taken(void **state)
{
    for (uint32_t for_gpus = 0; for_gpus < 2; for_gpus++) {
        autocluster struct cluster *c = cluster_new(CONDO);
        uint32_t guest = stubborn_guest(c);
        submit_owner(c, .memory = for_gpus ? 1 : 3001, .gpus = 2 * for_gpus);
        save_parts(c, guest);
        assert_told(c, guest, 0, EVICT);
        end_as(c, guest, OUTCOME(STOPPED));
        assert_int_equal(status_of(c, guest)->restarts, 1);
    }
}

static void a_frozen_guest_gets_another_try_when_a_second_owner_needs_its_memory(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO);
    uint32_t guest = stubborn_guest(c);
    submit_owner(c, .memory = 1000);
    save_parts(c, guest);
    attempt_of(c, guest)->refuses = false;
    assert_runs_on(c, submit_owner(c, .memory = 3000), "n1");
    save_parts(c, guest);
    assert_waits(c, guest, "Checkpointed");
}

static void one_refusal_freezes_all_parts(void **state)
{
    autocluster struct cluster *c = cluster_new(NODES("1-2") GUESTS OWNED("1"));
    uint32_t guest = submit(c, .nodes = 2, .cpus = 8, .memory = 1);
    part_of(c, guest, 1)->refuses = true;
    submit_owner(c, .memory = 1);
    attempt_save(c, part_of(c, guest, 1));
    assert_told(c, guest, 0, FREEZE);
    assert_told(c, guest, 1, FREEZE);
}

static void a_suspended_guest_stays_for_any_time(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO_WITH("PreemptMode=SUSPEND"));
    uint32_t guest = stubborn_guest(c), owner = submit_owner(c, .cpus = 8, .memory = 3000);
    assert_state(c, guest, FROZEN);
    assert_true(attempt_of(c, guest)->detail.without_limit);
    finish(c, owner);
    assert_told(c, guest, 0, THAW);
}

static void a_guest_that_is_only_suspended_yields_no_memory_or_gpus(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO_WITH("PreemptMode=SUSPEND"));
    uint32_t guest = stubborn_guest(c);
    uint32_t hungry = submit_owner(c, .memory = 3001);
    assert_waits(c, hungry, "Resources");
    control(c, CONTROL(CANCEL), hungry, NULL);
    assert_waits(c, submit_owner(c, .memory = 1, .gpus = 2), "Resources");
    assert_state(c, guest, RUNNING);
}

static void a_guest_at_its_barrier_leaves_in_place_of_being_suspended(void **state)
{
    autocluster struct cluster *c = cluster_new(
        NODES("1-2") "PartitionName=guest Nodes=ALL Default=YES PreemptMode=SUSPEND\n" OWNED("1"));
    uint32_t guest = submit(c, .nodes = 2, .cpus = 8, .memory = 1);
    part_of(c, guest, 1)->has_belongings = true;
    control(c, CONTROL(CHECKPOINT), guest, NULL);
    save_parts(c, guest);
    save_parts(c, guest);
    attempt_start(c, attempt_of(c, guest));
    /* Were it thawed before its nodes are heard, the barrier could open without a part. */
    c->machines[0].lags = c->machines[1].lags = true;
    submit_owner(c, .memory = 1);
    assert_state(c, guest, DISPLACED);
    c->machines[0].lags = c->machines[1].lags = false;
    perform_actions(c);
    assert_waits(c, guest, "Checkpointed");
}

static void a_guest_that_would_lose_its_work_is_exempt_for_a_time(void **state)
{
    autocluster struct cluster *c = cluster_new(EXEMPT CONDO_WITH("PreemptMode=REQUEUE"));
    uint32_t guest = stubborn_guest(c), owner = submit_owner(c, .memory = 1);
    pass_seconds(c, 59);
    assert_waits(c, owner, "Resources");
    pass_seconds(c, 1);
    assert_runs_on(c, owner, "n1");
    assert_told(c, guest, 0, EVICT);
}

static void a_guest_that_is_checkpointed_is_never_exempt(void **state)
{
    autocluster struct cluster *c = cluster_new(EXEMPT CONDO);
    stubborn_guest(c);
    assert_runs_on(c, submit_owner(c, .memory = 1), "n1");
}

static void an_evicted_guest_has_its_grace_time_while_the_owner_runs(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO_WITH("PreemptMode=CANCEL GraceTime=30"));
    uint32_t guest = stubborn_guest(c);
    assert_runs_on(c, submit_owner(c, .memory = 1), "n1");
    assert_told(c, guest, 0, EVICT);
    assert_int_equal(attempt_of(c, guest)->detail.grace_s, 30);
}

static void a_frozen_guest_that_is_cancelled_has_no_grace_time(void **state)
{
    autocluster struct cluster *c = cluster_new(CONDO_WITH("PreemptMode=SUSPEND GraceTime=30"));
    uint32_t guest = stubborn_guest(c);
    submit_owner(c, .memory = 1);
    control(c, CONTROL(CANCEL), guest, NULL);
    assert_told(c, guest, 0, EVICT);
    assert_int_equal(attempt_of(c, guest)->detail.grace_s, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_guest_stays_frozen_until_the_owner_leaves),
        cmocka_unit_test(a_refused_guest_thaws_at_once_if_the_owner_has_left),
        cmocka_unit_test(a_refused_guest_is_evicted_if_its_memory_or_its_gpus_are_taken),
        cmocka_unit_test(a_frozen_guest_gets_another_try_when_a_second_owner_needs_its_memory),
        cmocka_unit_test(one_refusal_freezes_all_parts),
        cmocka_unit_test(a_suspended_guest_stays_for_any_time),
        cmocka_unit_test(a_guest_that_is_only_suspended_yields_no_memory_or_gpus),
        cmocka_unit_test(a_guest_at_its_barrier_leaves_in_place_of_being_suspended),
        cmocka_unit_test(a_guest_that_would_lose_its_work_is_exempt_for_a_time),
        cmocka_unit_test(a_guest_that_is_checkpointed_is_never_exempt),
        cmocka_unit_test(an_evicted_guest_has_its_grace_time_while_the_owner_runs),
        cmocka_unit_test(a_frozen_guest_that_is_cancelled_has_no_grace_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
