"""What is measured. A sample starts on an idle cluster, and gives seconds."""

import random
import time
from dataclasses import dataclass
from functools import partial
from typing import Callable

from harness import Commands, read_text
from harness.stopwatch import (
    Submission,
    read_stopwatch,
    time_to_first_line,
    timed_command,
    timed_sbatch,
    with_stopwatch,
)

from .contenders import Contender

GUESTS = 8
ARRAY_TASKS = 500
OUTPUT_BYTES = 256 << 20
PATIENCE_S = 300
SLURM_TICK_S = 1.0

SLEEPING_GUEST = """
    echo ready
    exec sleep 3600
"""
STUBBORN_GUEST = """
    trap '' TERM
    echo ready
    exec sleep 3600
"""
LARGE_GUEST = """
    #!/usr/bin/python3
    import os, time
    held = os.urandom(1 << 20) * 1024
    print("ready", flush=True)
    time.sleep(3600)
"""
# It notes when it first runs, and when it finds that it has been moved.
WATCHFUL_GUEST = """
    #!/usr/bin/python3 -S
    import os, sys, time
    while True:
        host = os.uname().nodename
        with open(sys.argv[1], "a") as arrivals:
            print(time.time(), file=arrivals)
        while os.uname().nodename == host:
            time.sleep(0.002)
"""


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    sample: Callable[[Contender], float]
    target_ratio: int | None = None  # How many times sooner than Slurm.
    no_slower_than: str | None = None  # The name of another case.
    most_slurm_samples: int | None = None


def pause_at_random() -> None:
    """Slurm acts on a tick, and samples must not fall in step with it."""
    time.sleep(random.uniform(0.2, 0.2 + SLURM_TICK_S))


def require(holds: bool, failure: str, cluster: Commands) -> None:
    if not holds:
        raise AssertionError(f"{failure}\n{cluster.diagnose()}")


def cancel_all_of(cluster: Commands, user: str) -> None:
    if jobs := cluster.queue("-u", user):
        cluster.run(user, "scancel", *(job.id for job in jobs), check=False)
    cluster.wait_until(lambda: not cluster.queue("-u", user), f"{user}'s jobs to end", PATIENCE_S)


def clear(cluster: Commands) -> None:
    """The guests go first, or they would move back in."""
    cancel_all_of(cluster, "jane")
    cancel_all_of(cluster, "bob")


def take_back_n1(cluster: Commands, pauses: bool = True) -> tuple[Submission, float]:
    if pauses:
        pause_at_random()
    options = ["--partition=foo", "--nodelist=n1", "--cpus-per-task=8"]
    return time_to_first_line(cluster, "bob", *options, then="exec sleep 3600")


def reclaim(script: str, memory_mib: int, contender: Contender) -> float:
    cluster = contender.cluster
    options = ["--requeue", "--nodelist=n1", f"--mem={memory_mib}"]
    for guest in [cluster.sbatch("jane", *options, script=script) for _ in range(GUESTS)]:
        cluster.wait_for_output("jane", guest, "ready", PATIENCE_S)

    def guests_that_are(state: str) -> int:
        return sum(job.state == state for job in cluster.queue("-u", "jane"))

    require(guests_that_are("RUNNING") == GUESTS, "the guests do not all run", cluster)
    _, seconds = take_back_n1(cluster)
    cluster.wait_until(
        lambda: guests_that_are(contender.displaced_state) == GUESTS,
        f"every guest to be {contender.displaced_state}",
        PATIENCE_S,
    )
    return seconds


def resume(contender: Contender) -> float:
    cluster = contender.cluster
    # The guest must be free to run anywhere, so it is led to n1 by blocking the other nodes.
    blocker = cluster.sbatch("gus", "-N3", "-w", "n[2-4]", "--exclusive", script=SLEEPING_GUEST)
    cluster.wait_for_output("gus", blocker, "ready", PATIENCE_S)
    arrivals = cluster.write("jane", "arrivals", "")
    script = cluster.write("jane", "watchful.py", WATCHFUL_GUEST)
    guest = cluster.sbatch("jane", "--requeue", script, arrivals)
    cluster.wait_for_text(arrivals, "\n", PATIENCE_S)
    cancel_all_of(cluster, "gus")
    require(cluster.job(guest).nodes == "n1", "the guest is not on n1", cluster)

    owner, _ = take_back_n1(cluster)
    cluster.wait_until(
        lambda: read_text(arrivals).count("\n") == 2, "the guest to run again", PATIENCE_S
    )
    moved = cluster.job(guest)
    require(moved.state == "RUNNING" and moved.nodes != "n1", "the guest has not moved", cluster)
    return float(read_text(arrivals).split()[1]) - owner.began


def start(contender: Contender) -> float:
    pause_at_random()
    return time_to_first_line(contender.cluster, "jane")[1]


def submit(contender: Contender) -> float:
    pause_at_random()
    submission = timed_sbatch(contender.cluster, "jane", "--wrap", "true")
    contender.cluster.wait_for_empty_queue(PATIENCE_S)
    return submission.returned - submission.began


def status(contender: Contender) -> float:
    cluster = contender.cluster
    job = cluster.sbatch("jane", "--hold", "--wrap", "true")
    pause_at_random()
    listing, seconds = timed_command(cluster, "jane", f"squeue -j {job}")
    require(f" {job} default_c " in listing, "the job is not listed", cluster)
    return seconds


def array(contender: Contender) -> float:
    cluster = contender.cluster
    pause_at_random()
    submission = timed_sbatch(cluster, "jane", f"--array=1-{ARRAY_TASKS}", "--wrap", "true")
    cluster.wait_for_empty_queue(PATIENCE_S)
    seconds = time.time() - submission.began
    outputs = list(cluster.work("jane").glob(f"slurm-{submission.job}_*.out"))
    require(len(outputs) == ARRAY_TASKS, f"only {len(outputs)} tasks ran", cluster)
    return seconds


def srun(contender: Contender) -> float:
    pause_at_random()
    return timed_command(contender.cluster, "jane", "srun true")[1]


def step(contender: Contender) -> float:
    cluster = contender.cluster
    pause = f"sleep {random.uniform(0.2, 0.2 + SLURM_TICK_S):.3f}"
    job = cluster.sbatch("jane", script=f"{pause}\n{with_stopwatch('srun true')}")
    return read_stopwatch(cluster.wait_for_output("jane", job, "\n", PATIENCE_S))[1]


def output(tasks: int, contender: Contender) -> float:
    cluster = contender.cluster
    line = "x" * 63
    lines = f"yes {line} | head -c {OUTPUT_BYTES // tasks}"
    pause_at_random()
    count, seconds = timed_command(cluster, "jane", f"srun -n{tasks} sh -c '{lines}' | wc -c")
    require(int(count) == OUTPUT_BYTES, f"{count} bytes came through", cluster)
    return seconds


CASES = [
    Case(
        "reclaim",
        f"Reclaim from {GUESTS} sleeping guests",
        partial(reclaim, SLEEPING_GUEST, 500),
        target_ratio=50,
    ),
    Case(
        "reclaim-large",
        f"Reclaim from {GUESTS} guests of 1 GiB",
        partial(reclaim, LARGE_GUEST, 1200),
        no_slower_than="reclaim",
    ),
    Case(
        "reclaim-stubborn",
        f"Reclaim from {GUESTS} that ignore SIGTERM",
        partial(reclaim, STUBBORN_GUEST, 500),
        no_slower_than="reclaim",
        most_slurm_samples=3,  # Each takes half a minute.
    ),
    Case("resume", "A displaced guest runs again", resume, target_ratio=20),
    Case("start", "Start on an idle cluster", start),
    Case("submit", "One sbatch", submit, target_ratio=2),
    Case("status", "squeue -j for one job", status, target_ratio=2),
    Case("array", f"An array of {ARRAY_TASKS} `true`", array),
    Case("srun", "`srun true`", srun, target_ratio=8),
    Case("step", "The same inside a job", step, target_ratio=10),
    Case("output", f"{OUTPUT_BYTES >> 20} MiB of lines through srun", partial(output, 1), 2),
    Case("output-tasks", "The same from 4 tasks", partial(output, 4), 2),
]
