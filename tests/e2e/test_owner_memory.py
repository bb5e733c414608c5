"""An owner asks for all of a node's memory, while its guests still hold much of it."""

import contextlib
import time
from pathlib import Path

import pytest
from condo import (
    ONE_NODE,
    criu_caught_dumping,
    details,
    is_frozen,
    job_cgroup,
    keeper_of,
    leave,
    park_on_hold,
    reclaim,
    start_guest,
    stopped,
    touch,
)

from harness.leftovers import listed_cgroups

NODE_MIB = 640

# Fills this many MiB, by its own writes or the kernel's, and says so before and after.
FILL = """
    #!/usr/bin/python3
    import mmap, os, sys, time
    mib, how, until = int(sys.argv[1]), sys.argv[2], sys.argv[3]
    print("filling", flush=True)
    memory = mmap.mmap(-1, mib << 20, mmap.MAP_PRIVATE)
    with open("/dev/zero", "rb", buffering=0) as zeros:
        for at in range(0, mib << 20, 1 << 20):
            if how == "read":
                assert zeros.readinto(memoryview(memory)[at : at + (1 << 20)]) > 0
            memory[at : at + (1 << 20) : 4096] = b"x" * 256
    print("ready", flush=True)
    while not os.path.exists(until):
        time.sleep(0.02)
    print("intact" if memory[::4096] == b"x" * (mib << 8) else "harmed")
"""


@pytest.fixture
def make_tight_cluster(make_cluster):
    """The kernel really gives the node's jobs and dumps no more than it declares, and 5%."""

    def make(settings="", kill_wait=1):
        config = ONE_NODE.replace("8000", str(NODE_MIB))
        config = config.replace("KillWait=1", f"KillWait={kill_wait}")
        cluster = make_cluster(f"{settings}\n{config}")
        names = "memory.limit_in_bytes", "memory.max"
        files = [base / name for base in listed_cgroups(cluster.dir) for name in names]
        (limit,) = filter(Path.exists, files)
        limit.write_text(f"{NODE_MIB * 100 // 95}M")
        cluster.kill("scheduler")  # An executor looks at its limits when it joins.
        cluster.up()
        for user in ("jane", "bob"):
            cluster.write(user, "fill", FILL)
        return cluster

    return make


def start_large_guest(cluster, mib=256):
    return start_guest(cluster, f"./fill {mib} write stop", f"--mem={mib + 40}")


def start_greedy_owner(cluster, how="write", mib=NODE_MIB - 40):
    return cluster.sbatch("bob", "-p", "foo", "--mem=0", "--wrap", f"./fill {mib} {how} .")


def wait_until_paused(cluster, owner):
    cluster.wait_for_output("bob", owner, "filling")
    cluster.wait_until(lambda: is_frozen(cluster, "n1", owner), "the owner to be paused")


def assert_unharmed(cluster, user, job):
    assert cluster.wait_for_end(job, 120) == "COMPLETED", cluster.job_output(user, job)
    assert cluster.job_output(user, job) == "filling\nready\nintact\n"


@pytest.mark.parametrize("how", ["write", "read"])
def test_the_owner_starts_at_once_and_is_paused_until_the_guest_is_dumped(make_tight_cluster, how):
    cluster = make_tight_cluster()
    guest = start_large_guest(cluster)
    with stopped(keeper_of(cluster, "n1", guest)):
        owner = start_greedy_owner(cluster, how)
        wait_until_paused(cluster, owner)
    assert_unharmed(cluster, "bob", owner)
    touch(cluster, "stop")
    assert_unharmed(cluster, "jane", guest)


def test_an_owner_that_races_the_dumps_of_several_guests_is_unharmed(make_tight_cluster):
    cluster = make_tight_cluster()
    guests = [start_large_guest(cluster, 100) for _ in range(4)]
    for _ in range(3):
        assert_unharmed(cluster, "bob", start_greedy_owner(cluster))
        cluster.wait_until(lambda: not list(cluster.dir.glob("spool/*/attempts/*/image")), "them")
    touch(cluster, "stop")
    for guest in guests:
        assert_unharmed(cluster, "jane", guest)


def test_an_owner_that_uses_little_of_what_it_asked_for_never_waits(make_tight_cluster):
    cluster = make_tight_cluster("ReclaimDeadline=1")
    guest = start_large_guest(cluster)
    with stopped(keeper_of(cluster, "n1", guest)):
        assert_unharmed(cluster, "bob", start_greedy_owner(cluster, mib=20))
    touch(cluster, "stop")
    assert_unharmed(cluster, "jane", guest)


def test_a_new_executor_lifts_the_ceiling(make_tight_cluster):
    cluster = make_tight_cluster()
    guest = start_large_guest(cluster)
    with stopped(keeper_of(cluster, "n1", guest)):
        owner = start_greedy_owner(cluster)
        wait_until_paused(cluster, owner)
        cluster.kill("n1")
    cluster.up()
    assert_unharmed(cluster, "bob", owner)


def test_a_new_executor_minds_the_ceiling_without_a_scheduler(make_tight_cluster):
    cluster = make_tight_cluster()
    guest = start_large_guest(cluster)
    command = Path(f"/proc/{cluster.pid('n1')}/cmdline").read_text().split("\0")[:-1]
    with stopped(keeper_of(cluster, "n1", guest)):
        owner = start_greedy_owner(cluster)
        wait_until_paused(cluster, owner)
        cluster.kill("n1")
        cluster.up()  # The guest's keeper now has its order, for certain.
        cluster.kill("scheduler")
        cluster.kill("n1")
        executor = cluster.spawn("root", *command)
        assert any("no link to the scheduler" in line for line in executor.stderr)
        assert is_frozen(cluster, "n1", owner)
    cluster.wait_for_output("bob", owner, "intact")
    cluster.up()
    touch(cluster, "stop")
    assert_unharmed(cluster, "jane", guest)


def test_a_paused_owner_that_outlives_its_sigterm_stays_under_its_ceiling(make_tight_cluster):
    cluster = make_tight_cluster()
    guest = start_large_guest(cluster)
    with stopped(keeper_of(cluster, "n1", guest)):
        script = f"trap '' TERM; ./fill {NODE_MIB - 40} write never"
        owner = cluster.sbatch("bob", "-p", "foo", "--mem=0", script=script)
        wait_until_paused(cluster, owner)
        leave(cluster, owner)
    assert "ready" not in cluster.job_output("bob", owner)
    assert int(cluster.sacct(owner, "MaxRSS")["MaxRSS"].rstrip("K")) < 300 << 10
    touch(cluster, "stop")
    assert_unharmed(cluster, "jane", guest)


def test_a_paused_owner_that_is_cancelled_ends_at_once(make_tight_cluster):
    cluster = make_tight_cluster(kill_wait=600)
    guest = start_large_guest(cluster)
    with stopped(keeper_of(cluster, "n1", guest)):
        owner = start_greedy_owner(cluster)
        wait_until_paused(cluster, owner)
        leave(cluster, owner)


def test_an_owner_does_not_wait_behind_a_guest_that_is_to_resume(make_tight_cluster):
    cluster = make_tight_cluster()
    parked = start_guest(cluster, "echo ready; await stop", "--mem=400")
    park_on_hold(cluster, parked)
    guest = start_guest(cluster, "./fill 256 write stop", "--mem=300", "-c8")
    with stopped(keeper_of(cluster, "n1", guest)):
        reclaim(cluster, "-c1", "--mem=50")
        cluster.run("root", "scontrol", "release", parked)
        cluster.wait_for_state(parked, "RUNNING")
        reclaim(cluster, "-c1", "--mem=150")


def test_a_guest_that_blocks_the_owner_past_the_deadline_starts_again(make_tight_cluster):
    cluster = make_tight_cluster("ReclaimDeadline=1")
    guest = start_large_guest(cluster)
    with criu_caught_dumping(cluster, guest, lambda: start_greedy_owner(cluster)) as (owner, _):
        assert_unharmed(cluster, "bob", owner)
    assert "could wait no longer" in cluster.job_output("jane", guest)
    assert details(cluster, guest)["Restarts"] == "1"


@contextlib.contextmanager
def dumps_held_up(cluster, guest):
    freezer = Path(job_cgroup(cluster, "n1", guest)).with_name("dumps") / "cgroup.freeze"
    freezer.write_text("1")
    try:
        yield freezer.with_name("cgroup.procs")
    finally:
        freezer.write_text("0")


def test_a_guest_that_is_too_large_for_the_measured_speed_is_not_waited_for(make_tight_cluster):
    cluster = make_tight_cluster("ReclaimDeadline=2")
    teacher = start_large_guest(cluster, 64)
    with dumps_held_up(cluster, teacher) as dumpers:
        owner = reclaim(cluster, "--mem=100")
        cluster.wait_until(dumpers.read_text, "the dump to begin")
        slow_enough = time.monotonic() + 2
        cluster.wait_until(lambda: time.monotonic() > slow_enough, "the disk to seem slow")
    cluster.wait_for_state(teacher, "SUSPENDED")
    cluster.run("jane", "scancel", teacher)
    leave(cluster, owner)

    guest = start_large_guest(cluster)
    with dumps_held_up(cluster, guest):
        assert_unharmed(cluster, "bob", start_greedy_owner(cluster))
    assert "could not be saved within ReclaimDeadline" in cluster.job_output("jane", guest)


def test_no_guest_is_given_up_for_another_guest(make_tight_cluster):
    cluster = make_tight_cluster("ReclaimDeadline=1")
    guest = start_guest(cluster, "./fill 256 write stop", "--mem=300", "-c8")
    with dumps_held_up(cluster, guest):
        owner = reclaim(cluster, "-c1", "--mem=50")
        newcomer = cluster.sbatch("bob", "--mem=550", "--wrap", "./fill 500 write .")
        wait_until_paused(cluster, newcomer)
        overdue = time.monotonic() + 2
        cluster.wait_until(lambda: time.monotonic() > overdue, "the deadline to pass")
    assert_unharmed(cluster, "bob", newcomer)
    leave(cluster, owner)
    touch(cluster, "stop")
    assert_unharmed(cluster, "jane", guest)
