"""How far a job has got, in seconds of CPU time, which other load on the machine hardly changes."""

import re
from pathlib import Path

from harness import Cluster, read_text
from harness.leftovers import listed_cgroups


def field(path: Path, label: str) -> str | None:
    """None if the process or the cgroup has gone."""
    try:
        match = re.search(rf"^{label}\s+(\S+)", path.read_text(), re.MULTILINE)
    except OSError:
        return None
    return match[1] if match else None


def holds_only_the_job(cgroup: Path) -> bool:
    """What restores a job runs in its cgroup too, but has capabilities."""
    try:
        members = read_text(cgroup / "cgroup.procs").split()
    except OSError:
        return False
    rights = [field(Path("/proc", pid, "status"), "CapPrm:") for pid in members]
    return bool(members) and not any(int(mask or "0", 16) for mask in rights)


class WorkMeter:
    """It adds up all nodes and attempts, leaving out restores, and must be read often."""

    def __init__(self, cluster: Cluster, job: int):
        self._trees = listed_cgroups(cluster.dir)
        self._pattern = f"job-{job}.*/cgroup.freeze"
        self._first: dict[Path, int] = {}
        self._last: dict[Path, int] = {}

    def read(self) -> float:
        for cgroup in (file.parent for tree in self._trees for file in tree.glob(self._pattern)):
            counts = cgroup in self._first or holds_only_the_job(cgroup)
            if counts and (used := field(cgroup / "cpu.stat", "usage_usec")):
                self._first.setdefault(cgroup, int(used))
                self._last[cgroup] = int(used)
        return (sum(self._last.values()) - sum(self._first.values())) / 1e6

    def attempts_seen(self) -> int:
        """Those in which it was found running, and not just being restored."""
        return len({cgroup.name for cgroup in self._first})
