"""Maintenance: draining nodes, moving their jobs away, and giving up on nodes that are off."""

import os
import re
import signal

import pytest

from condo import TWO_NODES, details, reclaim, start_guest, touch
from undisturbed import HOLDS_A_LOCK, STARTS_ONCE, assert_ends_undisturbed


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(TWO_NODES)


def update(cluster, nodes, state, reason="repairs", user="root", **options):
    words = (f"NodeName={nodes}", f"State={state}", f"Reason={reason}")
    return cluster.run(user, "scontrol", "update", *words, **options)


def states(cluster):
    return cluster.output("jane", "sinfo", "-hN", "-p", "default_cpu", "-o%t").split()


def start_on_n1(cluster, script=STARTS_ONCE, *options):
    """Unlike one with --nodelist, the job may go on to n2."""
    update(cluster, "n2", "DRAIN")
    job = start_guest(cluster, script, *options)
    update(cluster, "n2", "RESUME")
    return job


def switch_off(cluster, node):
    cluster.kill(node)
    cluster.wait_until(lambda: "down*" in states(cluster), f"{node} to be down")


def test_a_drained_node_finishes_its_jobs_and_gets_no_more(cluster):
    running = start_on_n1(cluster)
    update(cluster, "ALL", "DRAIN", "new disks")
    waiting = cluster.sbatch("gus", "--wrap=true")
    assert states(cluster) == ["drng", "drain"]
    title, row = cluster.output("jane", "sinfo", "-R").splitlines()
    assert title == "REASON               USER      TIMESTAMP           NODELIST"
    assert re.fullmatch(r"new disks            root      [-\dT:]{19} n\[1-2\]", row)
    node = cluster.output("jane", "scontrol", "show", "node", "n1")
    assert "State=MIXED+DRAIN " in node and re.search(r"Reason=new disks \[root@\S+\]\n", node)

    assert_ends_undisturbed(cluster, running)
    assert states(cluster) == ["drain", "drain"] and cluster.job(waiting).state == "PENDING"
    update(cluster, "n2", "RESUME")
    assert cluster.wait_for_end(waiting) == "COMPLETED"


def test_a_drain_and_its_end_survive_a_crash(cluster):
    update(cluster, "n[1-2]", "DRAIN", "fans")
    update(cluster, "n2", "RESUME")
    before = cluster.output("jane", "sinfo", "-R")
    cluster.kill("scheduler")
    cluster.kill("n1")
    cluster.up()
    assert states(cluster) == ["drain", "idle"]
    assert cluster.output("jane", "sinfo", "-R") == before


def test_a_reason_stays_text(cluster):
    update(cluster, "n1", "DRAIN", "\033[2J\nState=IDLE")
    for words in (["sinfo", "-R"], ["scontrol", "show", "node", "n1"]):
        assert "?[2J?State=IDLE" in cluster.output("jane", *words)


def test_mistakes_change_nothing(cluster):
    for result, cause in [
        (update(cluster, "n1", "DRAIN", user="jane", check=False), "only an admin"),
        (cluster.run("bob", "sublet", "evacuate", "n1", check=False), "only an admin"),
        (update(cluster, "n[1-3]", "DRAIN", check=False), "no node n3"),
        (update(cluster, "n1", "DOWN", check=False), "n1 is responding"),
        (update(cluster, "n1", "DRAIN", "", check=False), "needs a reason"),
        (cluster.sublet("evacuate", check=False), "evacuate NODES"),
        (cluster.sublet("evacuate", "n1", "n2", check=False), 'unexpected "n2"'),
    ]:
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr, cause
    assert states(cluster) == ["idle", "idle"]


def test_an_evacuated_job_needs_its_old_node_no_more(cluster):
    job = start_on_n1(cluster)
    assert cluster.sublet("evacuate", "n1", "--reason", "new disk").stdout.splitlines() == [
        f"Job {job} of jane has moved to n2.",
        "No new job starts on n1 until: scontrol update NodeName=n1 State=RESUME",
    ]
    switch_off(cluster, "n1")
    assert cluster.output("jane", "sinfo", "-hR", "-o%N %E") == "n1 new disk"
    assert_ends_undisturbed(cluster, job)
    cluster.up()


def test_a_job_with_nowhere_to_go_waits_for_its_node(cluster):
    job = start_on_n1(cluster)
    for _ in range(2):
        report = cluster.sublet("evacuate", "ALL").stdout
        assert f"Job {job} of jane is parked, with its image on the disk of n1." in report
    assert "Images=1\n" in cluster.output("jane", "scontrol", "show", "node", "n1")
    switch_off(cluster, "n1")
    update(cluster, "n2", "RESUME")
    assert (cluster.job(job).state, cluster.job(job).reason) == ("SUSPENDED", "CheckpointNodeDown")
    cluster.up()
    assert cluster.wait_for_state(job, "RUNNING").nodes == "n2"
    assert_ends_undisturbed(cluster, job)


def test_jobs_that_cannot_move_run_on_and_are_named(cluster):
    locked = start_on_n1(cluster, HOLDS_A_LOCK)
    unwilling = start_on_n1(cluster, STARTS_ONCE, "--checkpoint=off", "--no-requeue")
    movable = start_on_n1(cluster)
    script = """
        srun sh -c 'touch up-$SLURM_PROCID; until [ -e stop ]; do sleep 0.02; done' &
        await up-0; await up-1; echo ready; wait; echo done
    """
    spread = start_guest(cluster, script, "-N2")
    terminal = cluster.spawn("gus", "srun", "-w", "n1", "sh", "-c", "echo $SLURM_JOB_ID; exec cat")
    interactive = int(terminal.stdout.readline())

    result = cluster.sublet("evacuate", "n1", check=False)
    assert (result.returncode, result.stderr) == (1, "sublet: error: 4 jobs still run on n1\n")
    for job, fate in [
        (locked, "still runs on n1: .*holds a lock.*scontrol requeue"),
        (unwilling, "still runs on n1: .*--checkpoint=off.*cancel it"),
        (movable, "has moved to n2"),
        (spread, r"still runs on n\[1-2\]: .*several nodes"),
        (interactive, "still runs on n1: it is interactive"),
    ]:
        assert re.search(rf"^Job {job} of \w+ {fate}", result.stdout, re.MULTILINE), result.stdout
    assert terminal.communicate("alive\n")[0] == "alive\n"
    for job in (locked, unwilling, movable, spread):
        assert_ends_undisturbed(cluster, job)
    cluster.sublet("evacuate", "n1")


def test_a_frozen_guest_moves_after_its_owner(make_cluster):
    cluster = make_cluster(f"PreemptMode=SUSPEND,GANG\n{TWO_NODES}")
    guest = start_on_n1(cluster)
    owner = reclaim(cluster, "--mem=1G")
    assert cluster.wait_for_state(guest, "SUSPENDED").reason == "Frozen"
    report = cluster.sublet("evacuate", "n1").stdout
    assert f"Job {guest} of jane has moved to n2." in report
    assert f"Job {owner} of bob is parked" in report
    assert_ends_undisturbed(cluster, guest)


def test_a_node_that_falls_silent_does_not_hold_up_an_evacuation(cluster):
    job = start_on_n1(cluster)
    os.kill(cluster.pid("n1"), signal.SIGSTOP)
    evacuation = cluster.spawn("root", "sublet", "evacuate", "n1")
    cluster.wait_until(lambda: states(cluster)[0] == "drng", "the drain")
    switch_off(cluster, "n1")
    assert f"Job {job} of jane still runs on n1: n1 is not responding" in evacuation.stdout.read()
    assert evacuation.wait() == 1
    cluster.up()
    assert_ends_undisturbed(cluster, job)


def test_the_images_of_a_lost_node_are_given_up(cluster):
    again = start_on_n1(cluster)
    once = start_on_n1(cluster, STARTS_ONCE, "--no-requeue")
    cluster.sublet("evacuate", "n[1-2]")
    switch_off(cluster, "n1")
    update(cluster, "n2", "RESUME")
    update(cluster, "n1", "DOWN", "burnt")

    assert cluster.wait_for_end(once) == "NODE_FAIL"
    assert cluster.wait_for_state(again, "RUNNING").nodes == "n2"
    assert details(cluster, again)["Restarts"] == "1"
    assert "n1" in cluster.sacct(again, "Note")["Note"]
    assert cluster.output("jane", "sinfo", "-hR", "-o%N %t %E") == "n1 down* burnt"
    cluster.up()
    assert states(cluster) == ["drain", "mix"]
    touch(cluster, "stop")
    assert cluster.wait_for_end(again) == "COMPLETED"
    assert cluster.job_output("jane", again).count("ready") == 2
