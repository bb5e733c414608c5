"""The fixtures of tests/e2e, and a cluster on which the engines' jobs start on n1."""

import pytest
from condo import TWO_NODES
from workflow import Workflow

from e2e.conftest import make_cluster, pytest_runtest_makereport, testbed  # noqa: F401


@pytest.fixture
def cluster(make_cluster):  # noqa: F811
    return make_cluster(TWO_NODES)


@pytest.fixture
def workflow(cluster):
    return Workflow(cluster)
