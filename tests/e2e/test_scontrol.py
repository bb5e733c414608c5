"""scontrol: records, host lists, holds and requeues."""

import json
import re


def show(cluster, *words):
    """The keys of one record. Of a value with spaces, only the first word is kept."""
    return dict(re.findall(r"(\S+?)=(\S*)", cluster.output("jane", "scontrol", "show", *words)))


def test_show_job(cluster):
    options = ("-N2", "-w", "n[3-4]", "--mem=1G", "-t", "10", "-o", "%x-%j.log")
    job = cluster.sbatch("jane", *options, "--wrap=sleep 600")
    cluster.wait_for_state(job, "RUNNING")
    expected = {
        "JobId": str(job),
        "UserId": f"jane({cluster.testbed.users['jane'].uid})",
        "JobState": "RUNNING",
        "TimeLimit": "00:10:00",
        "NodeList": "n[3-4]",
        "AllocTRES": "cpu=2,mem=2G,node=2,billing=2",
        "MinMemoryNode": "1G",
        "StdOut": f"{cluster.work('jane')}/wrap-{job}.log",
    }
    for words in (["job", job], ["jobid", "-dd", job], ["-o", f"job={job}"]):
        assert expected.items() <= show(cluster, *words).items()


def test_show_nodes_partitions_and_config(cluster):
    node = {"CPUTot": "8", "RealMemory": "8000", "State": "IDLE", "Partitions": "default_cpu,foo"}
    assert node.items() <= show(cluster, "node", "n1").items()
    partition = {"Owner": "foo", "Nodes": "n[1-2]", "TotalCPUs": "16", "MaxTime": "UNLIMITED"}
    assert partition.items() <= show(cluster, "partition", "foo").items()
    for entity, name in (("nodes", "n2"), ("partitions", "foo")):
        document = json.loads(cluster.output("jane", "scontrol", "--json", "show", entity, name))
        assert [item["name"] for item in document[entity]] == [name]
    lines = cluster.output("jane", "scontrol", "show", "part", "-o").splitlines()
    assert [line.split()[0] for line in lines] == ["PartitionName=default_cpu", "PartitionName=foo"]
    assert all(re.fullmatch(r"\w+=\S+", word) for line in lines for word in line.split())
    config = cluster.output("jane", "scontrol", "show", "config")
    assert cluster.output("jane", "scontrol", "show", "res") == "No reservations in the system"
    assert re.search(r"^DefMemPerNode += UNLIMITED$", config, re.MULTILINE)
    assert re.search(r"^MinJobAge += \d+ sec$", config, re.MULTILINE)


def test_the_settings_of_reclaims_are_shown(make_cluster):
    cluster = make_cluster(
        """
        PreemptMode=SUSPEND,GANG PreemptExemptTime=2 ReclaimDeadline=90 MaxImageSpace=20G
        NodeName=n1 CPUs=1 RealMemory=100
        PartitionName=all Nodes=ALL GraceTime=15
        """
    )
    partition = show(cluster, "partition")
    assert (partition["PreemptMode"], partition["GraceTime"]) == ("SUSPEND", "15")
    config = cluster.output("jane", "scontrol", "show", "config")
    settings = dict(re.findall(r"^(\w+) += (.*)$", config, re.MULTILINE))
    wanted = {"PreemptExemptTime": "00:02:00", "ReclaimDeadline": "90 sec", "MaxImageSpace": "20G"}
    assert wanted.items() <= settings.items()


def test_host_lists_need_no_cluster(make_cluster):
    cluster = make_cluster(start=False)
    own = {"SLURM_JOB_NODELIST": "a[08-10]"}
    assert cluster.output("jane", "scontrol", "show", "hostnames", env=own) == "a08\na09\na10"
    assert cluster.output("jane", "scontrol", "show", "hostname", "n[1,3]") == "n1\nn3"
    assert cluster.output("jane", "scontrol", "show", "hostlist", "n3,n1,n2") == "n[3,1-2]"
    assert cluster.output("jane", "scontrol", "show", "hostlistsorted", "n3,n1,n2") == "n[1-3]"


def test_hold_and_release(cluster):
    blocker = cluster.sbatch("gus", "-w", "n4", "--exclusive", "--wrap=sleep 600")
    job = cluster.sbatch("jane", "-w", "n4", "--wrap=true")
    cluster.run("jane", "scontrol", "hold", job)
    cluster.run("gus", "scancel", blocker)
    cluster.wait_for_end(blocker)
    assert cluster.job(job).reason == "JobHeldUser"
    assert cluster.run("gus", "scontrol", "release", job, check=False).returncode == 1
    cluster.run("jane", "scontrol", "release", job)
    assert cluster.wait_for_end(job) == "COMPLETED"


def test_a_job_can_requeue_itself(cluster):
    script = """
        echo "run ${SLURM_RESTART_COUNT:-0}"
        [ -e again ] || { touch again; scontrol requeue "$SLURM_JOB_ID"; sleep 600; }
    """
    job = cluster.sbatch("jane", "-W", script=script)
    assert re.findall(r"run \d", cluster.job_output("jane", job)) == ["run 0", "run 1"]
    assert show(cluster, "job", job)["Restarts"] == "1"


def test_ping_does_not_wait_for_a_dead_scheduler(cluster):
    assert cluster.output("jane", "scontrol", "ping").endswith(" is UP")
    cluster.kill("scheduler")
    result = cluster.run("jane", "scontrol", "ping", check=False, timeout=10)
    assert result.returncode == 1 and result.stdout.endswith(" is DOWN\n")


def test_mistakes_are_named(cluster):
    for words, cause in [
        (["show", "job", "99"], "Invalid job id specified"),
        (["show", "node", "n9"], "Node n9 not found"),
        (["show", "partition", "bar"], "Partition bar not found"),
        (["show", "ndoes"], "did you mean nodes?"),
        (["update", "JobId=1"], "No changes specified"),
        (["update", "JobId=1", "TimeLimt=1"], "did you mean TimeLimit?"),
        (["update", "JobId=99", "Comment=x"], "job 99: there is no such job"),
        (["-M", "elsewhere", "show", "config"], "elsewhere"),
        (["checkpoint"], "the job id is missing"),
        (["checkpoint", "99"], "job 99: there is no such job"),
        (["hold", "99"], "job 99: "),
    ]:
        result = cluster.run("jane", "scontrol", *words, check=False)
        assert result.returncode == 1 and cause in result.stderr, words
