"""The two clusters: four nodes of eight CPUs, of which group foo owns n1 and n2."""

import contextlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from harness import Cluster, Commands, Testbed

PEER = Path(__file__).with_name("slurm-peer")


def site(nodes: int = 4, cpus: int = 8) -> str:
    """The same site as slurm-peer's. A node has room for an owner beside eight guests of 1 GiB."""
    return (
        "DefMemPerCPU=500\n"
        f"NodeName=n[1-{nodes}] CPUs={cpus} Sockets=1 RealMemory={cpus * 2000}\n"
        "PartitionName=default_cpu Nodes=ALL Default=YES\n"
        f"PartitionName=foo Nodes=n[1-{(nodes + 1) // 2}] Owner=foo\n"
    )


SITE = site()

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
def slurm(testbed: Testbed, nodes: int = 4, cpus: int = 8, extra: str = "") -> Iterator[Contender]:
    """`extra` has more lines for its configuration."""
    ask = 'eval "$("$0" env)" && echo "${PATH%%:*}" && echo "$SLURM_CONF"'
    bin_dir, config = subprocess.check_output(["bash", "-c", ask, PEER], text=True).splitlines()
    cluster = Commands(testbed, testbed.make_folder("slurm"), Path(bin_dir), {"SLURM_CONF": config})
    try:
        up = [str(PEER), "up", "tuned", str(nodes), str(cpus)]
        variables = {**os.environ, "SLURM_PEER_EXTRA": extra} if extra else None
        subprocess.run(up, env=variables, stdout=sys.stderr, check=True)
        version = cluster.output("root", "sinfo", "--version")
        pid_file = Path(config).parent / "pid" / "slurmctld"
        yield Contender(SLURM, f"{version}, tuned", cluster, "PENDING", pid_file)
    finally:
        cluster.close()
        subprocess.run([str(PEER), "down"], stdout=sys.stderr, check=True)
