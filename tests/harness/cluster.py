"""A local Sublet cluster, with real daemons."""

import fcntl
import os
import select
import shutil
import signal
import struct
import subprocess
import textwrap
from pathlib import Path
from typing import Any

from .commands import Commands, Word
from .leftovers import listed_cgroups, processes_using
from .testbed import Testbed
from .waiting import PATIENCE_S, NeverHappened, read_text, wait_until

CONDO = """\
NodeName=n[1-4] CPUs=8 RealMemory=8000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n[1-2] Owner=foo
"""

STRUCT_FLOCK = struct.Struct("hhqqi4x")
LOG_TAIL_LINES = 25


class Cluster(Commands):
    """It is down until up(). As a context manager it is up, and is closed at the end.

    Daemons go by name: "scheduler", or the name of an executor's node. `admin` is the user who
    runs them.
    """

    def __init__(self, testbed: Testbed, config: str = CONDO, admin: str = "root"):
        folder = testbed.make_folder("cluster")
        self.admin = admin
        self.dir = folder / "cluster" if admin == "root" else folder / admin / "cluster"
        self.config_path = folder / "site.conf"
        self.config_path.write_text(textwrap.dedent(config).lstrip("\n"))
        self._cgroups: set[Path] = set()
        super().__init__(testbed, folder, testbed.prefix / "bin", {"SUBLET_CLUSTER": str(self.dir)})

    def __enter__(self) -> "Cluster":
        try:
            self.up()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def sublet(self, *argv: Word, **options: Any) -> "subprocess.CompletedProcess[str]":
        """Runs `sublet` as the admin. The options are those of run()."""
        __tracebackhide__ = True
        self._cgroups |= listed_cgroups(self.dir)
        return self.run(self.admin, "sublet", *argv, **options)

    def up(self) -> None:
        """Starts every daemon that is dead, and returns when jobs can run."""
        self.sublet("up", "--config", self.config_path)

    def down(self) -> None:
        """Stops the cluster, and fails if a process or a cgroup of it is left."""
        super().close()
        self.sublet("down")
        wait_until(
            lambda: not processes_using(self.folder),
            "the cluster's processes to end",
            timeout=5,
            diagnose=lambda: str(processes_using(self.folder)),
        )
        if left := sorted(str(path) for path in self._cgroups if path.exists()):
            raise AssertionError(f"sublet down left the cgroups {left}")

    def close(self) -> None:
        self.down()
        shutil.rmtree(self.folder)

    def pid(self, daemon: str) -> int | None:
        """The holder of the lock on its pid file, or None if it is dead."""
        try:
            with open(self.dir / f"{daemon}.pid") as pid_file:
                query = STRUCT_FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, 0, 0, 0)
                kind, *_, pid = STRUCT_FLOCK.unpack(fcntl.fcntl(pid_file, fcntl.F_GETLK, query))
        except FileNotFoundError:
            return None
        return None if kind == fcntl.F_UNLCK else int(pid)

    def kill(self, daemon: str, number: int = signal.SIGKILL) -> None:
        """Sends a signal that ends the daemon, and waits for that."""
        pid = self.pid(daemon)
        if pid is None:
            raise AssertionError(f"{daemon} is dead already\n{self.logs()}")
        with os.fdopen(os.pidfd_open(pid)) as pidfd:
            signal.pidfd_send_signal(pidfd.fileno(), number)
            if not select.select([pidfd], [], [], PATIENCE_S)[0]:
                raise NeverHappened(f"{daemon} survives signal {number}\n{self.logs()}")

    def sacct(self, job: int | str, *fields: str) -> dict[str, str]:
        """These fields of the accounts of one job or task, such as "State" and "ExitCode"."""
        row = self.output("root", "sacct", "-X", "-n", "-P", "-j", job, "-o", ",".join(fields))
        return dict(zip(fields, row.split("|"), strict=True))

    def wait_for_end(self, job: int | str, timeout: float = PATIENCE_S) -> str:
        """Returns the final state of one job or task, such as "COMPLETED"."""
        __tracebackhide__ = True
        self.wait_until(lambda: not self.queue("-j", job), f"job {job} to end", timeout)
        return self.job(job).state

    def log(self, daemon: str) -> str:
        return read_text(self.dir / "log" / f"{daemon}.log")

    def logs(self) -> str:
        """The end of each daemon's log."""
        text = ""
        for path in sorted(self.dir.glob("log/*.log")):
            text += f"--- {path.name}{'' if self.pid(path.stem) else ' (dead)'}\n"
            text += "".join(read_text(path).splitlines(True)[-LOG_TAIL_LINES:])
        return text

    def diagnose(self) -> str:
        return (super().diagnose() if self.pid("scheduler") else "") + self.logs()
