"""A temporary installation of Sublet, and the users who will run it."""

import contextlib
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from .accounts import User, enter_private_accounts

REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Testbed:
    __test__ = False

    folder: Path  # Every user can reach it.
    prefix: Path  # Holds bin/ and libexec/.
    users: dict[str, User]

    def make_folder(self, stem: str) -> Path:
        """A new folder of root's that every user can read."""
        path = Path(tempfile.mkdtemp(prefix=f"{stem}-", dir=self.folder))
        path.chmod(0o755)
        return path


def build_tree() -> Path:
    return Path(os.environ.get("SUBLET_BUILD") or REPOSITORY / "build").resolve()


def install(prefix: Path) -> None:
    """The users cannot run from the build tree, which may lie in somebody's private home."""
    command = ["cmake", "--install", str(build_tree()), "--prefix", str(prefix)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"cannot install {build_tree()}; run ./run build\n{result.stderr}")


@contextlib.contextmanager
def open_testbed() -> Iterator[Testbed]:
    """Use it once in a process, before any thread starts. It changes nothing on the host."""
    if os.geteuid() != 0:
        raise PermissionError("this needs root, to act as several users and to make cgroups")
    os.umask(0o022)
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that clusters are taken down then too.
        signal.signal(number, signal.default_int_handler)
    # /tmp may be memory, and checkpoints belong on a disk.
    with tempfile.TemporaryDirectory(prefix="sublet-", dir="/var/tmp") as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        install(folder / "usr")
        yield Testbed(folder, folder / "usr", enter_private_accounts(folder))
