"""sacct, with years of jobs stored. SUBLET_BENCH_STORED_JOBS sets another number of them."""

import datetime
import os
import subprocess
import sys
from statistics import median
from typing import Iterator

from harness import Cluster
from harness.stopwatch import timed_command
from harness.testbed import build_tree

from .cases import require
from .contenders import SITE
from .report import summary, verdict
from .scale import Row, Settings, Trial

STORED_JOBS = int(os.environ.get("SUBLET_BENCH_STORED_JOBS", 5_000_000))
USERS = 50
JOBS_PER_DAY = 5000
DAYS = max(STORED_JOBS // JOBS_PER_DAY, 10)
LIMIT_S = 0.020


def fill(cluster: Cluster) -> None:
    print(f"Storing {STORED_JOBS} jobs", file=sys.stderr)
    uids = [cluster.testbed.users["jane"].uid, *range(100_001, 100_000 + USERS)]
    cluster.kill("scheduler")
    command = [build_tree() / "bench-history", cluster.dir / "state/sublet.db", STORED_JOBS, DAYS]
    subprocess.run([str(word) for word in (*command, *uids)], check=True)
    cluster.up()


def one_day(days_ago: int) -> str:
    day = datetime.date.today() - datetime.timedelta(days_ago)
    return f"-S {day} -E {day}T23:59:59"


def time_sacct(cluster: Cluster, title: str, questions: list[str]) -> Row:
    """Each is asked once, so that none finds its pages in the scheduler's own cache."""
    counts, seconds = [], []
    for options in questions:
        lines, taken = timed_command(cluster, "jane", f"sacct -n {options} | wc -l")
        require(int(lines) >= 2, f"sacct {options} printed {lines} lines", cluster)
        counts.append(int(lines))
        seconds.append(taken)
    goal = f"{LIMIT_S * 1000:.0f} ms: {verdict(median(seconds) < LIMIT_S)}"
    return f"sacct for {title}", summary(seconds), f"{median(counts):.0f} lines", goal


def accounts(settings: Settings) -> Iterator[Row]:
    turns = range(settings.samples)
    with Cluster(settings.testbed, SITE) as cluster:
        fill(cluster)
        jobs = [f"-j {1 + STORED_JOBS * turn // len(turns)}" for turn in turns]
        yield time_sacct(cluster, f"one job of {STORED_JOBS:,}", jobs)
        recent = [one_day(2 + turn % DAYS) for turn in turns]
        yield time_sacct(cluster, "one user's recent day", recent)
        early = [one_day(DAYS - turn % DAYS) for turn in turns]
        yield time_sacct(cluster, f"one user's day, {DAYS} days ago", early)


ACCOUNTS = Trial("sacct", f"sacct with {STORED_JOBS:,} jobs stored", accounts)
