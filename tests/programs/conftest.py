"""The fixtures of tests/e2e, and the seed from which the moments of displacement follow."""

import os
import random

import pytest

from e2e.conftest import make_cluster, pytest_runtest_makereport, testbed  # noqa: F401

SEED = os.environ.get("SUBLET_SEED") or str(random.randrange(10**9))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"To replay these moments: SUBLET_SEED={SEED}")


@pytest.fixture
def chance(request):
    """The same for a test whichever others run with it."""
    return random.Random(f"{SEED} {request.node.name}")
