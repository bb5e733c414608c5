"""Guests that are not checkpointed: frozen in place, warned, or forced all the same."""

import socket
from pathlib import Path

import pytest
from condo import ONE_NODE, TWO_NODES, details, leave, park, reclaim, start_guest, stopped, touch

LOCKED = "exec 5>lock; flock 5"
WAITING = "echo ready; await stop; echo done"


def with_guests(settings, config=ONE_NODE):
    return config.replace("Default=YES", f"Default=YES {settings}")


def assert_frozen_then_unharmed(cluster, guest, owner):
    cluster.wait_for_state(guest, "SUSPENDED")
    touch(cluster, "stop")
    for listing in cluster.dir.glob("spool/*/cgroups"):
        tree = Path(listing.read_text().splitlines()[0])
        assert all(path.read_text() == "1\n" for path in tree.glob(f"job-{guest}.*/cgroup.freeze"))
    assert not list(cluster.dir.glob(f"spool/*/attempts/{guest}.*/image/*"))
    assert cluster.job_output("jane", guest) == "ready\n"
    leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\ndone\n"


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_guest_that_cannot_be_dumped_stays_frozen_if_its_memory_fits(make_cluster, nodes):
    cluster = make_cluster(TWO_NODES)
    guest = start_guest(cluster, f"{LOCKED}; {WAITING}", f"-N{nodes}", "-wn1", "--mem=100")
    owner = reclaim(cluster, "--mem=100")
    cluster.wait_for_state(guest, "SUSPENDED")
    assert "holds a lock" in cluster.output("jane", "scontrol", "show", "job", guest)
    assert_frozen_then_unharmed(cluster, guest, owner)


def test_a_node_that_hears_of_a_freeze_and_its_end_together_lets_the_guest_run(make_cluster):
    cluster = make_cluster(TWO_NODES)
    script = f"{LOCKED}; srun true; echo ready; await stop; srun hostname"
    guest = start_guest(cluster, script, "-N2", "--mem=100")
    with stopped(cluster.pid("n2")):
        owner = reclaim(cluster, "--mem=100")
        cluster.wait_for_state(guest, "SUSPENDED")
        leave(cluster, owner)
        cluster.wait_for_state(guest, "RUNNING")
    # Its orders are read together, and this job's start shows that they have been.
    cluster.run("jane", "srun", "-wn2", "--mem=100", "true")
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert sorted(cluster.job_output("jane", guest).split()) == ["n1", "n2", "ready"]


def test_a_frozen_guest_that_is_cancelled_gets_no_warning(make_cluster):
    config = with_guests("PreemptMode=SUSPEND").replace("KillWait=1", "KillWait=600")
    cluster = make_cluster(config)
    script = "trap 'echo USR1' USR1; trap 'echo TERM; exit' TERM; echo ready; await stop 2>&-"
    guest = start_guest(cluster, script, "--mem=100", "--signal=B:USR1@600")
    reclaim(cluster, "--mem=100")
    cluster.run("jane", "scancel", guest)
    assert cluster.wait_for_end(guest) == "CANCELLED"
    assert cluster.job_output("jane", guest).endswith("***\nTERM\n")


def test_a_frozen_guest_starts_again_when_an_owner_needs_its_memory_too(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, f"{LOCKED}; {WAITING}", "-c8", "--mem=100")
    cluster.sbatch("bob", "-p", "foo", "--mem=100", "--wrap", "sleep 600")
    cluster.wait_for_state(guest, "SUSPENDED")
    cluster.sbatch("bob", "-p", "foo", "--mem=7900", "--wrap", "sleep 600")
    cluster.wait_for_state(guest, "PENDING")
    assert "because it could not be checkpointed: it holds a lock" in cluster.job_output(
        "jane", guest
    )


def test_suspend_freezes_a_guest_and_leaves_it_its_memory(make_cluster):
    cluster = make_cluster(with_guests("PreemptMode=SUSPEND"))
    guest = start_guest(cluster, WAITING, "--mem=100")
    greedy = cluster.sbatch("bob", "-p", "foo", "-c8", "--mem=8000", "--wrap", "true")
    assert (cluster.job(greedy).state, cluster.job(guest).state) == ("PENDING", "RUNNING")
    cluster.run("bob", "scancel", greedy)
    assert_frozen_then_unharmed(cluster, guest, reclaim(cluster, "--mem=100"))


@pytest.mark.parametrize("option, name", [([], "TERM"), (["--signal=B:USR1@1"], "USR1")])
def test_a_guest_has_its_grace_time_to_save_its_own_state(make_cluster, option, name):
    config = with_guests("PreemptMode=REQUEUE GraceTime=600").replace("KillWait=1", "KillWait=0")
    cluster = make_cluster(config)
    script = f"trap 'echo warned; await go; echo saved; exit' {name}; echo ready; await stop"
    guest = start_guest(cluster, script, *option)
    reclaim(cluster)
    cluster.wait_for_output("jane", guest, "warned")
    touch(cluster, "go")
    cluster.wait_for_state(guest, "PENDING")
    assert cluster.job_output("jane", guest).endswith("warned\nsaved\n")


def test_the_grace_time_ends_on_all_nodes_with_the_script(make_cluster):
    cluster = make_cluster(with_guests("PreemptMode=REQUEUE GraceTime=600", TWO_NODES))
    script = "trap exit USR1; srun true; echo ready; await stop"
    guest = start_guest(cluster, script, "-N2", "--signal=B:USR1")
    reclaim(cluster)
    cluster.wait_for_state(guest, "PENDING")


def test_a_guest_that_ignores_its_warning_is_killed_after_its_grace_time(make_cluster):
    cluster = make_cluster(with_guests("PreemptMode=CANCEL GraceTime=1"))
    script = "trap 'echo USR1' USR1; trap 'echo TERM' TERM; echo ready; await stop 2>/dev/null"
    guest = start_guest(cluster, script, "--signal=B:USR1")
    reclaim(cluster)
    assert cluster.wait_for_end(guest) == "PREEMPTED"
    assert cluster.job_output("jane", guest).endswith("USR1\nTERM\n")


def test_a_checkpoint_sends_no_warning_but_a_failed_one_does(make_cluster):
    cluster = make_cluster(ONE_NODE.replace("KillWait=1", "KillWait=30"))
    script = f"""
        trap 'echo warned; exit' USR1
        echo ready; await go; {LOCKED}; echo locked; await stop
    """
    guest = start_guest(cluster, script, "--signal=B:USR1@60")
    leave(cluster, park(cluster, guest))
    touch(cluster, "go")
    assert cluster.wait_for_output("jane", guest, "locked") == "ready\nlocked\n"
    reclaim(cluster)
    cluster.wait_for_state(guest, "PENDING")
    assert cluster.job_output("jane", guest).endswith("warned\n")


def test_an_owner_waits_out_a_guests_exempt_time(make_cluster):
    cluster = make_cluster("PreemptExemptTime=0:02\n" + with_guests("PreemptMode=REQUEUE"))
    before = cluster.output("root", "date", "+%s.%N")
    cluster.sbatch("jane", "--wrap", "sleep 600")
    owner = cluster.sbatch("bob", "-p", "foo", "-c8", "--wrap", "date +%s.%N")
    assert float(cluster.wait_for_output("bob", owner, "\n")) - float(before) >= 2


def test_force_cuts_a_connection_keeps_a_lock_and_lets_the_guest_move(make_cluster):
    cluster = make_cluster(TWO_NODES)
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"""
            {LOCKED}; exec 6<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}
            echo ready; await go
            read -u6 2>&1 | grep -o 'Connection reset'
            flock -n lock true || echo held on $(hostname)
        """
        guest = start_guest(cluster, script, "--checkpoint=force")
        peer = server.accept()[0]
        reclaim(cluster)
        cluster.wait_until(lambda: cluster.job(guest).nodes == "n2", "the guest to move")
        peer.settimeout(30)
        assert peer.recv(1) == b""
        peer.close()
    touch(cluster, "go")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\nConnection reset\nheld on n2\n"
    assert details(cluster, guest)["Restarts"] == "0"
