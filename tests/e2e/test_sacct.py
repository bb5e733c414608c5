"""sacct: the accounts of jobs, those that have ended too."""

import json
import re

import pytest

from condo import ONE_NODE, leave, park, start_guest
from harness import CONDO


@pytest.fixture
def history(cluster):
    """Of jane's, job 1 completed, 2 failed, and array 3 is held. gus cancelled his job 4."""
    cluster.sbatch("jane", "-W", "-J", "a-very-long-name", "-c2", "-w", "n3", "--wrap=true")
    cluster.run("jane", "sbatch", "-W", "-A", "lab", "--wrap=exit 3", check=False)
    cluster.sbatch("jane", "-H", "-a", "0-2", "--wrap=true")
    cluster.run("gus", "scancel", cluster.sbatch("gus", "-H", "--wrap=true"))
    return cluster


def sacct(cluster, *options, user="jane"):
    return cluster.output(user, "sacct", *options).splitlines()


def ids(cluster, *options, user="jane"):
    return sacct(cluster, "-nPo", "jobid", "-S", "now-1hour", *options, user=user)


def test_the_default_listing_is_laid_out_as_in_slurm(history):
    assert sacct(history, "-j", "1,2", "-j3") == [
        "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode ",
        "------------ ---------- ---------- ---------- ---------- ---------- -------- ",
        "1            a-very-lo+ default_c+                     2  COMPLETED      0:0 ",
        "2                  wrap default_c+        lab          1     FAILED      3:0 ",
        "3_[0-2]            wrap default_c+                     0    PENDING      0:0 ",
    ]


def test_the_forms_that_workflow_tools_parse(history):
    assert sacct(history, "-o", "JobID,State,NodeList", "--parsable2", "-j", "1", "-j", "4") == [
        "JobID|State|NodeList",
        "1|COMPLETED|n3",
        "4|CANCELLED|None assigned",
    ]
    wide = sacct(history, "-X", "--noheader", "--format=jobid,state%20", "--job", "2")
    assert wide == [f"{'2':12} {'FAILED':>20} "]
    assert sacct(history, "-bnp", "--delimiter=;", "-j2") == ["2;FAILED;3:0;"]


def test_filters(history):
    assert ids(history) == ["1", "2", "3_[0-2]"]
    assert ids(history, "-a") == ids(history, user="root") == ["1", "2", "3_[0-2]", "4"]
    assert ids(history, "-u", "gus") == ["4"]
    assert ids(history, "-s", "F,CD") == ["1", "2"]
    assert ids(history, "--name", "a-very-long-name", "--endtime", "now") == ["1"]
    assert ids(history, "-j", "3_1") == ["3_1"]
    assert ids(history, "-E", "now-30minutes") == []
    assert ids(history, "-S", "now+1hour") == ["3_[0-2]"]
    assert ids(history, "-u", "gus", "-u", "jane", "-s", "CA", "-s", "F") == ["2", "4"]
    assert ids(history, "-N", "n3", "-I", "2-4", user="gus") == ["1"]
    assert ids(history, "-u", "-1", "-R", "JobHeldUser", "-M", "all", "-L") == ["3_[0-2]"]
    history.sbatch("jane", "-H", "-N2", "-t", "30", "--wckey=key", "--wrap=true")
    for options in ["-W", "key"], ["-i", "2"], ["-k", "30"], ["-K", "31"], ["-k", "1", "-K", "30"]:
        assert ids(history, *options) == ["5"]
    assert ids(history, "-k", "29") == ids(history, "-g", "0") == ids(history, "-C", "x") == []
    assert ids(history, "-a", "-j4", "-g", history.sacct(4, "Group")["Group"]) == ["4"]


def test_sizes_come_in_the_unit_that_is_asked_for(cluster):
    cluster.sbatch("jane", "-H", "--mem=2560", "--wrap=true")
    for options, size in [([], "2.50G"), (["--noconvert"], "2560M"), (["--units=k"], "2621440K")]:
        shown = sacct(cluster, "-nPj1", "-o", "ReqMem,ReqTRES", *options)
        assert shown == [f"{size}|billing=1,cpu=1,mem={size},node=1"]


def test_every_field_and_json_and_seff_describe_a_job_and_its_step(cluster):
    cluster.sbatch("jane", "-W", "-c2", "--mem=1G", "--wrap", "srun sh -c 'exit 3'; true")
    names = cluster.output("jane", "sacct", "-e").split()
    for options, columns in [(["-o", ",".join(names)], len(names)), (["-l"], 54)]:
        lines = sacct(cluster, "-Pj1", *options)
        assert [len(line.split("|")) for line in lines] == [columns] * 3
    assert sacct(cluster, "-nPXj1", "-o", "ExitCode,DerivedExitCode") == ["0:0|3:0"]

    (job,) = json.loads(cluster.output("jane", "sacct", "--json", "-j1"))["jobs"]
    assert (job["state"]["current"], job["user"]) == (["COMPLETED"], "jane")
    assert {"type": "mem", "name": "", "id": 2, "count": 1024} in job["tres"]["allocated"]
    (step,) = job["steps"]
    assert (step["step"]["id"], step["exit_code"]["return_code"]["number"]) == ("1.0", 3)

    report = dict(line.split(": ") for line in cluster.output("gus", "seff", 1).splitlines())
    assert (report["State"], report["Cores per node"]) == ("COMPLETED (exit code 0)", "2")
    assert re.fullmatch(r"\d+\.\d\d% of [\d:]{8} core-walltime", report["CPU Efficiency"])
    assert re.fullmatch(r"\d+\.\d\d% of 1.00 GB \(1.00 GB/node\)", report["Memory Efficiency"])
    held = cluster.sbatch("jane", "-H", "--wrap=true")
    assert cluster.output("jane", "seff", held).endswith("for jobs in the PENDING state.")
    assert "Job not found" in cluster.run("jane", "seff", 99, check=False).stderr


def test_it_remembers_what_the_queue_has_forgotten(make_cluster):
    cluster = make_cluster(CONDO + "MinJobAge=1\n")
    array = cluster.sbatch("jane", "-W", "-a", "1-2", "-t", "5", "--mem=1G", "--wrap=true")
    cluster.wait_until(lambda: not cluster.queue("-t", "all"), "the queue to forget the array")
    assert sacct(cluster, "-nP", "-j", array, "-o", "JobID,User,State,Timelimit,ReqMem") == [
        f"{array}_1|jane|COMPLETED|00:05:00|1G",
        f"{array}_2|jane|COMPLETED|00:05:00|1G",
    ]
    held = cluster.sbatch("gus", "-H", "--wrap=true")
    assert ids(cluster) == [f"{array}_1", f"{array}_2"]
    assert ids(cluster, "-a") == ids(cluster, "-u", "gus,jane,gus") == [*ids(cluster), str(held)]
    assert ids(cluster, "-a", "-E", "now-30minutes") == ids(cluster, "-S", "now+1hour") == []


def test_it_remembers_what_a_job_that_never_ran_asked_for(make_cluster):
    cluster = make_cluster(CONDO + "MinJobAge=1\n")
    job = cluster.sbatch("jane", "-H", "-N2", "-c2", "--mem=100M", "--wrap=true")
    cluster.run("jane", "scancel", job)
    cluster.wait_until(lambda: not cluster.queue("-t", "all"), "the queue to forget the job")
    assert sacct(cluster, "-nPo", "ReqCPUS,ReqMem,NNodes,AllocCPUS", "-j", job) == ["4|200M|2|0"]


def test_steps_have_lines_of_their_own(cluster):
    script = "srun true; srun -N1 -n1 -w n4 -J second sh -c 'exit 3'; true"
    cluster.sbatch("jane", "-W", "-w", "n[3-4]", "--wrap", script)
    assert sacct(cluster, "-nPo", "JobID,JobName,Partition,NodeList,NTasks,State,ExitCode") == [
        "1|wrap|default_cpu|n[3-4]|2|COMPLETED|0:0",
        "1.0|true||n[3-4]|2|COMPLETED|0:0",
        "1.1|second||n4|1|FAILED|3:0",
    ]
    assert ids(cluster, "-X") == ids(cluster, "-X", "-j", "1.1") == ["1"]
    assert ids(cluster, "-j", "1.1") == ["1.1"]


def test_a_step_from_before_a_checkpoint_is_listed_once(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, "srun true; echo ready; await go; srun true")
    leave(cluster, park(cluster, guest))
    cluster.run("jane", "touch", "go")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert ids(cluster, "-j", guest) == [f"{guest}", f"{guest}.0", f"{guest}.1"]


def test_jobs_and_steps_show_what_they_used(cluster):
    hash_and_write = "head -c 100M /dev/zero | md5sum; dd if=/dev/zero of=data bs=20M count=1"
    cluster.sbatch("jane", "-W", "--mem=200M", "--wrap", f"srun sh -c '{hash_and_write}'")
    lines = sacct(cluster, "-nPo", "TotalCPU,MaxRSS,MaxDiskWrite")
    assert len(lines) == 2
    for cpu, memory, written in (line.split("|") for line in lines):
        assert 0.02 < float(cpu.removeprefix("00:")) < 30
        assert 20 * 1024 <= int(memory.removesuffix("K")) <= 200 * 1024
        assert 20 <= float(written.removesuffix("M")) < 25


def test_mistakes_are_named(cluster):
    for options, cause in [
        (["-o", "JobID,Elpased"], "did you mean Elapsed?"),
        (["--units", "X"], "give K, M, G, T or P"),
        (["-l", "-o", "JobID"], "exclude each other"),
        (["-S", "soon"], '"soon" is not a time'),
        (["-j", "1.batch"], "Invalid step id"),
        (["-o", "Account", "|", "tail"], '"|" is not an option'),
    ]:
        result = cluster.run("jane", "sacct", *options, check=False)
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr
