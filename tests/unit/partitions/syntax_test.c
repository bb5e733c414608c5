#include "sites.h"

static void case_spaces_quotes_and_comments_are_free(void **state)
{
    autosite struct site *site = site_from("# A \"comment\\\n\n"
                                           "  clustername = condo # \"\n"
                                           "SchedulerParameters = bf_window=10\n"
                                           "MailProg=/opt/a\\#b\n"
                                           "NODENAME=\"n[1-2], n5\"\tcpus =4 RealMemory= 2G\n"
                                           "PartitionName=all Nodes=all AllowGroups=\"a b#, c\"");
    assert_string_equal(site->cluster_name, "condo");
    assert_string_equal(site->mail_program, "/opt/a#b");
    assert_new_string(nodes_of(site, "all"), "n[1-2,5]");
    assert_int_equal(site->nodes[2].memory_mib, 2048);
    assert_string_equal(site->partitions[0].allow_groups[0], "a b#");
    assert_string_equal(site->partitions[0].allow_groups[1], "c");
}

static void a_backslash_continues_a_line_or_a_list(void **state)
{
    autosite struct site *site = site_from(NODES "PartitionName=p \\ # Why.\n"
                                                 "  Nodes=n1,\\\n"
                                                 "        n3 \\\n"
                                                 "  MaxNodes=2 \\");
    assert_new_string(nodes_of(site, "p"), "n[1,3]");
    assert_int_equal(site->partitions[0].max_nodes, 2);
}

static void an_empty_value_does_not_swallow_the_next_setting(void **state)
{
    autosite struct site *site = site_from(NODES "PartitionName=p Nodes= State=DOWN");
    assert_int_equal(site->partitions[0].node_count, 0);
    assert_false(site->partitions[0].up);
}

static void a_pasted_file_reads_like_a_clean_one(void **state)
{
    autosite struct site *site =
        site_from("\ufeffNodeName=n[1\u20134]\u00a0CPUs=8 \\\r\n RealMemory=4000\r\n"
                  "# An old Mac's line.\rPartitionName=\u201cp\u201d Nodes=ALL\r\n");
    assert_new_string(nodes_of(site, "p"), "n[1-4]");
}

static void an_error_names_the_physical_line(void **state)
{
    assert_refused(NODES "\r\nPartitionName=p \\\n Nodes=n9 \\\n State=UP", "site.conf:4: Nodes: ");
    assert_refused("NodeName=n1 \\\n CPUs=1\nKillWait=soon", "site.conf:3: KillWait: \"soon\"");
}

static void broken_syntax_is_named(void **state)
{
    assert_refused("PartitionName=p Nodes=n1, n2", "site.conf:1: expected Key=value at \"n2\"");
    assert_refused("=3", "expected Key=value");
    assert_refused("ClusterName=\"a", "quote after ClusterName= is not closed");
    assert_refused("ClusterName=\"a\"b", "quote the whole value");
    assert_refused("NodeName=n1 CPUs=1 Procs=2", "Procs: this line has CPUs already");
}

static void a_mistyped_key_gets_the_nearest_spelling(void **state)
{
    assert_refused("PartitionName=p Onwer=a", "unknown setting \"Onwer\"; did you mean Owner?");
    assert_refused("PartitonName=p", "did you mean PartitionName?");
    assert_refused("SlurmdPrt=1", "did you mean SlurmdPort?");
    assert_refused("Flavour=mint", "unknown setting \"Flavour\"; remove it");
}

static void a_key_on_the_wrong_line_is_told_its_place(void **state)
{
    assert_refused(PARTITION "Owner=a",
                   ":2: Owner belongs on a line that starts with PartitionName=");
    assert_refused("CPUs=4 NodeName=n1", "CPUs belongs on a line that starts with NodeName=");
    assert_refused("NodeName=n1 KillWait=3", "KillWait belongs on a line of its own");
}

static void a_setting_with_nothing_to_do_here_is_accepted(void **state)
{
    autosite struct site *site =
        site_from("SlurmctldHost=head(10.0.0.1)\nAuthType=auth/munge\nProlog=\n"
                  "NodeName=n1 NodeAddr=10.0.0.2 State=UNKNOWN RealMemory=1\n"
                  "PartitionName=p Nodes=n1 AllowAccounts=all OverSubscribe=NO\n");
    assert_new_string(nodes_of(site, "p"), "n1");
}

static void a_rule_that_is_not_enforced_is_refused_by_name(void **state)
{
    assert_refused("Prolog=/etc/prolog", "site.conf:1: Prolog=/etc/prolog is not supported");
    assert_refused("NodeName=n1 memspeclimit=9", "MemSpecLimit=9 is not supported");
    assert_refused("NodeName=n1 State=DRAIN", "State=DRAIN is not supported");
    assert_refused("PartitionName=p AllowAccounts=lab", "or write AllowAccounts=ALL");
    assert_refused("PartitionName=p OverSubscribe=FORCE", "OverSubscribe=FORCE is not supported");
    assert_refused("PreemptType=preempt/job_prio", "\"preempt/job_prio\" is not supported");
    assert_refused("PreemptMode=GANG", "time slicing, which is not supported");
}

static void an_error_cannot_drive_the_terminal(void **state)
{
    assert_refused("\033[2J=1", "\"?[2J\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(case_spaces_quotes_and_comments_are_free),
        cmocka_unit_test(a_backslash_continues_a_line_or_a_list),
        cmocka_unit_test(an_empty_value_does_not_swallow_the_next_setting),
        cmocka_unit_test(a_pasted_file_reads_like_a_clean_one),
        cmocka_unit_test(an_error_names_the_physical_line),
        cmocka_unit_test(broken_syntax_is_named),
        cmocka_unit_test(a_mistyped_key_gets_the_nearest_spelling),
        cmocka_unit_test(a_key_on_the_wrong_line_is_told_its_place),
        cmocka_unit_test(a_setting_with_nothing_to_do_here_is_accepted),
        cmocka_unit_test(a_rule_that_is_not_enforced_is_refused_by_name),
        cmocka_unit_test(an_error_cannot_drive_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
