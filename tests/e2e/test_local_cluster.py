"""sublet up, env, down and doctor."""

import os
import re
import shlex
import socket
import stat
from pathlib import Path

import pytest

from harness import CONDO
from harness.leftovers import listed_cgroups, processes_using

NODES = ["n1", "n2", "n3", "n4"]
DAEMONS = ["scheduler", "relay", *NODES]


@pytest.fixture
def unstarted(make_cluster):
    return make_cluster(start=False)


def pids(cluster):
    return {daemon: cluster.pid(daemon) for daemon in DAEMONS}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def refusal(cluster, *argv):
    result = cluster.sublet(*argv, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def nodes(cluster):
    return cluster.output("root", "sinfo", "-h", "-N", "-p", "default_cpu", "-o", "%N %c %t")


def run_a_job(cluster, user="jane", *options):
    job = cluster.sbatch(user, "--wait", *options, script="hostname")
    return cluster.job_output(user, job).strip()


def test_every_node_runs_jobs_under_its_own_host_name(cluster):
    assert [run_a_job(cluster, "jane", "-w", node) for node in NODES] == NODES
    for daemon, pid in pids(cluster).items():
        assert int((cluster.dir / f"{daemon}.pid").read_text()) == pid


def test_the_default_is_four_nodes_like_this_machine(unstarted):
    unstarted.sublet("up")
    cpus = len(os.sched_getaffinity(0))
    assert nodes(unstarted).splitlines() == [f"{node} {cpus} idle" for node in NODES]


def test_nodes_may_declare_more_cpus_than_the_machine_has(unstarted):
    unstarted.sublet("up", "--nodes", 2, "--cpus", 512)
    assert nodes(unstarted) == "n1 512 idle\nn2 512 idle"
    assert run_a_job(unstarted, "jane", "-c", 512) in ("n1", "n2")


def test_the_umask_neither_shuts_users_out_nor_lets_them_in(make_cluster):
    for umask in (0o077, 0):
        cluster = make_cluster(start=False)
        cluster.sublet("up", "--nodes", 1, umask=umask)
        assert mode(cluster.dir) == 0o755
        assert mode(cluster.dir / "cluster.key") == 0o600
        assert not any(mode(path) & 0o022 for path in cluster.dir.iterdir() if not path.is_socket())
        assert run_a_job(cluster) == "n1"


def test_daemons_take_nothing_from_the_caller_but_the_time_zone(unstarted):
    reader, writer = os.pipe()
    with open(reader, "rb") as pipe:
        unstarted.sublet("up", env={"TZ": "Asia/Tokyo", "SECRET": "x"}, pass_fds=[writer])
        os.close(writer)
        os.set_blocking(reader, False)
        assert pipe.read() == b""
    for pid in pids(unstarted).values():
        environment = Path(f"/proc/{pid}/environ").read_text().split("\0")
        assert "TZ=Asia/Tokyo" in environment and "SECRET=x" not in environment
        assert os.getsid(pid) == pid


@pytest.mark.parametrize("dead", [[], ["scheduler"], ["relay"], ["n2"], DAEMONS], ids=str)
def test_up_again_restarts_only_the_dead(cluster, dead):
    before = pids(cluster)
    for daemon in dead:
        cluster.kill(daemon)

    cluster.sublet("up")

    after = pids(cluster)
    assert all(after.values())
    assert [daemon for daemon in DAEMONS if after[daemon] != before[daemon]] == dead
    assert run_a_job(cluster, "jane", "-w", "n2") == "n2"


def test_several_ups_at_once_start_one_cluster(unstarted):
    ups = [unstarted.spawn("root", "sublet", "up", "--nodes", 4) for _ in range(4)]
    assert [up.wait(60) for up in ups] == [0] * 4
    daemons = [line for line in processes_using(unstarted.dir).values() if "--pid-file" in line]
    assert len(daemons) == len(DAEMONS)


def test_a_stale_pid_is_neither_trusted_nor_signalled(cluster):
    bystander = cluster.spawn("root", "sleep", 600)
    cluster.kill("n1")
    (cluster.dir / "n1.pid").write_text(f"{bystander.pid}\n")
    cluster.sublet("down")
    assert bystander.poll() is None

    (cluster.dir / "n1.pid").write_text(f"{bystander.pid}\n")
    cluster.up()
    assert cluster.pid("n1") not in (None, bystander.pid)


def test_a_broken_configuration_changes_nothing(make_cluster):
    cluster = make_cluster(CONDO + "NodeName=n5 CPUs=many\n", start=False)
    assert f"{cluster.config_path}:4" in refusal(cluster, "up", "--config", cluster.config_path)
    assert not cluster.dir.exists()


def test_a_configuration_may_have_a_relative_path_with_spaces(unstarted):
    unstarted.write("root", "my site.conf", CONDO.replace("n[1-4]", "n[1-2]"))
    unstarted.sublet("up", "--config", "my site.conf")
    assert nodes(unstarted) == "n1 8 idle\nn2 8 idle"


def test_the_configuration_changes_only_while_the_scheduler_is_down(cluster):
    before = pids(cluster)
    assert "sublet down" in refusal(cluster, "up", "--nodes", 2)
    cluster.config_path.write_text(CONDO.replace("n[1-4]", "n[1-2]"))
    assert "sublet down" in refusal(cluster, "up", "--config", cluster.config_path)
    assert pids(cluster) == before

    cluster.down()
    cluster.up()
    assert nodes(cluster) == "n1 8 idle\nn2 8 idle"


@pytest.mark.parametrize(
    "names, complaint",
    [("n[5-1000]", "has 1000 nodes, but at most 256"), ("scheduler", "cannot be named scheduler")],
)
def test_nodes_that_one_machine_cannot_host_are_refused(make_cluster, names, complaint):
    cluster = make_cluster(CONDO + f"NodeName={names} CPUs=1 RealMemory=100\n", start=False)
    assert complaint in refusal(cluster, "up", "--config", cluster.config_path)
    assert not processes_using(cluster.dir)


def test_a_daemon_that_cannot_start_is_reported_and_nothing_is_left(unstarted):
    (unstarted.dir / "spool").mkdir(parents=True)
    (unstarted.dir / "spool" / "n3").touch()

    complaint = refusal(unstarted, "up")

    assert "n3 could not start" in complaint
    assert unstarted.log("n3").splitlines()[-1] in complaint
    assert not processes_using(unstarted.dir)
    assert not listed_cgroups(unstarted.dir)


def test_the_port_is_kept_unless_it_has_been_taken(cluster):
    port_file = cluster.dir / "port"
    port = int(port_file.read_text())
    cluster.down()
    cluster.up()
    assert int(port_file.read_text()) == port

    cluster.down()
    with socket.create_server(("127.0.0.1", port)):
        cluster.up()
    assert int(port_file.read_text()) != port
    assert run_a_job(cluster) in NODES


def test_a_folder_of_another_user_or_of_everybody_is_refused(unstarted):
    assert "another user" in refusal(unstarted, "up", "--dir", unstarted.work("jane"))
    shared = unstarted.folder / "shared"
    shared.mkdir()
    shared.chmod(0o1777)
    assert "a folder of its own" in refusal(unstarted, "up", "--dir", shared)
    assert mode(shared) == 0o1777


def test_up_warns_if_other_users_cannot_reach_the_cluster(unstarted):
    unstarted.dir = unstarted.work("root") / "cluster"
    unstarted.variables["SUBLET_CLUSTER"] = str(unstarted.dir)
    warnings = unstarted.sublet("up", "--nodes", 1).stderr
    assert f"may not enter {unstarted.work('root')}\n" in warnings


def test_without_root_it_serves_one_user_and_says_what_it_cannot_enforce(make_cluster):
    cluster = make_cluster(start=False, admin="jane")
    state = cluster.work("jane") / "state"
    cluster.dir = state / "sublet"
    cluster.variables["XDG_STATE_HOME"] = str(state)
    del cluster.variables["SUBLET_CLUSTER"]

    warnings = cluster.sublet("up").stderr.splitlines()

    assert warnings and len(set(warnings)) == len(warnings)
    cluster.run("jane", "sh", "-c", 'eval "$(sublet env)" && sbatch --wait -o out --wrap "id -un"')
    assert (cluster.work("jane") / "out").read_text() == "jane\n"


def test_env_points_the_shell_of_any_user_at_the_cluster(unstarted):
    unstarted.dir = unstarted.folder / "it's a $cluster"
    unstarted.variables["SUBLET_CLUSTER"] = str(unstarted.dir)
    hint = unstarted.sublet("up", "--nodes", 1).stdout.splitlines()[-1]

    bare = {"PATH": "/usr/bin:/bin", "SUBLET_CLUSTER": None}
    printed = unstarted.output("jane", "sh", "-c", f"{hint}; sinfo -h -o %N; echo $PATH", env=bare)

    assert printed == f"n1\n{unstarted.testbed.prefix}/bin:/usr/bin:/bin"


def test_env_refuses_a_folder_that_is_not_there(unstarted):
    assert "sublet up" in refusal(unstarted, "env")


@pytest.mark.parametrize("dead", [[], DAEMONS], ids=["alive", "killed"])
def test_down_leaves_no_process_cgroup_or_mount(cluster, dead):
    job = cluster.sbatch("jane", script="trap '' TERM; setsid sleep 600 & echo ready; sleep 600")
    cluster.wait_for_output("jane", job, "ready")
    cgroups = listed_cgroups(cluster.dir)
    assert cgroups and all(path.exists() for path in cgroups)
    for daemon in dead:
        cluster.kill(daemon)

    cluster.sublet("down")

    assert not processes_using(cluster.folder)
    assert not any(path.exists() for path in cgroups)
    assert str(cluster.folder) not in Path("/proc/self/mountinfo").read_text()
    assert not [*cluster.dir.glob("*.pid"), *cluster.dir.glob("*.sock")]


def test_down_keeps_the_queue_and_may_be_repeated(cluster):
    held = cluster.sbatch("jane", "--hold", script="true")
    cluster.down()
    cluster.down()
    cluster.sublet("up")
    assert cluster.job(held).state == "PENDING"


def test_down_leaves_alone_a_folder_that_holds_no_cluster(unstarted):
    stranger = unstarted.write("root", "scheduler.pid", "1\n")
    assert "no cluster" in unstarted.sublet("down", "--dir", stranger.parent).stdout
    assert list(stranger.parent.iterdir()) == [stranger]


def test_doctor_finds_that_this_host_can_checkpoint(unstarted):
    assert re.search("checkpoint", unstarted.sublet("doctor").stdout, re.IGNORECASE)


@pytest.mark.parametrize(
    "typed, complaint",
    [
        ("dwon", 'did you mean "down"?'),
        ("up --nodes", "--nodes needs a value"),
        ("up --nodes 0", "--nodes: "),
        ("up --cpus many", "--cpus: "),
        ("up --dir ''", "--dir: the value is empty"),
        ("up --config nowhere.conf", "nowhere.conf"),
        ("up --config site.conf --nodes 2", "leave out --nodes"),
        ("up --frobnicate", "unknown option --frobnicate"),
        ("up 4", 'unexpected "4"'),
        ("down --nodes 2", "unknown option --nodes"),
    ],
)
def test_bad_usage_is_refused_with_the_cause(unstarted, typed, complaint):
    assert complaint in refusal(unstarted, *shlex.split(typed))
    assert not unstarted.dir.exists()
