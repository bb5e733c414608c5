"""Timing a command as its user would, inside a shell that already runs."""

from dataclasses import dataclass

from .commands import Commands, Word

FIRST_LINE = 'echo "$EPOCHREALTIME"'


@dataclass(frozen=True)
class Submission:
    """Instants are Unix time in seconds."""

    job: int
    began: float  # Just before the shell started sbatch.
    returned: float


def with_stopwatch(command: str) -> str:
    """For bash. If the command succeeds, a last line says when it began and returned."""
    return f'before=$EPOCHREALTIME; {command} && echo "$before $EPOCHREALTIME"'


def read_stopwatch(output: str) -> tuple[str, float]:
    """What the command itself printed, and its seconds."""
    *words, began, returned = output.split()
    return " ".join(words), float(returned) - float(began)


def timed_command(cluster: Commands, user: str, command: str) -> tuple[str, float]:
    return read_stopwatch(cluster.output(user, "bash", "-c", with_stopwatch(command)))


def timed_sbatch(cluster: Commands, user: str, *argv: Word) -> Submission:
    command = with_stopwatch('sbatch --parsable "$@"')
    job, began, returned = cluster.output(user, "bash", "-c", command, "bash", *argv).split()
    return Submission(int(job.split(";")[0]), float(began), float(returned))


def time_to_first_line(
    cluster: Commands, user: str, *options: Word, then: str = ""
) -> tuple[Submission, float]:
    """Also returns the seconds until the script's first line ran. `then` is the rest of it."""
    script = cluster.write(user, "timed.sh", f"#!/bin/bash\n{FIRST_LINE}\n{then}\n")
    submission = timed_sbatch(cluster, user, *options, script)
    output = cluster.wait_for_output(user, submission.job, "\n", timeout=120)
    return submission, float(output.splitlines()[0]) - submission.began
