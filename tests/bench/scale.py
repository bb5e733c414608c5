"""Long queues and large sites. Each trial sets up its own clusters, and gives rows of a table."""

import contextlib
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable, Iterator

from harness import Cluster, Commands, Testbed
from harness.stopwatch import timed_command, timed_sbatch
from harness.testbed import build_tree

from .cases import GUESTS, PATIENCE_S, SLEEPING_GUEST, pause_at_random, require, take_back_n1
from .contenders import SITE, Contender, slurm, sublet
from .holder import bench_program
from .report import summary, verdict

CURIE = Path(__file__).parents[3] / "shared/data/traces/CEA-Curie-2011-2.1-cln.swf.xz"
LONG_QUEUE = 50_000
MILLION = 1_000_000
EVENTS = 200_000
FILLING_PATIENCE_S = 1800

# Two loops of sbatch, whose jobs have names of their own and 8 * 5 * 7 shapes.
SUBMIT_MANY = """
    for loop in 0 1; do
        for ((i = loop; i < $0; i += 2)); do
            sbatch -J "run-$i" -c $((i % 8 + 1)) --mem=$((i % 5 * 500 + 500)) \\
                -t $((i % 7 * 60 + 30)) --wrap true >/dev/null || exit
        done &
    done
    wait -n && wait -n
"""

Row = tuple[str, str, str, str]  # What was measured, the figure, what it is held against, target.


@dataclass(frozen=True)
class Settings:
    testbed: Testbed
    samples: int
    with_slurm: bool


@dataclass(frozen=True)
class Trial:
    name: str
    title: str
    run: Callable[[Settings], Iterator[Row]]


def time_events(pending: int) -> dict[str, list[float]]:
    command = [str(build_tree() / "bench-events"), str(pending), str(EVENTS)]
    output = subprocess.check_output(command, text=True)
    print(f"{pending} pending:\n{output}", file=sys.stderr)
    return {
        name: [float(word) for word in rest] for name, *rest in map(str.split, output.splitlines())
    }


def events(_: Settings) -> Iterator[Row]:
    tenth, whole = time_events(MILLION // 10), time_events(MILLION)
    for title, column, limit in [("median", 1, 100), ("99.9th percentile", 3, 5000)]:
        small, large = tenth["all"][column], whole["all"][column]
        yield (
            f"An event of the core, {title}",
            f"{large:.0f} µs",
            f"{small:.0f} µs at a tenth",
            f"{limit} µs: {verdict(large < limit)}; twice: {verdict(large <= 2 * small)}",
        )
    for kind in "submission", "reclaim", "end", "checkpoint", "tick":
        ours, fewer = (f"{each[kind][1]:.0f}; {each[kind][3]:.0f} µs" for each in (whole, tenth))
        yield f"  {kind}: median; 99.9th", ours, f"{fewer} at a tenth", ""


def curie(settings: Settings) -> Iterator[Row]:
    if not CURIE.exists():
        yield "The Curie trace", "skipped", f"there is no {CURIE.name}", ""
        return
    command = [str(settings.testbed.prefix / "bin/sublet"), "sim", "--cpus=93312", str(CURIE)]
    seconds = []
    for _ in range(min(settings.samples, 3)):
        began = time.monotonic()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.monotonic() - began)
    yield "The Curie trace replays", summary(seconds), "", f"10 s: {verdict(median(seconds) < 10)}"


def block(cluster: Commands, *options: str) -> None:
    """Until the cluster is taken down."""
    job = cluster.sbatch("gus", "--exclusive", "--time=600", *options, script=SLEEPING_GUEST)
    cluster.wait_for_output("gus", job, "ready", PATIENCE_S)


def resident_mib(contender: Contender) -> float:
    status = Path(f"/proc/{int(contender.pid_file.read_text())}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


def time_listing(cluster: Commands) -> float:
    pause_at_random()
    lines, seconds = timed_command(cluster, "jane", "squeue | wc -l")
    require(int(lines) == LONG_QUEUE + 2, f"squeue printed {lines} lines", cluster)
    return seconds


def long_queue(settings: Settings) -> Iterator[Row]:
    testbed = settings.testbed
    with contextlib.ExitStack() as stack:
        peers = [stack.enter_context(slurm(testbed))] if settings.with_slurm else []
        contenders = [sublet(stack.enter_context(Cluster(testbed, SITE))), *peers]
        for each in contenders:
            print(f"Submitting {LONG_QUEUE} jobs to {each.name}", file=sys.stderr)
            block(each.cluster, "-N4")
            each.cluster.run(
                "jane", "bash", "-c", SUBMIT_MANY, LONG_QUEUE, timeout=FILLING_PATIENCE_S
            )
        turns = [
            [time_listing(each.cluster) for each in contenders] for _ in range(settings.samples)
        ]
        times = [list(seconds) for seconds in zip(*turns)]
        sizes = [resident_mib(each) for each in contenders]
    title = f"with {LONG_QUEUE:,} pending"
    if not peers:
        yield f"Memory {title}", f"{sizes[0]:.1f} MiB", "", ""
        yield f"squeue {title}", summary(times[0]), "", ""
        return
    less, sooner = sizes[1] / sizes[0], median(times[1]) / median(times[0])
    yield (
        f"Memory {title}",
        f"{sizes[0]:.1f} MiB",
        f"Slurm: {sizes[1]:.0f} MiB",
        f"10x: {verdict(less >= 10)} ({less:.1f}x)",
    )
    yield (
        f"squeue {title}",
        summary(times[0]),
        f"Slurm: {summary(times[1])}",
        f"5x: {verdict(sooner >= 5)} ({sooner:.1f}x)",
    )


def crowd(cluster: Cluster) -> list[int]:
    """Fills all nodes, n1 with guests that come before every other job. Returns those."""
    block(cluster, "-N3", "--nodelist=n[2-4]")
    options = ["--nodelist=n1", "--nice=-1000000", "--time=600"]
    guests = [cluster.sbatch("root", *options, script=SLEEPING_GUEST) for _ in range(GUESTS)]
    for guest in guests:
        cluster.wait_for_output("root", guest, "ready", PATIENCE_S)
    return guests


@contextlib.contextmanager
def listing_under_way(cluster: Cluster) -> Iterator[None]:
    """Fails unless the scheduler is still sending it when the body ends."""
    lister = cluster.spawn("jane", "squeue", "--noheader", "--format=%i", "--name=none")
    statm = Path(f"/proc/{lister.pid}/statm")
    cluster.wait_until(lambda: int(statm.read_text().split()[1]) > 1000, "the listing to begin")
    yield
    sockets = [fd for fd in Path(f"/proc/{lister.pid}/fd").iterdir() if int(fd.name) > 2]
    require(bool(sockets), "the listing ended too soon", cluster)
    lister.communicate()


def time_reclaim_and_sbatch(
    cluster: Cluster, guests: list[int], lists: bool
) -> tuple[float, float]:
    def all_are(state: str) -> bool:
        jobs = cluster.queue("-j", ",".join(map(str, guests)))
        images = list(cluster.dir.glob("spool/n1/attempts/*/image"))
        return all(job.state == state for job in jobs) and (state != "RUNNING" or not images)

    pause_at_random()
    with listing_under_way(cluster) if lists else contextlib.nullcontext():
        submission = timed_sbatch(cluster, "jane", "--time=600", "--wrap", "true")
        owner, reclaim = take_back_n1(cluster, pauses=False)
    cluster.wait_until(lambda: all_are("SUSPENDED"), "the guests to be parked", PATIENCE_S)
    cluster.run("bob", "scancel", owner.job)
    cluster.wait_until(lambda: all_are("RUNNING"), "the guests to resume", PATIENCE_S)
    return reclaim, submission.returned - submission.began


def time_restart(cluster: Cluster) -> float:
    cluster.kill("scheduler")
    began = time.monotonic()
    cluster.up()
    cluster.run("jane", "squeue", "-j", MILLION)
    return time.monotonic() - began


def million(settings: Settings) -> Iterator[Row]:
    with Cluster(settings.testbed, SITE) as idle, Cluster(settings.testbed, SITE) as busy:
        idle_guests, guests = crowd(idle), crowd(busy)
        print(f"Submitting {MILLION} jobs", file=sys.stderr)
        flood = bench_program(settings.testbed, "flood")
        for user in "jane", "carol", "fiona", "gus":
            busy.run(user, flood, MILLION // 4, "default_cpu", 4, 8, timeout=FILLING_PATIENCE_S)
        cases = [(idle, idle_guests, False), (busy, guests, False), (busy, guests, True)]
        turns = [
            [time_reclaim_and_sbatch(*case) for case in cases] for _ in range(settings.samples)
        ]
        size = resident_mib(sublet(busy))
        restarts = [time_restart(busy) for _ in range(min(settings.samples, 3))]
    for column, name in enumerate(["Reclaim", "sbatch"]):
        quiet, *loaded = ([turn[case][column] for turn in turns] for case in range(len(cases)))
        for when, seconds in zip(["with a million pending", "during their listing"], loaded):
            ratio = median(seconds) / median(quiet)
            goal = f"twice: {verdict(ratio <= 2)} ({ratio:.2f} as long)"
            yield f"{name} {when}", summary(seconds), f"idle: {summary(quiet)}", goal
    yield "A restart answers", summary(restarts), "", f"5 s: {verdict(median(restarts) < 5)}"
    yield "Memory with a million pending", f"{size:.0f} MiB", "", ""


SCALE_TRIALS = [
    Trial("events", "The core alone, with 10,000 nodes and a million jobs", events),
    Trial("curie", "Replaying the Curie trace", curie),
    Trial("queue", f"{LONG_QUEUE:,} pending jobs, beside Slurm", long_queue),
    Trial("million", "A million pending jobs in the real daemon", million),
]
