"""Shared libraries for the daemons, which take no LD_LIBRARY_PATH from `sublet up`."""

import contextlib
import subprocess
from pathlib import Path
from typing import Iterator

from .testbed import Testbed

CACHE = "/etc/ld.so.cache"


@contextlib.contextmanager
def preferred_libraries(testbed: Testbed, folder: Path) -> Iterator[None]:
    """Programs find the folder's libraries first. The testbed keeps that from the host."""
    cache = testbed.make_folder("libraries") / "cache"
    subprocess.run(["ldconfig", "-X", "-C", cache, folder], check=True, capture_output=True)
    subprocess.run(["mount", "--bind", cache, CACHE], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", CACHE], check=True)
