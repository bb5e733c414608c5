"""Running one of the workflows as jane, with owners who get in its way."""

import subprocess
from pathlib import Path

from condo import details, leave, reclaim, touch
from workflows.piece import PIECES, SIZE

from harness import read_text, wait_until
from harness.commands import SYSTEM_PATH

HERE = Path(__file__).parent
PATIENCE_S = 300
RIGHT_RESULT = sum(n * n for n in range(len(PIECES) * SIZE))


def conda_environment(*packages):
    """Installs them if need be, and returns the folder with their programs."""
    command = [HERE / "install-engines", "python=3.12", *packages]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip()) / "bin"


class Workflow:
    """The owner of n2 has it at first, so all the engine's jobs start on n1."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.folder = cluster.work("jane")
        for path in (HERE / "workflows").iterdir():
            if path.is_file():
                cluster.write("jane", path.name, path.read_bytes())
        self.owner_of_n2 = reclaim(cluster, user="carol", partition="bar")

    def start(self, *argv, programs=None):
        """Returns the engine's jobs once every piece is half done."""
        path = self.cluster.variables["PATH"]
        if programs:
            path = path.replace(SYSTEM_PATH, f"{programs}:{SYSTEM_PATH}")
        with open(self.folder / "engine.log", "w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            variables = {"PATH": path, "TMPDIR": str(self.folder)}
            self.engine = self.cluster.spawn("jane", *argv, env=variables, **streams)
        self.wait_for_starts(1)
        return [job.id for job in self.cluster.queue("-u", "jane")]

    def read(self, name):
        return read_text(self.folder / name)

    def diagnose(self):
        logs = [self.folder / "engine.log", *self.folder.glob("slurm-*.out")]
        tails = [f"--- {log.name}\n{read_text(log)[-3000:]}\n" for log in logs]
        return "".join(tails) + self.cluster.diagnose()

    def wait_until(self, condition, what):
        """Fails at once if the engine gives up."""

        def is_met():
            assert self.engine.poll() is None, f"the engine has ended\n{self.diagnose()}"
            return condition()

        wait_until(is_met, what, PATIENCE_S, self.diagnose)

    def wait_for_starts(self, times):
        count = times * len(PIECES)
        self.wait_until(lambda: len(self.read("starts").split()) >= count, f"{count} starts")

    def wait_for_all(self, jobs, state, reason=None):
        def is_there(job):
            row = self.cluster.job(job)
            return row.state == state and reason in (None, row.reason)

        self.wait_until(lambda: all(map(is_there, jobs)), f"{jobs} to be {state} {reason}")

    def wait_for_more(self, name, text):
        """Until the text is in the file once more than it is now."""
        count = self.read(name).count(text)
        self.wait_until(lambda: self.read(name).count(text) > count, f"{text!r} in {name}")

    def free_n2(self):
        leave(self.cluster, self.owner_of_n2)

    def finish(self, *, starts, host):
        """Asserts the result, how often each piece was started, and where they ended."""
        touch(self.cluster, "go")
        wait_until(lambda: self.engine.poll() is not None, "the engine", PATIENCE_S, self.diagnose)
        assert self.engine.returncode == 0, self.diagnose()
        assert int(self.read("result")) == RIGHT_RESULT
        assert sorted(map(int, self.read("starts").split())) == sorted([*PIECES] * starts)
        assert self.read("hosts").split() == [host] * len(PIECES)

    def assert_fate(self, jobs, *, checkpoints=0, restarts=0):
        for job in jobs:
            shown = details(self.cluster, job)
            fate = int(shown.get("Checkpoints", 0)), int(shown["Restarts"])
            assert fate == (checkpoints, restarts), shown
