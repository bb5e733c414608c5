"""Slurm's commands, run as the testbed's users against a cluster of any make."""

import contextlib
import os
import shlex
import signal
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, TypeVar

from .accounts import make_own_folder
from .testbed import Testbed
from .waiting import PATIENCE_S, read_text, wait_until

T = TypeVar("T")
Word = str | int | Path
Environment = Mapping[str, str | None]  # None unsets a variable.

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


class CommandFailed(AssertionError):
    pass


@dataclass(frozen=True)
class Job:
    """A row of squeue. A checkpointed job's state is SUSPENDED."""

    id: str
    state: str
    reason: str
    nodes: str
    partition: str
    user: str


class Commands:
    """Users go by name. Each works in a private folder of their own, which starts out empty."""

    def __init__(self, testbed: Testbed, folder: Path, bin_dir: Path, variables: dict[str, str]):
        self.testbed = testbed
        self.folder = folder
        self.variables = {"PATH": f"{bin_dir}:{SYSTEM_PATH}", "LANG": "C.UTF-8", **variables}
        self._children: list[subprocess.Popen[str]] = []
        for user in testbed.users.values():
            make_own_folder(self.work(user.name), user)

    def work(self, user: str) -> Path:
        return self.folder / user

    def write(self, user: str, name: str, content: str | bytes, mode: int = 0o755) -> Path:
        """Makes a file of the user's in their folder. Text is dedented, and bytes are as given."""
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path = self.work(user) / name
        path.write_bytes(content)
        path.chmod(mode)
        os.chown(path, self.testbed.users[user].uid, self.testbed.users[user].gid)
        return path

    def spawn(
        self, user: str, *argv: Word, env: Environment | None = None, **options: Any
    ) -> "subprocess.Popen[str]":
        """Starts a command on pipes; the options override Popen's. close() ends it."""
        account = self.testbed.users[user]
        login = {"HOME": str(account.home), "USER": user, "LOGNAME": user, "SHELL": "/bin/bash"}
        variables: dict[str, str | None] = {**login, **self.variables, **(env or {})}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        defaults: dict[str, Any] = {"cwd": self.work(user), "umask": 0o022, **pipes}
        child = subprocess.Popen(
            [str(word) for word in argv],
            env={name: value for name, value in variables.items() if value is not None},
            user=account.uid,
            group=account.gid,
            extra_groups=account.groups,
            start_new_session=True,
            encoding="utf-8",
            errors="surrogateescape",
            **{**defaults, **options},
        )
        self._children.append(child)
        return child

    def run(
        self,
        user: str,
        *argv: Word,
        input: str | None = None,
        check: bool = True,
        timeout: float = 90,
        **options: Any,
    ) -> "subprocess.CompletedProcess[str]":
        """Runs a command to its end. The options are those of spawn()."""
        __tracebackhide__ = True
        child = self.spawn(user, *argv, **options)
        typed = f"{user}$ {shlex.join(map(str, argv))}"
        try:
            stdout, stderr = child.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            raise CommandFailed(f"{typed}\nstill runs after {timeout:g} s") from None
        self._children.remove(child)
        if check and child.returncode != 0:
            raise CommandFailed(f"{typed}\n{stdout}{stderr}exit status {child.returncode}")
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)

    def output(self, user: str, *argv: Word, **options: Any) -> str:
        """What a command that succeeds prints, without the last newline."""
        __tracebackhide__ = True
        return self.run(user, *argv, **options).stdout.removesuffix("\n")

    def sbatch(self, user: str, *argv: Word, script: str | None = None, **options: Any) -> int:
        """Submits a job. A script is dedented, and is for bash unless it starts with "#!"."""
        __tracebackhide__ = True
        if script is not None:
            script = textwrap.dedent(script).lstrip("\n")
            script = script if script.startswith("#!") else f"#!/bin/bash\n{script}"
        printed = self.output(user, "sbatch", "--parsable", *argv, input=script, **options)
        return int(printed.split(";")[0])

    def queue(self, *filters: Word) -> list[Job]:
        """The rows of squeue with these options, one for each task of an array."""
        rows = self.output("root", "squeue", "-h", "-r", "-o", "%i|%T|%r|%N|%P|%u", *filters)
        return [Job(*row.split("|")) for row in rows.splitlines()]

    def job(self, job: int | str) -> Job:
        """One job, or one task as "7_3". It may have ended a moment ago."""
        (row,) = self.queue("-t", "all", "-j", job)
        return row

    def job_output(self, user: str, job: int | str) -> str:
        """What is in the job's default output file so far."""
        return read_text(self.work(user) / f"slurm-{job}.out")

    def wait_until(
        self, condition: Callable[[], T | None], what: str, timeout: float = PATIENCE_S
    ) -> T:
        __tracebackhide__ = True
        return wait_until(condition, what, timeout, self.diagnose)

    def wait_for_state(self, job: int | str, state: str, timeout: float = PATIENCE_S) -> Job:
        __tracebackhide__ = True

        def row_in_state() -> Job | None:
            return row if (row := self.job(job)).state == state else None

        return self.wait_until(row_in_state, f"job {job} to be {state}", timeout)

    def wait_for_text(self, path: Path, text: str, timeout: float = PATIENCE_S) -> str:
        """Returns the whole file, once the text is in it."""
        __tracebackhide__ = True

        def content_with_text() -> str | None:
            return content if text in (content := read_text(path)) else None

        def diagnose() -> str:
            return f"--- {path.name}\n{read_text(path)[-2000:]}\n{self.diagnose()}"

        return wait_until(content_with_text, f"{text!r} in {path}", timeout, diagnose)

    def wait_for_output(
        self, user: str, job: int | str, text: str, timeout: float = PATIENCE_S
    ) -> str:
        __tracebackhide__ = True
        return self.wait_for_text(self.work(user) / f"slurm-{job}.out", text, timeout)

    def wait_for_empty_queue(self, timeout: float = PATIENCE_S) -> None:
        __tracebackhide__ = True
        self.wait_until(lambda: not self.output("root", "squeue", "-h"), "an empty queue", timeout)

    def diagnose(self) -> str:
        """The state of the cluster, for the message of a failure."""
        try:
            queue = self.run("root", "squeue", "-l", "-t", "all", check=False, timeout=3)
        except CommandFailed:
            return "--- squeue gets no answer\n"
        return "--- squeue\n" + "".join((queue.stdout + queue.stderr).splitlines(True)[:40])

    def close(self) -> None:
        """Kills the commands that still run."""
        while self._children:
            with self._children.pop() as child:
                if child.poll() is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(child.pid, signal.SIGKILL)
