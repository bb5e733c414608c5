"""The two clusters: four nodes of eight CPUs, of which group foo owns n1 and n2."""

import contextlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from harness import Cluster, Commands, Testbed

PEER = Path(__file__).with_name("slurm-peer")

# The same site as slurm-peer's. A node has room for an owner beside eight guests of 1 GiB.
SITE = """\
DefMemPerCPU=500
NodeName=n[1-4] CPUs=8 RealMemory=16000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n[1-2] Owner=foo
"""

SUBLET, SLURM = "Sublet", "Slurm"


@dataclass(frozen=True)
class Contender:
    name: str
    version: str
    cluster: Commands
    displaced_state: str  # What squeue shows once a guest has wholly left its node.
    pid_file: Path  # Of its scheduler.


def sublet(cluster: Cluster) -> Contender:
    version = cluster.output("root", "sublet", "--version")
    return Contender(SUBLET, version, cluster, "SUSPENDED", cluster.dir / "scheduler.pid")


@contextlib.contextmanager
def slurm(testbed: Testbed) -> Iterator[Contender]:
    ask = 'eval "$("$0" env)" && echo "${PATH%%:*}" && echo "$SLURM_CONF"'
    bin_dir, config = subprocess.check_output(["bash", "-c", ask, PEER], text=True).splitlines()
    cluster = Commands(testbed, testbed.make_folder("slurm"), Path(bin_dir), {"SLURM_CONF": config})
    try:
        subprocess.run([str(PEER), "up", "tuned"], stdout=sys.stderr, check=True)
        version = cluster.output("root", "sinfo", "--version")
        pid_file = Path(config).parent / "pid" / "slurmctld"
        yield Contender(SLURM, f"{version}, tuned", cluster, "PENDING", pid_file)
    finally:
        cluster.close()
        subprocess.run([str(PEER), "down"], stdout=sys.stderr, check=True)
