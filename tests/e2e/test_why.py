"""sublet why: the facts reach the sentences."""

import re

import pytest
from condo import ONE_NODE, leave, park, start_guest
from queueing import POOL, occupy, sleeper, submit


@pytest.fixture
def pool(make_cluster):
    return make_cluster(POOL)


def why(cluster, job):
    """With "@" for each instant."""
    text = cluster.output("carol", "sublet", "why", job)
    return re.sub(r"\d\d:\d\d:\d\d( on [\d-]+)?( \([\w ]+\))?", "@", text)


def test_it_names_the_job_in_the_way_and_the_expected_start(pool):
    running = occupy(pool, "-c3", "-t", "60")
    wide = sleeper(pool, "-c4", "-t", "120", "-J", "wide", user="bob")
    long = sleeper(pool, "-t", "90")
    assert "is running on n1 in partition pool, with 3 CPUs" in why(pool, running)
    assert why(pool, wide).splitlines() == [
        f"Job {wide} (wide) is waiting for room in partition pool: "
        "it needs 4 CPUs and 4000M of memory on 1 node.",
        f"Job {running} of gus runs on n1 until @ at the latest.",
        "It is expected to start at @ on n1, if every job runs to its time limit.",
    ]
    text = why(pool, long)
    assert "is waiting behind 1 other job" in text
    assert f"There is room for it now, but it would delay job {wide} of bob." in text
    assert re.search(r"With a time limit of at most (5\d minutes|1 hour)", text)

    pool.run("root", "scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=repair")
    assert "down or drained: n1" in why(pool, wide)


def test_it_follows_holds_times_and_dependencies(pool):
    held = submit(pool, "-H", "-J", "\x1b[2J")
    after = submit(pool, "-d", f"afterok:{held}")
    namesake = submit(pool, "-J", "\x1b[2J", "-d", "singleton")
    assert why(pool, held).startswith(f"Job {held} (?[2J) is held by its user.")
    assert "may not start before @" in why(pool, submit(pool, "-b", "now+1day"))
    assert f"is waiting for job {held} to succeed." in why(pool, after)
    assert f"Job {held} of jane is waiting (JobHeldUser)." in why(pool, namesake)
    leave(pool, held)
    assert f"can no longer happen.\nJob {held} of jane ended as CANCELLED" in why(pool, after)
    assert "was cancelled by an admin (root) at @, before it started." in why(pool, held)


def test_it_sums_an_array_up_or_tells_of_one_task(pool):
    command = "[ $SLURM_ARRAY_TASK_ID = 2 ] && exec sleep 600; exit $SLURM_ARRAY_TASK_ID"
    array = submit(pool, "-a", "0-99%1", command=command)
    pool.wait_for_state(f"{array}_2", "RUNNING")
    totals, failed, running, waiting = why(pool, array).split("\n\n")
    assert totals.endswith("has 100 tasks: 97 waiting, 1 running, 1 completed and 1 failed.")
    assert failed.startswith(f"Job {array}_1 (wrap) failed")
    assert running.startswith(f"Job {array}_2 (wrap) is running")
    assert "may run only 1 task at a time" in waiting
    assert why(pool, f"{array}_0").startswith(f"Job {array}_0 (wrap) completed")
    assert why(pool, f"{array}_50").startswith(f"Job {array}_50 (wrap) is waiting")
    for unknown in (f"{array}_100", "999"):
        result = pool.run("jane", "sublet", "why", unknown, check=False)
        assert result.returncode == 1 and f"there is no job {unknown}" in result.stderr


def test_it_tells_how_a_job_ended_also_long_after(make_cluster):
    pool = make_cluster(f"MinJobAge=1\n{POOL}")
    hog = "python3 -c 'bytearray(b\"x\") * (200 << 20)'"
    jobs = {
        sleeper(pool, "-t", "1s"): "reached its time limit of 1 second",
        submit(pool, command="exit 3"): "Its script exited with code 3.",
        submit(pool, command="kill -KILL $$"): "Its script was killed by SIGKILL",
        submit(pool, "--mem=50", command=hog): "of its 50M of memory.",
        submit(pool, "-D", "/nosuch"): "could not be started.",
    }
    pool.wait_until(lambda: not pool.queue("-t", "all"), "the ended jobs to be forgotten")
    for job, sentence in jobs.items():
        assert sentence in why(pool, job)


def test_it_has_the_history_of_reclaims(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, "echo ready; exec sleep 600")
    owner = park(cluster, guest)
    text = why(cluster, guest)
    assert "and will resume where it stopped." in text
    assert f"Job {owner} of bob runs on n1" in text
    leave(cluster, owner)
    cluster.wait_until(lambda: "is running on n1" in why(cluster, guest), "the guest to resume")
    text = why(cluster, guest)
    assert "It had to make way for other jobs once and was checkpointed once." in text
    assert re.search(r"Attempt 1 ran on n1 for .*, and left a checkpoint of \d+M at @\.", text)
