"""An acknowledged job is never lost and never runs twice, whichever daemon is killed."""

import contextlib
import os
import select
import signal
import sqlite3
from pathlib import Path

from condo import (
    ONE_NODE,
    TWO_NODES,
    keeper_of,
    leave,
    park,
    reclaim,
    start_guest,
    touch,
)


def test_200_jobs_just_acknowledged_survive_the_scheduler_and_running_jobs_carry_on(cluster):
    running = start_guest(cluster, "echo ready; await go; echo on; await stop; exit 7")
    loop = (
        "for i in $(seq 200); do sbatch --parsable -H -J job$i --wrap 'echo $SLURM_JOB_NAME'; done"
    )
    kill = f"kill -9 {cluster.pid('scheduler')}"
    ids = cluster.output("root", "sh", "-c", f"{loop}; {kill}").split()
    assert len(set(ids)) == 200
    cluster.wait_until(lambda: not cluster.pid("scheduler"), "the scheduler to die")
    touch(cluster, "go")
    cluster.wait_for_output("jane", running, "on")

    cluster.up()
    assert sorted(job.id for job in cluster.queue("-t", "PD")) == sorted(ids)
    assert cluster.job(running).state == "RUNNING"
    touch(cluster, "stop")
    cluster.run("root", "scontrol", "release", ",".join(ids))
    cluster.wait_for_empty_queue()
    assert [cluster.job_output("root", job) for job in ids] == [f"job{n}\n" for n in range(1, 201)]
    assert cluster.job_output("jane", running) == "ready\non\n"
    assert cluster.sacct(running, "ExitCode") == {"ExitCode": "7:0"}
    assert cluster.sbatch("jane", "--wrap", "true") == int(ids[-1]) + 1


def test_every_job_runs_exactly_once_while_daemons_are_killed(cluster):
    loop = 'for i in $(seq 300); do sbatch -o /dev/null --wrap "echo $i >>ran" || exit; done'
    submitter = cluster.spawn("jane", "sh", "-c", loop)
    ran = cluster.work("jane") / "ran"
    for number, daemon in enumerate(["scheduler", "n3", "scheduler", "n3", "n4", "scheduler"]):
        enough = 10 + 30 * number
        cluster.wait_until(
            lambda: ran.exists() and ran.read_text().count("\n") >= enough, "progress"
        )
        cluster.kill(daemon)
        cluster.up()
    assert submitter.communicate()[0].count("Submitted") == 300
    cluster.wait_for_empty_queue()
    assert sorted(map(int, ran.read_text().split())) == list(range(1, 301))


def test_a_job_that_ends_while_both_daemons_are_dead_is_accounted(make_cluster):
    cluster = make_cluster(ONE_NODE)
    job = start_guest(cluster, "echo ready; await stop; exit 5")
    # Its cgroup would tell nothing, since systemd removes that once the scope is empty.
    with os.fdopen(os.pidfd_open(keeper_of(cluster, "n1", job))) as keeper:
        cluster.kill("scheduler")
        cluster.kill("n1")
        touch(cluster, "stop")
        cluster.wait_until(lambda: select.select([keeper], [], [], 0)[0], "the job to end")
    cluster.up()
    assert cluster.wait_for_end(job) == "FAILED"
    assert cluster.sacct(job, "ExitCode") == {"ExitCode": "5:0"}


def test_a_new_executor_takes_over_running_jobs_and_can_checkpoint_them(make_cluster):
    cluster = make_cluster(TWO_NODES)
    guest = start_guest(cluster, "echo ready; await stop; hostname")
    cluster.kill("n1")
    cluster.wait_until(
        lambda: "down" in cluster.output("root", "sinfo", "-n", "n1"), "n1 to be down"
    )
    assert cluster.job(guest).state == "RUNNING"
    cluster.up()
    reclaim(cluster)
    cluster.wait_until(lambda: cluster.job(guest).nodes == "n2", "the guest to move")
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\nn2\n"


def test_a_cancel_reaches_a_node_that_was_down(make_cluster):
    cluster = make_cluster(ONE_NODE)
    job = start_guest(cluster, "echo ready; await stop")
    cluster.kill("n1")
    cluster.run("jane", "scancel", job)
    assert cluster.job(job).state == "COMPLETING"
    cluster.up()
    assert cluster.wait_for_end(job) == "CANCELLED"


def test_a_parked_guest_resumes_after_the_whole_cluster_was_down(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, "echo ready; await stop; echo done")
    owner = park(cluster, guest)
    cluster.down()
    cluster.up()
    cluster.wait_for_output("bob", owner, "in\nin\n")
    touch(cluster, "stop")
    leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\ndone\n"


def test_a_parked_guest_waits_for_the_node_that_holds_its_image(make_cluster):
    cluster = make_cluster(TWO_NODES)
    guest = start_guest(cluster, "echo ready; await stop; hostname")
    other = reclaim(cluster, user="carol", partition="bar")
    park(cluster, guest)
    cluster.kill("n1")
    cluster.wait_until(
        lambda: "down" in cluster.output("root", "sinfo", "-n", "n1"), "n1 to be down"
    )
    touch(cluster, "stop")
    leave(cluster, other)
    assert cluster.job(guest).state == "SUSPENDED"
    cluster.up()
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\nn2\n"


def test_a_killed_keeper_takes_its_job_with_it_and_the_job_starts_again(make_cluster):
    cluster = make_cluster(ONE_NODE)
    again = start_guest(cluster, "echo ready; await stop")
    once = start_guest(cluster, "echo ready; await stop", "--no-requeue")
    for job in again, once:
        os.kill(keeper_of(cluster, "n1", job), signal.SIGKILL)
    assert cluster.wait_for_end(once) == "NODE_FAIL"
    cluster.wait_for_output("jane", again, "ready\nready\n")


def test_a_node_with_a_full_spool_fails_no_job(make_cluster):
    cluster = make_cluster(TWO_NODES, start=False)
    spool = cluster.dir / "spool" / "n1"
    spool.mkdir(parents=True)
    cluster.run("root", "mount", "-t", "tmpfs", "-o", "size=16m", "spool", spool)
    try:
        cluster.up()
        start_guest(cluster, "cat /dev/zero >$TMPDIR/all; echo ready; await stop", "-w", "n1")
        cluster.run("gus", "sbatch", "-W", "-a1-20", "--no-requeue", "--wrap", "hostname >>ran")
        assert (cluster.work("gus") / "ran").read_text() == "n2\n" * 20
    finally:
        cluster.down()
        cluster.run("root", "umount", spool)


def test_a_job_on_several_nodes_starts_again_when_one_of_them_loses_it(make_cluster):
    cluster = make_cluster(TWO_NODES)
    job = start_guest(cluster, "srun true; echo ready; await stop", "-N2")
    os.kill(keeper_of(cluster, "n2", job), signal.SIGKILL)
    cluster.wait_until(lambda: cluster.job_output("jane", job).count("ready") == 2, "a new start")
    assert "lost on node n2" in cluster.output("jane", "scontrol", "show", "job", job)


def test_steps_on_other_nodes_outlive_the_scheduler_and_the_executors(make_cluster):
    cluster = make_cluster(TWO_NODES)
    task = "touch up-$SLURM_PROCID; until [ -e stop ]; do sleep 0.02; done; hostname"
    job = cluster.sbatch("jane", "-N2", "--wrap", f"srun sh -c '{task}'")
    cluster.wait_until(lambda: len(list(cluster.work("jane").glob("up-*"))) == 2, "both tasks")
    for daemon in "scheduler", "n1", "n2":
        cluster.kill(daemon)
    touch(cluster, "stop")
    cluster.wait_for_output("jane", job, "n2")
    cluster.up()
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert sorted(cluster.job_output("jane", job).split()) == ["n1", "n2"]


def test_the_accounts_outlast_the_queue_and_keep_no_script(make_cluster):
    cluster = make_cluster(ONE_NODE + "MinJobAge=1\n")
    array = cluster.sbatch("jane", "-a1-3", "--wrap", "exit $SLURM_ARRAY_TASK_ID")
    cluster.wait_until(lambda: not cluster.queue("-t", "all"), "the jobs to age")
    cluster.kill("scheduler")
    cluster.up()
    rows = cluster.output("jane", "sacct", "-nPX", "-o", "JobID,ExitCode").splitlines()
    assert sorted(rows) == [f"{array}_{n}|{n}:0" for n in (1, 2, 3)]
    with contextlib.closing(sqlite3.connect(cluster.dir / "state" / "sublet.db")) as database:
        assert database.execute("SELECT count(*) FROM blobs").fetchone() == (0,)


def test_an_executor_without_the_cluster_key_is_not_let_in(make_cluster):
    cluster = make_cluster(ONE_NODE)
    arguments = Path(f"/proc/{cluster.pid('n1')}/cmdline").read_text().split("\0")[1:-1]
    cluster.kill("n1")
    wrong = cluster.write("root", "wrong.key", os.urandom(32), mode=0o600)
    arguments[arguments.index("--key") + 1] = wrong
    executor = cluster.spawn(
        "root", cluster.testbed.prefix / "libexec/sublet/sublet-executor", *arguments
    )
    assert "cluster key" in executor.stderr.readline()
    assert "down" in cluster.output("root", "sinfo", "-h", "-o", "%t")
