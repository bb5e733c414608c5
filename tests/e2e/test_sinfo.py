"""sinfo: partitions and the states of their nodes."""

import json

import pytest


@pytest.fixture
def busy(cluster):
    """n1 is partly in use, and n4 wholly."""
    for options in (["-w", "n1"], ["-w", "n4", "--exclusive"]):
        cluster.wait_for_state(cluster.sbatch("jane", *options, "--wrap=sleep 600"), "RUNNING")
    return cluster


def sinfo(cluster, *options):
    return cluster.output("jane", "sinfo", *options).splitlines()


def test_the_listings_are_laid_out_as_in_slurm(busy):
    assert sinfo(busy) == [
        "PARTITION    AVAIL  TIMELIMIT  NODES  STATE NODELIST",
        "default_cpu*    up   infinite      1    mix n1",
        "default_cpu*    up   infinite      1  alloc n4",
        "default_cpu*    up   infinite      2   idle n[2-3]",
        "foo             up   infinite      1    mix n1",
        "foo             up   infinite      1   idle n2",
    ]
    assert sinfo(busy, "-s") == [
        "PARTITION    AVAIL  TIMELIMIT   NODES(A/I/O/T) NODELIST",
        "default_cpu*    up   infinite          2/2/0/4 n[1-4]",
        "foo             up   infinite          1/1/0/2 n[1-2]",
    ]
    assert sinfo(busy, "-N", "-n", "n[2-3]") == [
        "NODELIST   NODES    PARTITION STATE ",
        "n2             1 default_cpu* idle  ",
        "n2             1          foo idle  ",
        "n3             1 default_cpu* idle  ",
    ]
    (row,) = sinfo(busy, "-lh", "-p", "foo", "-t", "idle")
    assert row.split() == "foo up infinite 1-infinite no NO foo 1 idle n2".split()
    busy.run("root", "scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=fan")
    assert sinfo(busy, "-h", "-p", "foo", "-t", "idle", "-o", "%N %t") == ["n2 drain"]


def test_the_probes_of_workflow_tools(busy):
    assert sinfo(busy, "-o", "%P") == ["PARTITION", "default_cpu*", "foo"]
    assert sinfo(busy, "-aho %F/%C") == [" 2/2/0/4/9/23/0/32"]
    assert sinfo(busy, "-ahNO", "nodehost:4,statelong:", "-nn4") == ["n4  allocated"]
    assert sinfo(busy, "-ho%.#P|", "-S-#P") == ["         foo|", "default_cpu*|"]


def test_json_has_a_group_for_each_kind_of_node_in_each_partition(busy):
    groups = json.loads(busy.output("jane", "sinfo", "--json", "-p", "default_cpu"))["sinfo"]
    assert [(each["node"]["state"], each["nodes"]["nodes"]) for each in groups] == [
        (["MIXED"], ["n1"]),
        (["ALLOCATED"], ["n4"]),
        (["IDLE"], ["n2", "n3"]),
    ]
    assert (groups[0]["cpus"]["allocated"], groups[2]["cpus"]["total"]) == (1, 16)
    assert groups[0]["partition"]["name"] == "default_cpu"


def test_a_node_without_its_executor_is_down(cluster):
    cluster.kill("n3")
    down = cluster.wait_until(lambda: sinfo(cluster, "-ht", "down", "-o%N %t"), "n3 to be down")
    assert down == ["n3 down*"]
    assert sinfo(cluster, "-hd", "-O", "NodeList:3,StateComplete:") == ["n3 down+not_responding"]
    assert sinfo(cluster, "-hr", "-o%N") == ["n[1-2,4]"]


def test_an_unknown_state_or_field_is_refused(cluster):
    for options, cause in [(["-t", "sleepy"], '"sleepy"'), (["-O", "memroy"], "mean Memory?")]:
        result = cluster.run("jane", "sinfo", *options, check=False)
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr


def test_a_nodes_scratch_disk_is_shown(make_cluster):
    site = "NodeName=n1 CPUs=1 RealMemory=100 TmpDisk=2048\nPartitionName=p Nodes=ALL\n"
    assert make_cluster(site).output("jane", "sinfo", "-ho", "%d") == "2048"
