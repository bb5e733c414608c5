#include "cluster.h"

#define MIXED                                                                                      \
    "NodeName=n1 CPUs=2 RealMemory=8000 Features=old\n"                                            \
    "NodeName=n[2-3] CPUs=8 RealMemory=4000 Features=new\n" GUESTS

static void check_refusal(const char *config, const char *ending, struct wish wish)
{
    autocluster struct cluster *c = cluster_new(config);
    uint32_t id = 0;
    struct error err;
    if (try_submit(c, wish, &id, &err) == 0)
        fail_msg("accepted, though %s", ending);
    if (!g_str_has_suffix(err.message, ending))
        fail_msg("\"%s\" does not end with \"%s\"", err.message, ending);
    assert_int_equal(core_next_job(c->core, 0), 0);
}

#define assert_refused(config, ending, ...)                                                        \
    check_refusal(config, ending, (struct wish){ __VA_ARGS__ })

static void an_unknown_name_is_refused(void **state)
{
    assert_refused(MIXED, "no partition \"gest\"; did you mean \"guest\"?", .partitions = "gest");
    assert_refused(MIXED, "no partition \"x\"; sinfo lists them", .partitions = "guest,x");
    assert_refused(MIXED, "--nodelist: there is no node \"n9\"; sinfo lists the nodes",
                   .nodelist = "n9");
    assert_refused(MIXED, "--exclude: there is no node \"n9\"; sinfo lists the nodes",
                   .exclude = "n9");
    assert_refused(NODES("1") OWNED("1"), "no default partition; name one with -p", 0);
}

static void only_members_may_use_an_owned_partition(void **state)
{
    assert_refused(MIXED OWNED("1"), "bob is not one; choose another partition, or ask to be added",
                   .partitions = "foo", .by_bob = true);
}

static void a_job_keeps_those_of_its_partitions_that_admit_it(void **state)
{
    autocluster struct cluster *c = cluster_new(MIXED OWNED("1"));
    const Submission *record =
        info_of(c, submit(c, .partitions = "foo,guest,guest", .cpus = 8)).submission;
    assert_int_equal(record->n_partitions, 1);
    assert_string_equal(record->partitions[0], "guest");
    assert_refused(MIXED OWNED("1"), "in partition foo is 2; ask for less",
                   .partitions = "foo,guest", .cpus = 9);
}

static void the_limits_of_a_partition_hold(void **state)
{
    const char *config =
        NODES("1-4") "PartitionName=p Nodes=ALL Default=YES MaxTime=60 MaxNodes=2 MaxMemPerNode=1G";
    assert_refused(config, "at most 01:00:00 of run time; lower --time", .seconds = 3601);
    assert_refused(config, "at most 01:00:00 of run time; lower --time", .seconds = UNLIMITED);
    assert_refused(config, "needs 3 nodes, and partition p allows at most 2", .nodes = 3);
    assert_refused(config, "needs 2G of memory on a node, and partition p allows 1G",
                   .memory = 2048);
    assert_refused(config, "in partition p is 8; ask for less", .tasks = 17, .memory = 1);

    autocluster struct cluster *c = cluster_new(config);
    uint32_t job = submit(c, .nodes = 2, .memory = 1024);
    assert_runs_on(c, job, "n[1-2]");
    assert_int_equal(status_of(c, job)->time_limit_s, 3600);
}

static void more_than_any_node_has_is_refused(void **state)
{
    assert_refused(MIXED,
                   "needs 9 CPUs on one node, and the most that it can have in partition guest is "
                   "8; ask for less",
                   .cpus = 9);
    assert_refused(MIXED, "is 8; ask for less, or for more nodes", .nodes = 1, .tasks = 9);
    assert_refused(MIXED, "is 8; ask for less", .nodes = 1, .max_nodes = 9, .tasks_per_node = 9);
    assert_refused(MIXED, "partition guest is 8000M; lower --mem or --mem-per-cpu", .memory = 8001);
    assert_refused("MaxMemPerCPU=100\n" MIXED,
                   "needs 9 CPUs on one node (its memory counts, by MaxMemPerCPU), and the most "
                   "that it can have in partition guest is 8; ask for less",
                   .memory = 801);
}

static void a_job_is_judged_by_the_nodes_that_it_names(void **state)
{
    assert_refused(MIXED, "in partition guest is 2; ask for less", .nodelist = "n1", .cpus = 3);
    assert_refused(MIXED, "in partition guest is 2; ask for less", .constraint = "old", .cpus = 3);
    assert_refused(MIXED,
                   "node n1, which --nodelist names, has too few CPUs or too little memory for the "
                   "job",
                   .nodelist = "n1", .nodes = 2, .cpus = 3);
    assert_refused(MIXED, "is left by --tmp, -B, --nodelist, --exclude and --constraint",
                   .exclude = "n1", .constraint = "old");
    assert_refused(MIXED OWNED("1-2"),
                   "outside partition foo, or that --exclude or --constraint rules out",
                   .partitions = "foo", .nodelist = "n[2-3]");
}

static void a_shape_that_the_nodes_cannot_make_is_refused(void **state)
{
    assert_refused(MIXED, "needs 4 nodes, and partition guest has 3 that it may use", .nodes = 4);
    assert_refused(MIXED,
                   "5 tasks at 2 a node need 3 nodes, but --nodes allows 2; change one of them",
                   .nodes = 2, .tasks = 5, .tasks_per_node = 2);
    assert_refused(MIXED,
                   "needs 1 node(s), and 0 of those that it may use in partition guest have both "
                   "the CPUs and the memory",
                   .cpus = 3, .memory = 5000);
    assert_refused(MIXED,
                   "needs 2 node(s), and 1 of those that it may use in partition guest have both "
                   "the CPUs and the memory",
                   .nodes = 2, .tasks = 2, .memory = 5000);
    assert_refused(MIXED, "in partition guest have the CPUs and memory for 18", .tasks = 19);
    assert_refused(NODES("1") "NodeName=n[2-4] CPUs=2 RealMemory=10\n" GUESTS,
                   "11 tasks do not fit on the 2 node(s) that it may have in partition guest",
                   .nodes = 2, .tasks = 11);
}

static void huge_numbers_are_refused_and_never_wrap(void **state)
{
    assert_refused(MIXED, "at most 16777216 tasks", .tasks = UINT32_MAX);
    assert_refused(MIXED, "at most 16777216 tasks", .nodes = 1 << 16, .tasks_per_node = 1 << 16);
    assert_refused(MIXED, "no node has more than 1048576 CPUs", .cpus = UINT32_MAX);
    assert_refused(MIXED, "of memory", .memory = INT64_MAX);
    assert_refused(MIXED, "at most 16777216 CPUs", .nodes = 1, .tasks = 1 << 24, .cpus = 1 << 20,
                   .memory_per_cpu = INT64_C(1) << 36);
    assert_refused(MIXED, "lower --mem or --mem-per-cpu", .nodes = 1, .tasks = 1 << 24,
                   .memory_per_cpu = INT64_C(1) << 36);
}

static void array_indexes_have_a_limit(void **state)
{
    assert_refused("MaxArraySize=10\n" MIXED, "below MaxArraySize, which is 10", .array = "1,10");
    assert_refused(MIXED, "put the low end first", .array = "2-1");
}

static void a_full_queue_takes_more_once_a_job_ends(void **state)
{
    autocluster struct cluster *c = cluster_new("MaxJobCount=1\n" MIXED);
    uint32_t first = submit(c, 0), second = 0;
    struct error err;
    assert_int_equal(try_submit(c, (struct wish){ 0 }, &second, &err), -EAGAIN);
    finish(c, first);
    assert_int_equal(submit(c, 0), first + 1);
}

static void what_is_configured_counts_and_not_what_is_up(void **state)
{
    autocluster struct cluster *c = cluster_new(MIXED);
    node_disconnect(c, 0);
    uint32_t job = submit(c, .nodes = 3);
    assert_waits(c, job, "ReqNodeNotAvail");
    node_connect(c, 0);
    assert_runs_on(c, job, "n[1-3]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_name_is_refused),
        cmocka_unit_test(only_members_may_use_an_owned_partition),
        cmocka_unit_test(a_job_keeps_those_of_its_partitions_that_admit_it),
        cmocka_unit_test(the_limits_of_a_partition_hold),
        cmocka_unit_test(more_than_any_node_has_is_refused),
        cmocka_unit_test(a_job_is_judged_by_the_nodes_that_it_names),
        cmocka_unit_test(a_shape_that_the_nodes_cannot_make_is_refused),
        cmocka_unit_test(huge_numbers_are_refused_and_never_wrap),
        cmocka_unit_test(array_indexes_have_a_limit),
        cmocka_unit_test(a_full_queue_takes_more_once_a_job_ends),
        cmocka_unit_test(what_is_configured_counts_and_not_what_is_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
