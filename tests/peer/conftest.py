"""Fixtures that give a module's tests Sublet and a real Slurm, both with the same site.

SLURM_PEER_DIR and SLURM_PEER_PORT say where that Slurm lies and listens; see bench/slurm-peer.
"""

import contextlib
from collections import Counter
from typing import NamedTuple

import pytest

from bench import contenders
from harness import Cluster, Commands, open_testbed

# The tuned profile forgets a job two seconds after its end.
SHARED_SETTINGS = "ClusterName=peer\nMinJobAge=3600\n"


class Pair(NamedTuple):
    sublet: Cluster
    slurm: Commands


@pytest.fixture(scope="session")
def testbed():
    with open_testbed() as testbed:
        yield testbed


@pytest.fixture(scope="module")
def make_pair(testbed):
    """make_pair(nodes, cpus, extra) returns both clusters, up, and takes down the pair before it.

    A node declares 2000 MiB for each CPU. All are in partition default_cpu, and group foo owns the
    first half as partition foo. `extra` has more lines for both configurations.
    """
    with contextlib.ExitStack() as stack:

        def make(nodes=4, cpus=8, extra=""):
            stack.close()
            extra = SHARED_SETTINGS + extra
            sublet = stack.enter_context(Cluster(testbed, contenders.site(nodes, cpus) + extra))
            slurm = stack.enter_context(contenders.slurm(testbed, nodes, cpus, extra))
            return Pair(sublet, slurm.cluster)

        yield make


def pytest_terminal_summary(terminalreporter):
    """Counts the command lines of the differential run by their outcome."""
    reports = terminalreporter.stats.get("passed", [])
    outcomes = Counter(filter(None, (dict(each.user_properties).get("tally") for each in reports)))
    if outcomes:
        identical = outcomes.pop("identical", 0)
        terminalreporter.write_line(f"{identical} lines identical, {outcomes.total()} excepted")
        for outcome, count in outcomes.most_common():
            terminalreporter.write_line(f"{count:5} {outcome}")
