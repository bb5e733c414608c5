"""Small jobs fill the gaps before a wide one, and every waiting job is told when it will start."""

import re

import pytest
from condo import details, leave
from queueing import POOL, instant, occupy, refusal, shown, sleeper, submit

ROUNDING_S = 2


def make_gap(cluster):
    """Job 1 holds three CPUs for an hour, and job 2 waits for all four, for two hours."""
    occupy(cluster, "-c3", "-t", "60")
    sleeper(cluster, "-c4", "-t", "120", user="gus")
    return cluster


@pytest.fixture
def gap(make_cluster):
    return make_gap(make_cluster(POOL))


def end_of(cluster, job):
    return pytest.approx(instant(shown(cluster, job, "%e")), abs=ROUNDING_S)


def test_only_a_job_that_ends_in_time_overtakes_a_wide_one(gap):
    too_long = sleeper(gap, "-t", "90")
    short = submit(gap, "-t", "30")
    assert gap.wait_for_end(short) == "COMPLETED"
    assert (gap.job(2).reason, gap.job(too_long).reason) == ("Resources", "Priority")
    leave(gap, 1)
    gap.wait_for_state(2, "RUNNING")
    assert gap.job(too_long).state == "PENDING"


def test_nothing_overtakes_it_where_backfill_is_off(make_cluster):
    gap = make_gap(make_cluster(f"SchedulerType=sched/builtin\n{POOL}"))
    assert gap.job(submit(gap, "-t", "30")).reason == "Priority"


def test_a_limit_is_cut_to_the_gap_if_the_job_allows_it(gap):
    too_long = sleeper(gap, "-t", "120", "--time-min=90")
    job = occupy(gap, "-t", "120", "--time-min=10")
    record = details(gap, job)
    assert "00:50:00" < record["TimeLimit"] <= "01:00:00" and record["TimeMin"] == "00:10:00"
    assert instant(record["EndTime"]) <= instant(shown(gap, 1, "%e")) + ROUNDING_S
    assert gap.job(too_long).state == "PENDING"


def test_squeue_and_scontrol_give_the_expected_starts(gap):
    held = submit(gap, "-H")
    behind = sleeper(gap, "-c2", "-t", "10")
    titles, *rows = (line.split() for line in gap.output("jane", "squeue", "--start").splitlines())
    assert titles[4:] == ["ST", "START_TIME", "NODES", "SCHEDNODES", "NODELIST(REASON)"]
    assert [(int(row[0]), row[7]) for row in rows] == [(2, "n1"), (behind, "n1"), (held, "(null)")]
    assert instant(rows[0][5]) == end_of(gap, 1)
    assert instant(rows[1][5]) == end_of(gap, 2)
    assert rows[2][5] == "N/A"
    record = details(gap, behind)
    assert instant(record["StartTime"]) == end_of(gap, 2) and record["SchedNodeList"] == "n1"


def test_a_test_says_when_the_job_would_start_and_queues_nothing(gap):
    line = r"%s: Job \d+ to start at (\S+) using 2 processors on nodes n1 in partition pool\n"
    for command, *rest in [("sbatch", "--wrap=true"), ("srun", "true"), ("salloc",)]:
        result = gap.run("jane", command, "--test-only", "-c2", "-t", "10", *rest)
        match = re.fullmatch(line % command, result.stderr)
        assert match and not result.stdout, result
        assert instant(match[1]) == end_of(gap, 2)
    unknown = gap.run("jane", "sbatch", "--test-only", "-H", "--wrap=true")
    assert "its start time cannot be estimated (JobHeldUser)" in unknown.stderr
    assert "allocation failure" in refusal(gap, "--test-only", "-c5")
    assert submit(gap, "-H") == 3
