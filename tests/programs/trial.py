"""One run of a program of the table, as a guest."""

import math
import random
import time

from program_table import Program
from work_meter import WorkMeter

from harness import Cluster, read_text

PRELUDE = "set -e -o pipefail\necho start >>starts\n"
PATIENCE_S = 600
QUEUE_INTERVAL_S = 0.2


class Trial:
    """It submits the job, in a fresh copy of the folder "prepared"."""

    def __init__(self, cluster: Cluster, program: Program):
        self.cluster = cluster
        # The path is the same for each trial, since programs print it.
        cluster.run("jane", "sh", "-c", "rm -rf trial && cp -a prepared trial")
        self.folder = cluster.work("jane") / "trial"
        options = ["-o", "output", *program.options.split()]
        self.job = cluster.sbatch(
            "jane", *options, script=PRELUDE + program.script, cwd=self.folder
        )
        self.meter = WorkMeter(cluster, self.job)
        self.places: list[str] = []  # Its nodes at each displacement.

    def count(self, field: str) -> int:
        return int(self.cluster.sacct(self.job, field)[field] or 0)

    def is_over(self) -> bool:
        return not self.cluster.queue("-j", self.job)

    def run_until(self, work_s: float) -> None:
        """Waits for it to have resumed, too. Returns sooner if the job ends."""
        asked = time.monotonic()

        def is_there() -> bool:
            nonlocal asked
            if self.meter.read() >= work_s and self.meter.attempts_seen() > len(self.places):
                return True
            if time.monotonic() < asked + QUEUE_INTERVAL_S:
                return False
            asked = time.monotonic()
            return self.is_over()

        self.cluster.wait_until(is_there, f"job {self.job} to work or end", PATIENCE_S)

    def displace(self, work_s: float, chance: random.Random) -> None:
        """An owner takes one of its nodes once it has done that much, unless it ends first."""
        cluster = self.cluster
        self.run_until(work_s)
        row = cluster.job(self.job)
        if row.state != "RUNNING":
            return
        nodes = cluster.output("root", "scontrol", "show", "hostnames", row.nodes).split()
        before = self.count("Checkpoints")
        whole_node = ["-p", "foo", "-w", chance.choice(nodes), "--exclusive"]
        owner = cluster.sbatch("bob", *whole_node, "--wrap", "exec sleep infinity")

        def has_left() -> bool:
            self.meter.read()
            return (
                self.count("Checkpoints") > before or self.count("Restarts") > 0 or self.is_over()
            )

        cluster.wait_until(has_left, f"job {self.job} to leave {row.nodes}", PATIENCE_S)
        cluster.run("bob", "scancel", owner)
        self.places.append(row.nodes)
        assert self.count("Restarts") == 0, self.output()

    def output(self) -> str:
        return read_text(self.folder / "output")

    def result(self) -> str:
        """Waits for the job, which must have started once and succeeded."""
        self.run_until(math.inf)
        assert self.cluster.job(self.job).state == "COMPLETED", self.output()
        assert read_text(self.folder / "starts") == "start\n", self.output()
        assert self.count("Restarts") == 0, self.output()
        return self.output()
