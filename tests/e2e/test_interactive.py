"""srun --pty and salloc, as a person at a terminal meets them."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
from pathlib import Path

import pytest
from condo import ONE_NODE, leave, reclaim, start_guest
from mpi_programs import SUM, compile_program

from harness import read_text, wait_until

REMOTE_SHELL = "env PS1='remote> ' bash --norc"


class Terminal:
    """A login of jane's on a pseudo-terminal. `expect` consumes the screen up to its match."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.master, self.slave = pty.openpty()
        os.fchown(self.slave, cluster.testbed.users["jane"].uid, -1)
        self.resize(30, 100)
        self.screen = ""
        self.shell = cluster.spawn(
            "jane",
            "bash",
            "--norc",
            env={"PS1": "local> ", "TERM": "dumb", "HISTFILE": ""},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
        )
        self.expect("local> ")

    def close(self):
        os.close(self.master)
        os.close(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        def find():
            while select.select([self.master], [], [], 0)[0]:
                self.screen += os.read(self.master, 4096).decode(errors="replace")
            return re.search(pattern, self.screen)

        def diagnose():
            return f"--- screen\n{self.screen}\n{self.cluster.diagnose()}"

        match = wait_until(find, repr(pattern), diagnose=diagnose)
        self.screen = self.screen[match.end() :]
        return match

    def enter(self, line, pattern):
        """Types a line, and expects the pattern after its echo."""
        self.press(f"{line}\r")
        self.expect("\n")
        return self.expect(pattern)

    def status(self):
        """That of the local shell's last command, once that shell is back."""
        self.expect("local> ")
        return int(self.enter("echo status=$?", r"(?s)status=(\d+).*local> ")[1])

    def foreground(self):
        return os.tcgetpgrp(self.master)

    def is_raw(self):
        return not termios.tcgetattr(self.slave)[3] & termios.ISIG


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ONE_NODE)


@pytest.fixture
def terminal(cluster):
    terminal = Terminal(cluster)
    yield terminal
    terminal.close()


def open_remote_shell(terminal, *options):
    terminal.enter(f"srun --pty {' '.join(options)} {REMOTE_SHELL}", "remote> ")


def test_a_remote_shell_has_a_terminal_and_gives_its_exit_code(cluster, terminal):
    open_remote_shell(terminal)
    terminal.enter("echo $(hostname) $(tty)", r"(?s)n1 /dev/pts/\d+.*remote> ")
    assert terminal.is_raw()
    terminal.press("exit 7\r")
    assert terminal.status() == 7
    assert not terminal.is_raw()
    assert cluster.wait_for_end(1) == "FAILED"


@pytest.mark.parametrize("make", ["openmpi", "mpich"])
def test_a_remote_shell_runs_mpi_programs_in_every_way(testbed, terminal, make):
    program = compile_program(testbed.make_folder(f"pty-{make}") / "sum", SUM, f"mpicc.{make}")
    open_remote_shell(terminal, "-n2")
    for launcher, total in (("", 1), (f"mpirun.{make}", 3), ("srun", 3)):
        for _ in range(2):
            ended = terminal.enter(f"{launcher} {program}; echo code=$?", r"(?s).*code=\d+.*> ")
            assert f"sum {total} on" in ended[0] and "code=0" in ended[0], ended[0]
    terminal.press("exit\r")
    assert terminal.status() == 0


def test_the_window_size_follows(terminal):
    open_remote_shell(terminal)
    terminal.enter("stty size", r"(?s)30 100.*remote> ")
    watcher = "trap 'stty size; exit' WINCH; echo on; while :; do sleep 0.02; done"
    terminal.enter(f'sh -c "{watcher}"', r"on\r")
    terminal.resize(50, 132)
    terminal.expect("50 132")


def test_ctrl_c_and_job_control_belong_to_the_remote_shell(cluster, terminal):
    open_remote_shell(terminal)
    terminal.enter("cat", "")
    terminal.enter("alive", "alive")
    terminal.press("\x1a")
    terminal.expect(r"(?s)Stopped +cat.*remote> ")
    terminal.enter("fg", r"cat\r")
    terminal.enter("again", "again")
    terminal.press("\x03")
    terminal.expect("remote> ")
    terminal.enter("echo status=$?", "status=130")
    assert cluster.job(1).state == "RUNNING"


def test_a_remote_shell_can_start_steps(terminal):
    open_remote_shell(terminal, "-n2")
    terminal.enter("srun -l hostname | sort | xargs", "0: n1 1: n1")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV])
def test_the_terminal_is_restored_however_srun_ends(cluster, terminal, number):
    # Unlike bash, this parent does not repair the terminal itself.
    terminal.enter(f'sh -c "srun --pty {REMOTE_SHELL}; echo over; cat"', "remote> ")
    parent = terminal.foreground()
    srun = int(read_text(Path(f"/proc/{parent}/task/{parent}/children")))
    assert terminal.is_raw()
    os.kill(srun, number)
    terminal.expect("over")
    assert not terminal.is_raw()
    cluster.wait_for_empty_queue()


@pytest.mark.parametrize("command", [f"srun --pty {REMOTE_SHELL}", f"salloc {REMOTE_SHELL}"])
def test_a_killed_client_releases_its_job(cluster, terminal, command):
    terminal.enter(command, "remote> ")
    shell = terminal.shell.pid
    os.kill(int(read_text(Path(f"/proc/{shell}/task/{shell}/children"))), signal.SIGKILL)
    assert cluster.wait_for_end(1) != "COMPLETED"


def test_srun_in_the_background_leaves_the_keyboard_to_the_shell(cluster, terminal):
    terminal.enter("srun sh -c 'echo on$SLURM_PROCID; read line; echo got $line' &", "on0")
    terminal.enter("jobs", r"(?s)Running.*local> ")
    terminal.enter("fg", "got")
    cluster.wait_until(lambda: terminal.foreground() != terminal.shell.pid, "the foreground")
    terminal.enter("word", "got word")
    assert terminal.status() == 0


def test_ctrl_c_cancels_a_job_that_waits(cluster, terminal):
    start_guest(cluster, "echo ready; exec sleep 600", "--exclusive")
    terminal.enter("salloc", "job 2 queued and waiting for resources")
    terminal.press("\x03")
    assert terminal.status() != 0
    assert cluster.wait_for_end(2) == "CANCELLED"


def test_a_displaced_shell_is_told_and_goes_on_when_the_owner_leaves(cluster, terminal):
    open_remote_shell(terminal)
    terminal.enter("kept=$((6 * 7))", "remote> ")
    owner = reclaim(cluster, "--mem=1000")
    terminal.expect("job 1 is paused: an owner has taken n1 back")
    leave(cluster, owner)
    terminal.expect("job 1 goes on")
    cluster.wait_until(terminal.is_raw, "raw mode")
    terminal.enter("echo $kept", "42")
    terminal.press("exit\r")
    assert terminal.status() == 0
    assert cluster.wait_for_end(1) == "COMPLETED"


def test_ctrl_c_gives_up_a_paused_job(cluster, terminal):
    open_remote_shell(terminal)
    reclaim(cluster, "--mem=1000")
    terminal.expect("job 1 is paused")
    terminal.press("\x03")
    assert terminal.status() == 130
    assert cluster.wait_for_end(1) == "CANCELLED"


def test_a_preempted_srun_says_so_and_fails(make_cluster):
    cluster = make_cluster(ONE_NODE.replace("Default=YES", "Default=YES PreemptMode=CANCEL"))
    child = cluster.spawn("jane", "srun", "sh", "-c", "echo ready; exec sleep 600")
    assert child.stdout.readline() == "ready\n"
    reclaim(cluster)
    assert "job 1 was preempted" in child.communicate(timeout=30)[1]
    assert child.returncode > 0


def test_salloc_runs_a_command_here_with_the_jobs_variables(make_cluster):
    cluster = make_cluster()
    script = "echo $(hostname) $SLURM_JOB_NAME $SLURM_JOB_NODELIST; srun hostname | sort; exit 3"
    result = cluster.run("jane", "salloc", "-w", "n[1-2]", "sh", "-c", script, check=False)
    assert result.stdout == f"{os.uname().nodename} interactive n[1-2]\nn1\nn2\n"
    assert result.stderr.splitlines() == [
        "salloc: Granted job allocation 1",
        "salloc: Relinquishing job allocation 1",
    ]
    assert (result.returncode, cluster.wait_for_end(1)) == (3, "FAILED")
    assert cluster.run("jane", "salloc", "-Q", "true").stderr == ""
    assert cluster.wait_for_end(2) == "COMPLETED"


def test_the_shell_of_salloc_has_job_control(cluster, terminal):
    terminal.enter(f"salloc {REMOTE_SHELL}", "remote> ")
    terminal.enter("srun sh -c 'echo on$SLURM_PROCID; exec sleep 600'", "on0")
    terminal.press("\x1a")
    terminal.expect(r"(?s)Stopped +srun.*remote> ")
    terminal.enter("suspend", r"(?s)Stopped +salloc.*local> ")
    terminal.enter("fg", "remote> ")
    shell = terminal.foreground()
    terminal.enter("fg", "sleep 600")
    cluster.wait_until(lambda: terminal.foreground() != shell, "the foreground")
    terminal.press("\x03")
    terminal.expect("remote> ")
    assert cluster.job(1).state == "RUNNING"
    terminal.press("exit 0\r")
    assert terminal.status() == 0
    assert cluster.wait_for_end(1) == "COMPLETED"


def test_a_revoked_allocation_hangs_its_shell_up(cluster, terminal):
    terminal.enter(f"salloc {REMOTE_SHELL}", "remote> ")
    cluster.run("root", "scancel", 1)
    terminal.expect("Job allocation 1 has been revoked: job 1 was cancelled")
    assert terminal.status() == 128 + signal.SIGHUP
