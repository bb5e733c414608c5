"""Fixtures that give each test a fresh cluster, and check that nothing of it is left afterwards.

The users are jane and gus (guests), bob and fiona (group foo), carol (group bar) and root.
"""

import contextlib

import pytest

from harness import CONDO, Cluster, NeverHappened, open_testbed

CLUSTERS = pytest.StashKey[list[Cluster]]()


@pytest.fixture(scope="session")
def testbed():
    with open_testbed() as testbed:
        yield testbed


@pytest.fixture
def make_cluster(testbed, request):
    """make_cluster(config) returns a cluster that is up, unless start=False is given."""
    clusters = request.node.stash[CLUSTERS] = []
    with contextlib.ExitStack() as stack:

        def make(config=CONDO, *, start=True, admin="root"):
            cluster = Cluster(testbed, config, admin)
            stack.callback(cluster.close)
            clusters.append(cluster)
            if start:
                cluster.up()
            return cluster

        yield make


@pytest.fixture
def cluster(make_cluster):
    """Nodes n1 to n4 of 8 CPUs and 8000 MiB each, of which group foo owns n1 and n2."""
    return make_cluster()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and call.when == "call" and not call.excinfo.errisinstance(NeverHappened):
        for cluster in item.stash.get(CLUSTERS, []):
            report.sections.append((f"Logs of {cluster.dir}", cluster.logs()))
