"""The command lines of Nextflow's Slurm executor, with their output read as it reads it."""

import re

import pytest
from condo import AWAIT, ONE_NODE, details, leave, park, touch

from harness import read_text

# With any other state, or none, Nextflow gives up on a task that has started.
ALIVE = {"R", "CG", "S", "ST"}

# The shape of its wrapper: the task's output goes through a named pipe in /dev/shm, a signal kills
# the task by way of ps, and the result is whatever gets into .exitcode.
WRAPPER = f"""\
set -eu
{AWAIT}
end_tree() {{
    ps -e -o pid= -o ppid= | while read -r pid parent; do
        [ "$parent" != "$1" ] || end_tree "$pid"
    done
    kill "$1" || true
}}
trap 'printf $? >.exitcode' EXIT
trap 'end_tree $task' TERM INT USR2
trap '' USR1
pipes=$(mktemp -d /dev/shm/task.XXXXXX)
mkfifo "$pipes/out"
tee .command.out <"$pipes/out" &
copier=$!
(await .command.begin; echo first; await go; echo second) >"$pipes/out" &
task=$!
touch .command.begin
wait $task
wait $copier
"""


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ONE_NODE.replace("KillWait=1", "KillWait=30"))


def submit(cluster, *requests, body=WRAPPER):
    log = cluster.work("jane") / ".command.log"
    always = ["-J nf-ALIGN_(sample_1)", f"-o {log}", "--no-requeue", "--signal B:USR2@30"]
    head = "".join(f"#SBATCH {line}\n" for line in [*always, *requests])
    cluster.write("jane", ".command.run", f"#!/bin/bash\n{head}{body}", mode=0o644)
    return re.search(
        r"Submitted batch job (\d+)", cluster.output("jane", "sbatch", ".command.run")
    )[1]


def start(cluster, *requests):
    task = submit(cluster, *requests)
    cluster.wait_for_text(cluster.work("jane") / ".command.out", "first")
    return task


def poll(cluster, scope=("-u", "jane")):
    listing = cluster.output("jane", "squeue", "--noheader", "-o", "%i %t", "-t", "all", *scope)
    return dict(re.split(r"\s+", line) for line in listing.splitlines())


def result(cluster):
    return read_text(cluster.work("jane") / ".exitcode")


@pytest.mark.parametrize("memory", ["--mem 2048M", "--mem-per-cpu 1024M"])
def test_a_task_gets_what_it_asks_for_and_every_poll_finds_it(cluster, memory):
    task = start(cluster, "-c 2", "-t 100:00:00", memory, "-p default_cpu", "-A lab")
    for scope in ["-u", "jane"], ["-p", "default_cpu", "-u", "jane"], ["--only-job-state"]:
        assert poll(cluster, scope) == {task: "R"}
    touch(cluster, "go")
    cluster.wait_for_end(task)
    assert (poll(cluster), result(cluster)) == ({task: "CD"}, "0")
    fields = cluster.sacct(task, "JobName", "AllocCPUS", "Timelimit", "Account")
    assert list(fields.values()) == ["nf-ALIGN_(sample_1)", "2", "4-04:00:00", "lab"]


def test_a_task_stays_alive_all_through_a_reclaim(cluster):
    task = start(cluster, "-t 01:00:00")
    # It polls as fast as it can, so as to see the dump and the restore too.
    loop = "until [ -e stop ]; do squeue --noheader -o '%i %t' -t all -u jane; done >polls"
    poller = cluster.spawn("jane", "sh", "-c", loop)
    polls = cluster.work("jane") / "polls"
    cluster.wait_for_text(polls, f"{task} R")
    owner = park(cluster, task)
    cluster.wait_for_text(polls, f"{task} S")
    assert result(cluster) == ""
    leave(cluster, owner)
    cluster.wait_for_state(task, "RUNNING")
    touch(cluster, "stop")
    assert poller.wait(30) == 0
    assert set(polls.read_text().splitlines()) <= {f"{task} {state}" for state in ALIVE}

    touch(cluster, "go")
    assert (cluster.wait_for_end(task), result(cluster)) == ("COMPLETED", "0")
    assert read_text(cluster.work("jane") / ".command.log") == "first\nsecond\n"
    assert details(cluster, task)["Restarts"] == "0"


def test_a_parked_task_of_an_array_keeps_its_row(cluster):
    array = submit(cluster, "--array 0-2", "-c 8", body="touch begun; exec sleep 600")
    cluster.wait_until((cluster.work("jane") / "begun").exists, "the first task")
    assert poll(cluster) == {f"{array}_0": "R", f"{array}_[1-2]": "PD"}
    park(cluster, f"{array}_0")
    assert poll(cluster) == {f"{array}_0": "S", f"{array}_[1-2]": "PD"}


def test_the_wrapper_records_a_cancellation(cluster):
    running, waiting = start(cluster, "-c 8"), submit(cluster)
    cluster.run("jane", "scancel", running, waiting)
    cluster.wait_for_empty_queue()
    assert poll(cluster) == {running: "CA", waiting: "CA"}
    assert result(cluster) == "143"
