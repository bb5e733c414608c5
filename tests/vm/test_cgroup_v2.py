"""Where Sublet puts its cgroups on a host with only v2, by where it was started."""

import contextlib
import os
from pathlib import Path

import pytest
from condo import ONE_NODE, TWO_NODES, job_cgroup, reclaim, start_guest, touch

from harness import wait_until
from harness.leftovers import listed_cgroups

TREE = Path("/sys/fs/cgroup")
SPARE = TREE / "command.service"  # systemd has delegated it, and it has no process of its own.

HIDE_SYSTEMD = "mount -t tmpfs none /run/systemd"
OWN_TREE = f"umount {TREE}; mount -t cgroup2 none {TREE}"


def cgroup_of(pid):
    return TREE / Path(f"/proc/{pid}/cgroup").read_text().strip().removeprefix("0::/")


def all_cgroups():
    return {Path(folder) for folder, _, _ in os.walk(TREE)}


def handed_down(cgroup):
    return (cgroup / "cgroup.subtree_control").read_text().split()


@pytest.fixture(autouse=True)
def no_cgroup_is_left():
    before = all_cgroups() | {TREE / "system.slice"}
    yield
    wait_until(
        lambda: all_cgroups() <= before,
        "the cgroups to go",
        diagnose=lambda: str(all_cgroups() - before),
    )


@pytest.fixture
def box():
    """An empty cgroup that has been given the controllers, as a container's has."""
    (SPARE / "cgroup.subtree_control").write_text("+memory +cpuset +pids")
    (SPARE / "box").mkdir()
    yield SPARE / "box"
    (SPARE / "box").rmdir()


def without_systemd(cluster, cgroup, *argv, mounts="", **options):
    """Runs `sublet` in that cgroup, which is the root of its cgroup namespace."""
    enter = f'echo 0 >{cgroup}/cgroup.procs; exec unshare --mount --cgroup sh -ec "$@"'
    inside = f'{HIDE_SYSTEMD}; {OWN_TREE}; {mounts or ":"}; exec sublet "$@"'
    return cluster.run("root", "sh", "-ec", enter, "sh", inside, "sh", *argv, **options)


def limits(cluster, node, job):
    folder = Path(job_cgroup(cluster, node, job))
    files = "memory.max", "memory.swap.max", "cpuset.cpus.effective"
    return [(folder / name).read_text().strip() for name in files]


def test_doctor_in_a_login_session_finds_nothing_lacking(make_cluster):
    assert "Limits: work" in make_cluster(start=False).sublet("doctor").stdout


def test_from_a_login_session_each_executor_gets_a_scope_and_keeps_its_jobs(make_cluster):
    session = cgroup_of("self")
    cluster = make_cluster(TWO_NODES, start=False)
    assert cluster.sublet("up", "--config", cluster.config_path).stderr == ""
    scopes = {base.parent for base in listed_cgroups(cluster.dir)}
    assert len(scopes) == 2 and {scope.parent.name for scope in scopes} == {"system.slice"}
    assert {(scope / "pids.max").read_text() for scope in scopes} == {"max\n"}
    assert cgroup_of("self") == session and not handed_down(session)

    job = start_guest(cluster, "echo ready; await stop", "-wn1", "-c4", "--mem=64")
    busy = cgroup_of(cluster.pid("n1"))
    cluster.kill("n1")
    cluster.kill("n2")
    assert cluster.sublet("up").stderr == ""
    cluster.run("root", "systemctl", "daemon-reload")

    assert cgroup_of(cluster.pid("n1")) == busy
    assert limits(cluster, "n1", job) in ([str(64 << 20), "0", half] for half in ("0-3", "4-7"))
    cluster.sbatch("gus", "--wait", "-wn2", "--wrap", "true")
    cluster.kill("n1")


def test_in_the_root_cgroup_it_enforces_all_without_systemd(make_cluster):
    cluster = make_cluster(ONE_NODE, start=False)
    assert "Limits: work" in without_systemd(cluster, TREE, "doctor").stdout
    assert without_systemd(cluster, TREE, "up", "--config", cluster.config_path).stderr == ""
    assert [base.parent for base in listed_cgroups(cluster.dir)] == [TREE]

    job = start_guest(cluster, "echo ready; await stop", "-c8", "--mem=64")
    cluster.kill("n1")
    assert without_systemd(cluster, TREE, "up").stderr == ""
    assert limits(cluster, "n1", job) == [str(64 << 20), "0", "0-7"]


def test_a_cgroup_that_it_had_to_itself_is_left_as_it_was(make_cluster, box):
    assert "Limits: work" in without_systemd(make_cluster(start=False), box, "doctor").stdout
    assert not handed_down(box)


@contextlib.contextmanager
def container(cluster, box, mounts=""):
    """Gives a way to run `sublet` beside a process that is not its own, and must stay put."""

    def sublet(*argv, **options):
        return without_systemd(cluster, box, *argv, mounts=mounts, **options)

    with cluster.spawn("root", "sleep", "infinity") as bystander:
        (box / "cgroup.procs").write_text(str(bystander.pid))
        try:
            yield sublet
            assert cgroup_of(bystander.pid) == box and not handed_down(box)
        finally:
            bystander.kill()
            sublet("down")


def test_in_a_container_it_says_what_it_cannot_enforce_and_still_checkpoints(make_cluster, box):
    cluster = make_cluster(TWO_NODES, start=False)
    with container(cluster, box) as sublet:
        doctor = sublet("doctor", check=False)
        memory, cpus, pids = sublet("up", "--config", cluster.config_path).stderr.splitlines()
        assert "memory limits are not enforced" in memory and "holds other processes" in memory
        assert "not confined to their CPUs" in cpus
        assert "any number of processes" in pids
        assert doctor.returncode == 1 and doctor.stdout.count("Lacking") == 3

        guest = start_guest(cluster, "echo ready; await stop; hostname")
        reclaim(cluster)
        touch(cluster, "stop")
        assert cluster.wait_for_end(guest) == "COMPLETED"
        assert cluster.job_output("jane", guest) == "ready\nn2\n"


def test_in_a_container_with_a_read_only_tree_it_says_so_and_runs_jobs(make_cluster, box):
    cluster = make_cluster(ONE_NODE, start=False)
    with container(cluster, box, f"mount -o remount,bind,ro {TREE}") as sublet:
        assert sublet("doctor", check=False).stdout.count("Lacking") == 1
        (warning,) = sublet("up", "--config", cluster.config_path).stderr.splitlines()
        assert "not confined" in warning and "Read-only" in warning
        cluster.sbatch("jane", "--wait", "--wrap", "true")
