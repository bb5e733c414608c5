"""sacct: the accounts of jobs, those that have ended too."""

import pytest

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


def test_it_remembers_what_the_queue_has_forgotten(make_cluster):
    cluster = make_cluster(CONDO + "MinJobAge=1\n")
    array = cluster.sbatch("jane", "-W", "-a", "1-2", "-t", "5", "--mem=1G", "--wrap=true")
    cluster.wait_until(lambda: not cluster.queue("-t", "all"), "the queue to forget the array")
    assert sacct(cluster, "-nP", "-j", array, "-o", "JobID,User,State,Timelimit,ReqMem") == [
        f"{array}_1|jane|COMPLETED|00:05:00|1G",
        f"{array}_2|jane|COMPLETED|00:05:00|1G",
    ]


def test_mistakes_are_named(cluster):
    for options, cause in [
        (["-o", "JobID,Elpased"], "did you mean Elapsed?"),
        (["-S", "soon"], '"soon" is not a time'),
        (["-j", "1.0"], "no job steps"),
        (["-o", "Account", "|", "tail"], '"|" is not an option'),
    ]:
        result = cluster.run("jane", "sacct", *options, check=False)
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr
