"""Jobs made of holder.c, and what is done alike for whoever checkpoints them."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import Testbed, read_text, wait_until
from harness.testbed import build_tree

from .cases import PATIENCE_S


def bench_program(testbed: Testbed, name: str) -> Path:
    """A copy that every user can run."""
    program = testbed.folder / name
    if not program.exists():
        shutil.copy(build_tree() / f"bench-{name}", program)
    return program


def holder_program(testbed: Testbed) -> Path:
    return bench_program(testbed, "holder")


@dataclass(frozen=True)
class Holder:
    mib: int  # In all.
    processes: int = 1
    forks: bool = False  # Or else the script starts each, as mpirun would.

    def script(self, testbed: Testbed) -> str:
        hold = f"{holder_program(testbed)} hold {self.mib // self.processes}"
        commands = [f"{hold} {self.processes}"] if self.forks else [f"{hold} 1"] * self.processes
        return " & ".join([*commands, "wait"])

    def await_lines(self, output: Path, word: str) -> list[str]:
        """The rest of each process's line that starts with this word."""

        def all_lines() -> list[str] | None:
            lines = [line for line in read_text(output).splitlines() if line.startswith(word)]
            rests = [line.removeprefix(word).strip() for line in lines]
            return rests if len(rests) == self.processes else None

        return wait_until(all_lines, f"{word!r} in {output}", PATIENCE_S, lambda: read_text(output))

    def await_return(self, output: Path) -> float:
        """When its last process ran again. Fails unless it started once, and no word changed."""
        verdicts = self.await_lines(output, "memory")
        if set(verdicts) != {"right"} or read_text(output).count("ready") != self.processes:
            raise AssertionError(f"the job was not restored as it was\n{read_text(output)}")
        return max(map(float, self.await_lines(output, "running")))


def drop_from_cache(image: Path) -> None:
    """The files must be synced already."""
    for path in image.iterdir():
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
