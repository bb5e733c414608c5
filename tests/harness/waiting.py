"""Waiting for conditions, with a deadline."""

import time
from pathlib import Path
from typing import Callable, TypeVar

T = TypeVar("T")

PATIENCE_S = 30.0
FIRST_PAUSE_S = 0.002
LONGEST_PAUSE_S = 0.05


class NeverHappened(AssertionError):
    pass


def wait_until(
    condition: Callable[[], T | None],
    what: str,
    timeout: float = PATIENCE_S,
    diagnose: Callable[[], str] = str,
) -> T:
    """Returns the first true value of the condition. `what` completes "waited for ..."."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = FIRST_PAUSE_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise NeverHappened(f"waited {timeout:g} s for {what}\n{diagnose()}")
        time.sleep(pause)
        pause = min(1.5 * pause, LONGEST_PAUSE_S)
    return value


def read_text(path: Path) -> str:
    """What a job has written so far: nothing, if the file is not there yet."""
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return ""
