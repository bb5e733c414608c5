"""Real clusters and real Unix users for the tests, the demo and the benchmark."""

from .cluster import CONDO, Cluster
from .commands import CommandFailed, Commands, Job
from .testbed import Testbed, open_testbed
from .waiting import NeverHappened, read_text, wait_until

__all__ = [
    "CONDO",
    "Cluster",
    "CommandFailed",
    "Commands",
    "Job",
    "NeverHappened",
    "Testbed",
    "open_testbed",
    "read_text",
    "wait_until",
]
