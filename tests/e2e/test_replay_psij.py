"""The command lines of PSI/J's Slurm executor, with their output read as it reads it."""

import pytest
from condo import AWAIT, TWO_NODES, details, leave, park, reclaim, touch

from harness import read_text

STATES = {
    **dict.fromkeys("CF PD RD RF RH RV".split(), "QUEUED"),
    **dict.fromkeys("CG R RQ RS S SE SI SO ST".split(), "ACTIVE"),
    **dict.fromkeys("BF DL F NF OOM PR TO".split(), "FAILED"),
    "CA": "CANCELED",
    "CD": "COMPLETED",
}

BODY = f"""
exec &>>"$SLURM_JOB_ID.out"
scontrol show hostnames >"$SLURM_JOB_ID.nodefile"
srun bash -c '{AWAIT}; echo ready; await go; exit $(<go)'
echo $? >"$SLURM_JOB_ID.ec"
"""


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(TWO_NODES)


def submit(cluster, *requests, body=BODY):
    folder = cluster.work("jane")
    always = ['--job-name="two words"', f'--chdir="{folder}"', "-e /dev/null", "-o /dev/null"]
    head = "".join(f"\n#SBATCH {line}\n" for line in [*always, *requests])
    script = cluster.write("jane", "psij.job", f"#!/bin/bash\n\n{head}{body}")
    answer = cluster.run("jane", "sbatch", script, cwd="/")
    return (answer.stdout + answer.stderr).split()[-1]


def poll(cluster):
    """Like PSI/J, it fails at a row that is not three words, or that has an unknown state."""
    argv = "squeue", "-O", "JobArrayID,StateCompact,Reason", "-t", "all", "--me"
    rows = [line.split() for line in cluster.output("jane", *argv).splitlines()[1:]]
    return {job: STATES[state] for job, state, _ in rows}


def side_file(cluster, job, suffix):
    return cluster.work("jane") / f"{job}.{suffix}"


@pytest.mark.parametrize("export", ["ALL", "NONE"])
def test_a_job_on_two_nodes(cluster, export):
    shape = ["--exclusive", "--nodes=2", "--ntasks=4", "--ntasks-per-node=2", "--cpus-per-task=2"]
    rest = ["--mem=1048576K", "--time=0:10:0", '--partition="default_cpu"', '--account="lab"']
    job = submit(cluster, *shape, *rest, f"--export={export}")
    cluster.wait_for_text(side_file(cluster, job, "out"), "ready\n" * 4)
    assert poll(cluster) == {job: "ACTIVE"}
    touch(cluster, "go")
    cluster.wait_for_end(job)
    assert poll(cluster) == {job: "COMPLETED"}
    assert read_text(side_file(cluster, job, "nodefile")) == "n1\nn2\n"
    assert read_text(side_file(cluster, job, "ec")) == "0\n"


def test_a_parked_job_is_active_and_then_completes(cluster):
    reclaim(cluster, user="carol", partition="bar")
    job = submit(cluster, "--time=1-2:3:4", "--export=ALL")
    cluster.wait_for_text(side_file(cluster, job, "out"), "ready")
    owner = park(cluster, job)
    assert poll(cluster) == {job: "ACTIVE"}
    touch(cluster, "go")
    leave(cluster, owner)
    cluster.wait_for_end(job)
    assert poll(cluster) == {job: "COMPLETED"}
    assert read_text(side_file(cluster, job, "out")) == "ready\n"
    assert read_text(side_file(cluster, job, "ec")) == "0\n"
    assert details(cluster, job)["Checkpoints"] == "1"


def test_no_other_job_of_the_user_spoils_the_poll(cluster):
    failed = submit(cluster, body="exit 3")
    unwritable = submit(cluster, "-o /nonexistent/out")
    cluster.wait_for_empty_queue()
    cluster.run("root", "scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan")
    reclaim(cluster)
    causes = "--hold", "--begin=now+1hour", f"--dependency=afterok:{failed}", "-w n2", "-w n1"
    waiting = [submit(cluster, cause) for cause in causes]
    array = submit(cluster, "--array=1-3")
    assert poll(cluster) == {
        **dict.fromkeys([failed, unwritable], "FAILED"),
        **dict.fromkeys([*waiting, f"{array}_[1-3]"], "QUEUED"),
    }
    listed = cluster.output("jane", "squeue", "--me", "-o", "%i", "-h", "-r", "-t", "all").split()
    assert set(listed) == {failed, unwritable, *waiting, f"{array}_1", f"{array}_2", f"{array}_3"}


def test_cancelling_succeeds_also_when_it_comes_too_late(cluster):
    job = submit(cluster, "--hold")
    for _ in range(2):
        cluster.run("jane", "scancel", "-Q", job)
        assert poll(cluster) == {job: "CANCELED"}
