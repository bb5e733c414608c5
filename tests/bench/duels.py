"""What Sublet's checkpoints cost. A sample of Sublet and one of its rival are taken in turn."""

import os
import select
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable

from harness import Cluster, Testbed
from harness.stopwatch import timed_sbatch

from . import stock_criu
from .cases import PATIENCE_S, SLEEPING_GUEST, cancel_all_of, require
from .holder import Holder, drop_from_cache, holder_program

SPARE_MIB = 64
OWNER = ["--partition=foo", "--nodelist=n1", "--cpus-per-task=8", "--wrap", "exec sleep 3600"]
WORK = "work 16 200"


@dataclass(frozen=True)
class Figure:
    title: str
    target_ratio: float | None = None  # The rival's time over Sublet's is at least this.


@dataclass(frozen=True)
class Duel:
    """A sample gives seconds for each figure."""

    name: str
    title: str
    figures: list[Figure]
    ours: Callable[[Cluster], list[float]]
    theirs: Callable[[Testbed], list[float]]


def start_holder(holder: Holder, cluster: Cluster, *options: str) -> tuple[int, Path]:
    (cluster.work("jane") / "go").unlink(missing_ok=True)
    memory = f"--mem={holder.mib + SPARE_MIB}"
    guest = cluster.sbatch("jane", memory, *options, script=holder.script(cluster.testbed))
    output = cluster.work("jane") / f"slurm-{guest}.out"
    holder.await_lines(output, "ready")
    return guest, output


def displace(cluster: Cluster, guest: int) -> tuple[int, float, float]:
    """Returns the owner, when it was submitted, and when the guest's first process on n1 died."""
    tree = Path((cluster.dir / "spool/n1/cgroups").read_text().splitlines()[0])
    (members,) = tree.glob(f"job-{guest}.*/cgroup.procs")
    processes = [os.pidfd_open(int(pid)) for pid in members.read_text().split()]
    owner = timed_sbatch(cluster, "bob", *OWNER)
    require(bool(select.select(processes, [], [], PATIENCE_S)[0]), "the guest stays", cluster)
    died = time.time()
    for process in processes:
        os.close(process)
    return owner.job, owner.began, died


def dump_and_restore(holder: Holder, cluster: Cluster) -> list[float]:
    guest, output = start_holder(holder, cluster, "--nodelist=n1")
    owner, submitted, died = displace(cluster, guest)
    parked = cluster.wait_for_state(guest, "SUSPENDED", PATIENCE_S)
    require(parked.reason == "Checkpointed", "the guest has no image", cluster)

    cluster.write("jane", "go", "")
    (image,) = cluster.dir.glob(f"spool/n1/attempts/{guest}.*/image")
    drop_from_cache(image)
    began = float(cluster.output("bob", "bash", "-c", f"echo $EPOCHREALTIME; scancel {owner}"))
    return [died - submitted, holder.await_return(output) - began]


def move(holder: Holder, cluster: Cluster) -> list[float]:
    blocker = cluster.sbatch("gus", "-N3", "-w", "n[2-4]", "--exclusive", script=SLEEPING_GUEST)
    cluster.wait_for_output("gus", blocker, "ready", PATIENCE_S)
    guest, output = start_holder(holder, cluster)
    cancel_all_of(cluster, "gus")
    _, submitted, _ = displace(cluster, guest)
    cluster.write("jane", "go", "")
    return [holder.await_return(output) - submitted]


def stock_round_trip(holder: Holder, testbed: Testbed) -> list[float]:
    return [sum(stock_criu.dump_and_restore(holder, testbed))]


def work_in_job(cluster: Cluster) -> list[float]:
    job = cluster.sbatch("jane", "--wrap", f"{holder_program(cluster.testbed)} {WORK}")
    return [float(cluster.wait_for_output("jane", job, "\n", PATIENCE_S))]


def work_outside(testbed: Testbed) -> list[float]:
    with os.popen(f"{holder_program(testbed)} {WORK}") as output:
        return [float(output.read())]


def image_duel(name: str, title: str, holder: Holder) -> Duel:
    return Duel(
        name,
        f"{title}, against stock CRIU",
        [Figure(f"{title}: a synced image", 4), Figure(f"{title}: a cold restore", 2)],
        partial(dump_and_restore, holder),
        partial(stock_criu.dump_and_restore, holder),
    )


DUELS = [
    image_duel("image-1g", "1 GiB in one process", Holder(1024)),
    image_duel("image-1g-ranks", "1 GiB in 4 programs", Holder(1024, 4)),
    image_duel("image-1g-forks", "1 GiB in 4 forks", Holder(1024, 4, forks=True)),
    image_duel("image-4g", "4 GiB in one process", Holder(4096)),
    image_duel("image-4g-ranks", "4 GiB in 4 programs", Holder(4096, 4)),
    image_duel("image-4g-forks", "4 GiB in 4 forks", Holder(4096, 4, forks=True)),
    Duel(
        "move",
        "1 GiB moves to another node, against stock CRIU on one",
        [Figure("1 GiB runs on another node")],
        partial(move, Holder(1024)),
        partial(stock_round_trip, Holder(1024)),
    ),
    Duel(
        "undisturbed",
        "A job that is never displaced, against the same outside",
        [Figure("A job that is never displaced", 0.99)],
        work_in_job,
        work_outside,
    ),
]
