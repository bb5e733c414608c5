#include "cluster.h"

#include <errno.h>

#define FLOATING                                                                                   \
    "PreemptType=preempt/qos\nQOSName=foo AllowGroups=foo Preempt=normal GrpTRES=cpu=12\n" NODES(  \
        "1-2") "PartitionName=guest Nodes=ALL Default=YES PreemptMode=CHECKPOINT\n"
#define GPU_NODES "NodeName=n[1-4] CPUs=8 RealMemory=4000 Gres=gpu:2\n" GUESTS
#define LARGE_AND_SMALL                                                                            \
    "NodeName=n1 CPUs=16 RealMemory=4000\nNodeName=n[2-3] CPUs=4 RealMemory=4000 "                 \
    "Weight=9\n" GUESTS

static void assert_admits_two(const char *limit, const char *reason)
{
    autofree char *config = xasprintf("QOSName=q %s\n" GPU_NODES, limit);
    autocluster struct cluster *c = cluster_new(config);
    struct wish wish = { .qos = "q", .cpus = 2, .memory = 100, .gpus = 1 };
    uint32_t first = submit_wish(c, wish);
    assert_state(c, submit_wish(c, wish), RUNNING);
    uint32_t third = submit_wish(c, wish);
    assert_waits(c, third, reason);
    assert_state(c, submit(c, .nodes = 4), RUNNING);
    restart_scheduler(c, NULL);
    for (unsigned node = 0; node < 4; node++)
        node_connect(c, node);
    assert_waits(c, third, reason);
    finish(c, first);
    assert_state(c, third, RUNNING);
}

static void each_limit_holds_back_only_the_jobs_of_its_qos(void **state)
{
    assert_admits_two("GrpTRES=cpu=5", "QOSGrpCpuLimit");
    assert_admits_two("GrpTRES=mem=250", "QOSGrpMemLimit");
    assert_admits_two("GrpTRES=gres/gpu=2", "QOSGrpGRES");
    assert_admits_two("GrpTRES=node=2", "QOSGrpNodeLimit");
    assert_admits_two("GrpJobs=2", "QOSGrpJobsLimit");
}

static void a_job_that_is_over_the_limit_by_itself_is_refused(void **state)
{
    autocluster struct cluster *c = cluster_new("QOSName=q GrpTRES=cpu=10\n" LARGE_AND_SMALL);
    uint32_t id = 0;
    struct error err;
    assert_int_equal(try_submit(c, (struct wish){ .qos = "q", .tasks = 11 }, &id, &err), -ERANGE);
    assert_contains(err.message, "needs cpu=11, and all jobs of QOS q together may have 10");
    assert_null(try_out(c, .qos = "q", .exclusive = true, .nodelist = "n1"));
    assert_null(try_out(c, .qos = "q", .exclusive = true, .nodes = 2, .exclude = "n2"));
}

static void an_array_and_a_range_of_nodes_stop_at_the_limit(void **state)
{
    autocluster struct cluster *c = cluster_new("QOSName=q GrpTRES=cpu=3\n" GPU_NODES);
    uint32_t range = submit(c, .qos = "q", .nodes = 1, .max_nodes = 4);
    assert_state(c, range, RUNNING);
    finish(c, range);
    assert_string_equal(status_of(c, submit(c, .qos = "q", .array = "0-9"))->array_tasks, "3-9");
}

static void an_exclusive_job_takes_the_nodes_that_its_quota_allows(void **state)
{
    autocluster struct cluster *c = cluster_new("QOSName=q GrpTRES=cpu=10\n" LARGE_AND_SMALL);
    submit(c, .nodelist = "n2", .seconds = 100);
    uint32_t job = submit(c, .qos = "q", .exclusive = true, .nodes = 2);
    assert_int_equal(info_of(c, job).expected_start, DAWN + 100000);
    run_for(c, 100);
    assert_runs_on(c, job, "n[2-3]");
}

static void a_job_is_booked_on_no_more_nodes_than_its_quota_allows(void **state)
{
    autocluster struct cluster *c = cluster_new("QOSName=q GrpTRES=node=1\n" GPU_NODES);
    submit(c, .nodes = 4, .cpus = 4, .seconds = 100);
    uint32_t job = submit(c, .qos = "q", .tasks = 8);
    assert_int_equal(info_of(c, job).expected_start, DAWN + 100000);
    run_for(c, 100);
    assert_runs_on(c, job, "n1");
}

static void a_floating_share_displaces_guests_up_to_its_limit(void **state)
{
    autocluster struct cluster *c = cluster_new(FLOATING);
    submit(c, .array = "0-3", .cpus = 4);
    assert_null(try_out(c, .qos = "foo", .by_bob = true));
    uint32_t first = submit(c, .qos = "foo", .cpus = 8);
    assert_int_equal(c->victims->len, 2);
    uint32_t over = submit(c, .qos = "foo", .cpus = 8);
    assert_waits(c, over, "QOSGrpCpuLimit");
    assert_int_equal(count_in_state(c, JOB_STATE__DISPLACED), 2);
    finish(c, first);
    assert_state(c, over, RUNNING);
    assert_int_equal(count_in_state(c, JOB_STATE__DISPLACED), 2);
}

static void preemption_does_not_pass_down_a_chain(void **state)
{
    autocluster struct cluster *c = cluster_new("QOSName=top Preempt=foo\n" FLOATING);
    submit(c, .cpus = 8);
    uint32_t middle = submit(c, .qos = "foo", .cpus = 8);
    assert_state(c, submit(c, .qos = "top", .cpus = 8), RUNNING);
    assert_state(c, middle, DISPLACED);
    assert_waits(c, submit(c, .qos = "top", .cpus = 8), "Resources");
}

static void a_displaced_job_keeps_its_quota_until_it_is_dumped(void **state)
{
    autocluster struct cluster *c =
        cluster_new("QOSName=q GrpJobs=1\n" NODES("1-2") GUESTS OWNED("1"));
    uint32_t guest = submit(c, .qos = "q", .nodelist = "n1", .cpus = 8);
    uint32_t next = submit(c, .qos = "q");
    submit_owner(c, .cpus = 8);
    assert_waits(c, next, "QOSGrpJobsLimit");
    end_as(c, guest, OUTCOME(CHECKPOINTED));
    assert_state(c, next, RUNNING);
}

static void a_job_spreads_no_further_than_what_is_left_of_its_quota(void **state)
{
    autocluster struct cluster *c =
        cluster_new("QOSName=q GrpTRES=node=2\n" LARGE_AND_SMALL OWNED("1"));
    submit(c, .qos = "q");
    assert_runs_on(c, submit(c, .qos = "q", .tasks = 6), "n1");
}

static void the_last_cpu_of_a_quota_is_had_on_a_node_without_hyperthreads(void **state)
{
    autocluster struct cluster *c =
        cluster_new("QOSName=q GrpTRES=cpu=3\nNodeName=n1 CPUs=8 RealMemory=4000 "
                    "ThreadsPerCore=2\nNodeName=n2 CPUs=8 RealMemory=4000 Weight=9\n" GUESTS);
    assert_runs_on(c, submit(c, .qos = "q"), "n1");
    assert_runs_on(c, submit(c, .qos = "q"), "n2");
}

static void guests_do_not_starve_an_owner_of_a_quota_that_they_share(void **state)
{
    autocluster struct cluster *c =
        cluster_new("QOSName=q GrpTRES=cpu=8\n" NODES("1-2") GUESTS OWNED("1"));
    submit(c, .qos = "q", .seconds = 100);
    uint32_t owner = submit_owner(c, .qos = "q", .cpus = 8);
    submit(c, .qos = "q", .array = "0-999", .seconds = 70);
    run_for(c, 100);
    assert_began_at(c, owner, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_holds_back_only_the_jobs_of_its_qos),
        cmocka_unit_test(a_job_that_is_over_the_limit_by_itself_is_refused),
        cmocka_unit_test(an_array_and_a_range_of_nodes_stop_at_the_limit),
        cmocka_unit_test(an_exclusive_job_takes_the_nodes_that_its_quota_allows),
        cmocka_unit_test(a_job_is_booked_on_no_more_nodes_than_its_quota_allows),
        cmocka_unit_test(a_floating_share_displaces_guests_up_to_its_limit),
        cmocka_unit_test(preemption_does_not_pass_down_a_chain),
        cmocka_unit_test(a_displaced_job_keeps_its_quota_until_it_is_dumped),
        cmocka_unit_test(a_job_spreads_no_further_than_what_is_left_of_its_quota),
        cmocka_unit_test(the_last_cpu_of_a_quota_is_had_on_a_node_without_hyperthreads),
        cmocka_unit_test(guests_do_not_starve_an_owner_of_a_quota_that_they_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
