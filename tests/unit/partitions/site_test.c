#include "sites.h"

static void three_lines_make_a_condo(void **state)
{
    autosite struct site *site = site_from(NODES "PartitionName=default_cpu Nodes=ALL Default=YES\n"
                                                 "PartitionName=foo Nodes=n[1-2] Owner=foo\n");
    assert_string_equal(site->cluster_name, "sublet");
    assert_int_equal(site->kill_wait_s, 30);
    assert_int_equal(site->reclaim_deadline_s, 60);
    assert_true(site->preempt_exempt_s == 0 && site->image_cap_mib == 0);
    assert_int_equal(site->min_job_age_s, 300);
    assert_int_equal(site->max_array_size, 4000001);
    assert_int_equal(site->max_job_count, 2000000);
    assert_string_equal(site->mail_program, "/usr/sbin/sendmail");
    assert_ptr_equal(site->default_partition, site_find_partition(site, "default_cpu"));
    assert_true(site->default_partition->up);
    assert_new_string(nodes_of(site, "default_cpu"), "n[1-4]");
    assert_new_string(nodes_of(site, "foo"), "n[1-2]");
    assert_int_equal(site_find_partition(site, "foo")->index, 1);
    assert_null(site_find_partition(site, "bar"));
}

static void the_last_value_of_a_site_setting_counts(void **state)
{
    autosite struct site *site = site_from(
        "KillWait=9\nKillWait=0 MinJobAge=2 MaxArraySize=1001 MaxJobCount=5\n" NODES PARTITION);
    assert_int_equal(site->kill_wait_s, 0);
    assert_int_equal(site->min_job_age_s, 2);
    assert_int_equal(site->max_array_size, 1001);
    assert_int_equal(site->max_job_count, 5);
    assert_refused("MaxArraySize=4000002", "to 4000001");
    assert_refused("MinJobAge=0", "from 1 to");
    assert_refused("MailProg=mail", "not a full path");
}

static void nodes_are_in_natural_order_wherever_they_are_defined(void **state)
{
    autosite struct site *site =
        site_from("PartitionName=p Nodes=n10,n2,n2\nNodeName=n10,n2,m[09-10] RealMemory=1\n");
    assert_string_equal(site->nodes[0].name, "m09");
    assert_int_equal(site_find_node(site, "n10")->index, 3);
    assert_null(site_find_node(site, "n3"));
    assert_new_string(nodes_of(site, "p"), "n[2,10]");
}

static char *topology_of(const char *settings)
{
    autofree char *text = xasprintf(PARTITION "NodeName=n RealMemory=1 %s", settings);
    autosite struct site *site = site_from(text);
    const struct site_node *node = &site->nodes[0];
    return xasprintf("%u %u:%u:%u", node->cpus, node->sockets, node->cores_per_socket,
                     node->threads_per_core);
}

static void missing_cpus_and_topology_are_derived(void **state)
{
    assert_new_string(topology_of(""), "1 1:1:1");
    assert_new_string(topology_of("Procs=8"), "8 8:1:1");
    assert_new_string(topology_of("CPUs=8 Sockets=2"), "8 2:4:1");
    assert_new_string(topology_of("CPUs=16 CoresPerSocket=4 ThreadsPerCore=2"), "16 2:4:2");
    assert_new_string(topology_of("Boards=2 SocketsPerBoard=2 CoresPerSocket=3"), "12 4:3:1");
    assert_new_string(topology_of("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"), "8 2:4:2");
}

static void an_impossible_node_is_refused(void **state)
{
    assert_refused(PARTITION "NodeName=n1 CPUs=2", "site.conf:2: NodeName: n1 has no RealMemory");
    assert_refused("NodeName=n1 RealMemory=0", "no job fits");
    assert_refused("NodeName=n1 CPUs=0", "from 1 to 65535");
    assert_refused(PARTITION "NodeName=n1 CPUs=7 Sockets=2 CoresPerSocket=4", "write CPUs=8");
    assert_refused(PARTITION "NodeName=n1 Sockets=65535 CoresPerSocket=65535", "the most is 65535");
    assert_refused(NODES PARTITION "NodeName=n4 RealMemory=1",
                   "site.conf:3: NodeName: node n4 is already defined at site.conf:1");
}

static void names_are_safe_as_file_names(void **state)
{
    assert_refused(PARTITION "NodeName=../n RealMemory=1", "\"../n\" is not a valid name");
    assert_refused(PARTITION "NodeName=n1,all RealMemory=1", "reserved word");
    assert_refused(NODES "PartitionName=-p", "not a valid name");
    assert_refused(NODES "PartitionName=a,b", "not a valid name");
    assert_refused("ClusterName=", "not a valid name");
    assert_refused("NodeName=n1 Features=a|b", "not a valid feature");
}

static void defaults_add_up_and_apply_to_later_lines(void **state)
{
    autosite struct site *site = site_from("NodeName=DEFAULT CPUs=4 RealMemory=100 Feature=x,y\n"
                                           "NodeName=a\nNodeName=DEFAULT CPUs=2\n"
                                           "NodeName=b Weight=5 Features=\n"
                                           "PartitionName=early Nodes=a\n"
                                           "PartitionName=DEFAULT Nodes=b MaxTime=1-0 Priority=7\n"
                                           "PartitionName=late\n"
                                           "PartitionName=own MaxTime=INFINITE\n");
    assert_int_equal(site->nodes[0].cpus, 4);
    assert_string_equal(site->nodes[0].features[1], "y");
    assert_int_equal(site->nodes[1].cpus, 2);
    assert_int_equal(site->nodes[1].memory_mib, 100);
    assert_int_equal(site->nodes[1].weight, 5);
    assert_null(site->nodes[1].features[0]);
    assert_int_equal(site->partitions[0].priority_tier, 1);
    assert_int_equal(site->partitions[1].priority_tier, 7);
    assert_int_equal(site->partitions[1].max_time_s, 86400);
    assert_int_equal(site->partitions[2].max_time_s, 0);
    assert_new_string(nodes_of(site, "late"), "b");
}

static void a_node_set_joins_a_list_and_a_feature(void **state)
{
    autosite struct site *site = site_from(NODES "NodeName=f[1-2] RealMemory=1 Feature=fast\n"
                                                 "NodeSet=s Nodes=n1 Feature=fast\n"
                                                 "PartitionName=p Nodes=s,n4\n");
    assert_new_string(nodes_of(site, "p"), "f[1-2],n[1,4]");
    assert_refused(NODES PARTITION "NodeSet=n1 Nodes=n2", "already names a node");
    assert_refused(NODES PARTITION "NodeSet=s", "has no members");
    assert_refused(NODES PARTITION "NodeSet=s Feature=x", ":3: Feature: no node has");
}

static void a_memory_rule_replaces_both_forms_of_an_outer_one(void **state)
{
    autosite struct site *site = site_from(NODES "PartitionName=plain\n"
                                                 "PartitionName=DEFAULT DefMemPerNode=1G\n"
                                                 "PartitionName=inherits MaxMemPerNode=UNLIMITED\n"
                                                 "PartitionName=own DefMemPerCPU=50\n"
                                                 "DefMemPerCPU=100\nMaxMemPerCPU=200\n");
    const struct partition *partitions = site->partitions;
    assert_int_equal(partitions[0].default_memory_per_cpu_mib, 100);
    assert_int_equal(partitions[0].max_memory_per_cpu_mib, 200);
    assert_int_equal(partitions[1].default_memory_per_cpu_mib, 0);
    assert_int_equal(partitions[1].default_memory_per_node_mib, 1024);
    assert_int_equal(partitions[1].max_memory_per_cpu_mib, 0);
    assert_int_equal(partitions[2].default_memory_per_cpu_mib, 50);
    assert_int_equal(partitions[2].default_memory_per_node_mib, 0);
    assert_refused("DefMemPerCPU=1\nDefMemPerNode=1", ":2: DefMemPerNode: this is given both");
}

static void the_default_time_never_exceeds_the_limit(void **state)
{
    autosite struct site *site =
        site_from(NODES "PartitionName=DEFAULT DefaultTime=60\nPartitionName=short MaxTime=10\n");
    assert_int_equal(site->partitions[0].default_time_s, 600);
    assert_refused(NODES "PartitionName=p MaxTime=10 DefaultTime=60", "above its MaxTime=00:10:00");
    assert_refused("PartitionName=p MaxTime=0", "write UNLIMITED");
}

static void a_mode_may_have_gang_beside_it(void **state)
{
    autosite struct site *site = site_from(NODES "PreemptMode=suspend,gang\nPartitionName=a\n"
                                                 "PartitionName=b PreemptMode=GANG,REQUEUE\n"
                                                 "PartitionName=c PreemptMode=SUSPEND\n");
    assert_int_equal(site->partitions[0].preempt_mode, PREEMPT_SUSPEND);
    assert_int_equal(site->partitions[1].preempt_mode, PREEMPT_REQUEUE);
    assert_int_equal(site->partitions[2].preempt_mode, PREEMPT_SUSPEND);
    assert_refused("PreemptMode=SUSPEND,CANCEL", "write one of");
    assert_refused("PreemptMode=GANG,GANG", "write one of");
    assert_refused("PreemptMode=", "write one of");
}

static void the_times_and_space_of_a_reclaim_have_their_own_units(void **state)
{
    autosite struct site *site =
        site_from(NODES "PreemptExemptTime=5 ReclaimDeadline=5 MaxImageSpace=2G\n"
                        "PartitionName=a GraceTime=90\nPartitionName=b GraceTime=2m\n");
    assert_int_equal(site->preempt_exempt_s, 300);
    assert_int_equal(site->reclaim_deadline_s, 5);
    assert_int_equal(site->image_cap_mib, 2048);
    assert_int_equal(site->partitions[0].grace_time_s, 90);
    assert_int_equal(site->partitions[1].grace_time_s, 120);
    assert_refused("\nReclaimDeadline=0", "site.conf:2: ReclaimDeadline: ");
    assert_refused("ReclaimDeadline=UNLIMITED", "write from 1 to");
    assert_refused("PartitionName=p GraceTime=8d", "to 604800 seconds");
    assert_refused("PreemptExemptTime=soon", "not a duration");
    assert_refused("MaxImageSpace=0", "write UNLIMITED");
}

static void an_incomplete_or_ambiguous_site_is_refused(void **state)
{
    assert_refused("", "site.conf:1: the configuration ends without a node");
    assert_refused(NODES "PartitionName=default Nodes=ALL", "without a partition");
    assert_refused(NODES PARTITION PARTITION, "all is already defined at site.conf:2");
    assert_refused(NODES "PartitionName=a Default=YES\nPartitionName=b Default=YES",
                   "both a and b");
    assert_refused("PartitionName=p Default=maybe", "write YES or NO");
    assert_refused("PartitionName=p State=DRAIN", "write UP or DOWN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_lines_make_a_condo),
        cmocka_unit_test(the_last_value_of_a_site_setting_counts),
        cmocka_unit_test(nodes_are_in_natural_order_wherever_they_are_defined),
        cmocka_unit_test(missing_cpus_and_topology_are_derived),
        cmocka_unit_test(an_impossible_node_is_refused),
        cmocka_unit_test(names_are_safe_as_file_names),
        cmocka_unit_test(defaults_add_up_and_apply_to_later_lines),
        cmocka_unit_test(a_node_set_joins_a_list_and_a_feature),
        cmocka_unit_test(a_memory_rule_replaces_both_forms_of_an_outer_one),
        cmocka_unit_test(the_default_time_never_exceeds_the_limit),
        cmocka_unit_test(a_mode_may_have_gang_beside_it),
        cmocka_unit_test(the_times_and_space_of_a_reclaim_have_their_own_units),
        cmocka_unit_test(an_incomplete_or_ambiguous_site_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
