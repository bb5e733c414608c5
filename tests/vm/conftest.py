"""These tests run only in the guest that tests/vm/boot starts, with the fixtures of tests/e2e."""

import os

import pytest

from e2e.conftest import cluster, make_cluster, pytest_runtest_makereport, testbed  # noqa: F401


def pytest_runtest_setup(item):
    if "SUBLET_VM" not in os.environ:
        pytest.exit("tests/vm is only for the virtual machine: use ./run test vm")
