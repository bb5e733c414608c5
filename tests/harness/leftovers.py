"""Finding the processes and cgroups that belong to a cluster."""

import os
from pathlib import Path

from .waiting import read_text


def listed_cgroups(cluster_dir: Path) -> set[Path]:
    """The cgroups that the executors say are theirs, until `sublet down` removes the lists."""
    lists = cluster_dir.glob("spool/*/cgroups")
    return {Path(line) for listing in lists for line in read_text(listing).splitlines()}


def processes_using(folder: Path) -> dict[int, str]:
    """The command line of each process that works in the folder or was told about it."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            command = (process / "cmdline").read_bytes()
            clues = command + (process / "environ").read_bytes()
            clues += os.fsencode(os.readlink(process / "cwd"))
        except OSError:  # It has ended, or is a kernel thread.
            continue
        if os.fsencode(folder) in clues:
            found[int(process.name)] = command.replace(b"\0", b" ").decode(errors="replace")
    return found
