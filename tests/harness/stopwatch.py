"""Timing a submission as its user would, inside a shell that already runs."""

from dataclasses import dataclass

from .commands import Commands, Word

TIMED_SBATCH = 'before=$EPOCHREALTIME; sbatch --parsable "$@" && echo "$before $EPOCHREALTIME"'
FIRST_LINE = 'echo "$EPOCHREALTIME"'


@dataclass(frozen=True)
class Submission:
    """Instants are Unix time in seconds."""

    job: int
    began: float  # Just before the shell started sbatch.
    returned: float


def timed_sbatch(cluster: Commands, user: str, *argv: Word) -> Submission:
    job, began, returned = cluster.output(user, "bash", "-c", TIMED_SBATCH, "bash", *argv).split()
    return Submission(int(job.split(";")[0]), float(began), float(returned))


def time_to_first_line(
    cluster: Commands, user: str, *options: Word, then: str = ""
) -> tuple[Submission, float]:
    """Also returns the seconds until the script's first line ran. `then` is the rest of it."""
    script = cluster.write(user, "timed.sh", f"#!/bin/bash\n{FIRST_LINE}\n{then}\n")
    submission = timed_sbatch(cluster, user, *options, script)
    output = cluster.wait_for_output(user, submission.job, "\n", timeout=120)
    return submission, float(output.splitlines()[0]) - submission.began
