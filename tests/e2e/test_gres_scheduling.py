"""Countable resources are scheduled, reclaimed and shown. These have no device files."""

CONFIG = """
GresTypes=fpga,nic
NodeName=n1 CPUs=4 RealMemory=4000 Gres=fpga:big:1,fpga:small:2,nic:4
NodeName=n2 CPUs=4 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES PreemptMode=REQUEUE
PartitionName=foo Nodes=n1 Owner=foo DefCpuPerGPU=2
"""


def start(cluster, user, *options):
    return cluster.sbatch(user, *options, "--wrap", "exec sleep 600")


def words(cluster, *argv):
    return cluster.output("jane", *argv).split()


def test_a_job_waits_for_a_resource_and_each_command_shows_it(make_cluster):
    cluster = make_cluster(CONFIG)
    first = start(cluster, "jane", "--gres=fpga:2,nic")
    cluster.wait_for_state(first, "RUNNING")
    second = start(cluster, "gus", "--gres=fpga:small")
    assert words(cluster, "squeue", "-h", "-S", "i", "-o", "%T %r %b") == [
        *("RUNNING", "None", "gres/fpga:2,gres/nic:1"),
        *("PENDING", "Resources", "gres/fpga:small:1"),
    ]

    assert words(cluster, "sinfo", "-hNp", "all", "-O", "gres:80,gresused:80") == [
        *("fpga:big:1,fpga:small:2,nic:4", "fpga:big:0,fpga:small:2,nic:1"),
        *("(null)", "(null)"),
    ]
    node = words(cluster, "scontrol", "show", "node", "n1")
    assert "Gres=fpga:big:1,fpga:small:2,nic:4" in node
    assert "AllocTRES=cpu=1,mem=1000M,gres/fpga=2,gres/fpga:small=2,gres/nic=1" in node
    partition = words(cluster, "scontrol", "show", "partition", "foo")
    assert "JobDefaults=DefCpuPerGPU=2" in partition
    assert partition[-1].endswith(",gres/fpga=3,gres/fpga:big=1,gres/fpga:small=2,gres/nic=4")
    job = words(cluster, "scontrol", "-d", "show", "job", first)
    assert "ReqTRES=cpu=1,mem=1000M,node=1,billing=1,gres/fpga=2,gres/nic=1" in job
    assert "TresPerNode=gres/fpga:2,gres/nic:1" in job
    assert "GRES=fpga:small:2,nic:1" in job

    cluster.output("jane", "scancel", first)
    cluster.wait_for_state(second, "RUNNING")
    assert cluster.sacct(first, "ReqTRES", "AllocTRES") == {
        "ReqTRES": "billing=1,cpu=1,gres/fpga=2,gres/nic=1,mem=1000M,node=1",
        "AllocTRES": "billing=1,cpu=1,gres/fpga:small=2,gres/fpga=2,gres/nic=1,mem=1000M,node=1",
    }


def test_an_owner_displaces_only_the_guest_that_holds_what_it_needs(make_cluster):
    cluster = make_cluster(CONFIG)
    bystander = start(cluster, "gus", "--gres=fpga:small:2")
    holder = start(cluster, "jane", "--gres=fpga:big")
    cluster.wait_for_state(holder, "RUNNING")
    cluster.kill("scheduler")
    cluster.up()

    owner = start(cluster, "bob", "-p", "foo", "--gres=fpga:big")
    cluster.wait_for_state(owner, "RUNNING")
    cluster.wait_for_state(holder, "PENDING")
    assert cluster.job(bystander).state == "RUNNING"
    cluster.output("bob", "scancel", owner)
    cluster.wait_for_state(holder, "RUNNING")


def test_a_request_that_no_node_can_meet_is_refused(make_cluster):
    cluster = make_cluster(CONFIG)
    for option, reason in [
        ("--gres=nic:5", "needs 5 of nic on one node"),
        ("--gres=fpga:smal", "did you mean small?"),
        ("--gpus=1", "has any gpu"),
    ]:
        result = cluster.run("jane", "sbatch", option, "--wrap", "true", check=False)
        assert result.returncode != 0
        assert reason in result.stderr
    assert cluster.queue() == []
