"""A job with something on several nodes is dumped on all, and resumes on the same ones."""

import os
import signal
import socket

import pytest
from condo import (
    TWO_NODES,
    details,
    is_frozen,
    keeper_of,
    leave,
    park,
    reclaim,
    start_guest,
    stopped,
    touch,
)

# Rank 0 streams numbered blocks to rank 1, which sends them back, until there is a file "stop".
STREAM = """
    #!/usr/bin/python3
    import hashlib, os, select, socket, threading, time

    def block(number):
        return hashlib.shake_128(b"%d" % number).digest(1 << 16)

    if os.environ["SLURM_PROCID"] == "1":
        server = socket.create_server((socket.gethostname(), 0))
        with open("port.new", "w") as port:
            print(*server.getsockname(), file=port)
        os.rename("port.new", "port")
        peer = server.accept()[0]
        poller = select.epoll()
        poller.register(peer, select.EPOLLIN)
        while poller.poll() and (data := peer.recv(1 << 20)):
            peer.sendall(data)
        print("echoed")
    else:
        while not os.path.exists("port"):
            time.sleep(0.01)
        host, port = open("port").read().split()
        peer = socket.create_connection((host, int(port)))
        sent = 0

        def send():
            global sent
            while not os.path.exists("stop"):
                peer.sendall(block(sent))
                sent += 1
            peer.shutdown(socket.SHUT_WR)

        threading.Thread(target=send).start()
        print("ready", flush=True)
        received, stream = 0, peer.makefile("rb")
        while data := stream.read(1 << 16):
            assert data == block(received)
            received += 1
        print("whole" if received == sent else "short")
"""


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(f"KillWait=1\n{TWO_NODES}")


def start_stream(cluster, *options):
    cluster.write("jane", "stream.py", STREAM)
    return start_guest(cluster, "rm -f port; srun ./stream.py", "-N2", *options)


def assert_whole(cluster, guest):
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "COMPLETED", cluster.job_output("jane", guest)
    assert sorted(cluster.job_output("jane", guest).split()) == ["echoed", "ready", "whole"]
    assert_spools_empty(cluster, guest)


def assert_spools_empty(cluster, guest):
    cluster.wait_until(
        lambda: not list(cluster.dir.glob(f"spool/*/attempts/{guest}.*")), "empty spools"
    )


def assert_started_again(cluster, guest, cause):
    cluster.wait_until(lambda: cluster.job_output("jane", guest).count("ready") == 2, "a restart")
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cause in cluster.job_output("jane", guest)
    assert details(cluster, guest)["Restarts"] == "1"
    assert_spools_empty(cluster, guest)


def test_a_busy_stream_between_nodes_loses_no_byte_whichever_node_is_taken(cluster):
    guest = start_stream(cluster, "--no-requeue")
    for user, group in [("bob", "foo"), ("carol", "bar")] * 3:
        owner = reclaim(cluster, user=user, partition=group)
        assert cluster.wait_for_state(guest, "SUSPENDED").reason == "Checkpointed"
        leave(cluster, owner)  # The next owner may come in the middle of the restore.
    assert_whole(cluster, guest)


def test_its_connections_outlive_the_scheduler_and_the_executors(cluster):
    guest = start_stream(cluster, "--no-requeue")
    owner = park(cluster, guest)
    for daemon in ("scheduler", "n1", "n2"):
        cluster.kill(daemon)
    cluster.up()
    leave(cluster, owner)
    assert_whole(cluster, guest)


def test_it_holds_no_process_or_cgroup_once_it_is_cancelled(cluster):
    guest = start_stream(cluster)
    keepers = [keeper_of(cluster, node, guest) for node in ("n1", "n2")]
    park(cluster, guest)
    cluster.run("jane", "scancel", guest)
    cluster.wait_until(
        lambda: not any(os.path.exists(f"/proc/{pid}") for pid in keepers), "its keepers to go"
    )
    assert_spools_empty(cluster, guest)


@pytest.mark.parametrize("node", ["n1", "n2"])
def test_if_one_node_cannot_restore_its_part_none_resumes(cluster, node):
    guest = start_stream(cluster)
    owner = park(cluster, guest)
    (path,) = cluster.dir.glob(f"spool/{node}/attempts/{guest}.*/image/pages-1.img")
    path.write_bytes(bytes(path.stat().st_size))
    leave(cluster, owner)
    assert_started_again(cluster, guest, "damaged")
    assert "Traceback" not in cluster.job_output("jane", guest)


def test_if_the_holder_of_its_sockets_is_killed_it_starts_again(cluster):
    guest = start_stream(cluster)
    keeper = keeper_of(cluster, "n2", guest)
    owner = park(cluster, guest)
    os.kill(keeper, signal.SIGKILL)
    leave(cluster, owner)
    assert_started_again(cluster, guest, "connections")
    assert "Traceback" not in cluster.job_output("jane", guest)


@pytest.mark.parametrize(
    "hold, cause",
    [
        ("exec 5<>/dev/tcp/127.0.0.1/{port}", "something outside the job"),
        ("exec 5>lock; flock 5", "holds a lock"),
    ],
    ids=["connection", "lock"],
)
def test_what_forbids_the_dump_of_one_part_forbids_all(cluster, hold, cause):
    with socket.create_server(("127.0.0.1", 0)) as server:
        task = f"{hold.format(port=server.getsockname()[1])}; echo ready; await stop"
        guest = start_guest(cluster, f"export -f await; srun -N1 -w n2 bash -c '{task}'", "-N2")
        owner = reclaim(cluster)
        cluster.wait_for_state(guest, "PENDING")
        leave(cluster, owner)
        assert_started_again(cluster, guest, cause)


@pytest.mark.parametrize(
    "make, check",
    [
        ("echo data >$TMPDIR/staged", "grep -q data $TMPDIR/staged"),
        ("echo data >/dev/shm/staged", "grep -q data /dev/shm/staged"),
        ("ipcmk -S 1 >/dev/null", "ipcs -s | grep -q ^0x"),
        ('setsid -w sh -c "sleep 600 &" </dev/null >/dev/null 2>&1', "pkill -x sleep"),
    ],
    ids=["scratch", "shm", "semaphore", "daemon"],
)
def test_what_a_step_left_on_another_node_is_there_again(cluster, make, check):
    there = "srun -N1 -w n2 sh -c"
    guest = start_guest(
        cluster, f"{there} '{make}'; echo ready; await go; {there} '{check}'", "-N2", "--no-requeue"
    )
    leave(cluster, park(cluster, guest))
    touch(cluster, "go")
    assert cluster.wait_for_end(guest) == "COMPLETED", cluster.job_output("jane", guest)


def test_a_connection_that_is_yet_to_be_accepted_is_there_again(make_cluster):
    cluster = make_cluster(TWO_NODES)
    program = """
        #!/usr/bin/python3
        import os, socket, time

        def wait_for(name):
            while not os.path.exists(name):
                time.sleep(0.01)

        if os.environ["SLURM_PROCID"] == "1":
            server = socket.create_server(("", 0), family=socket.AF_INET)
            os.symlink(str(server.getsockname()[1]), "port")
            open("listening", "w").close()
            wait_for("go")
            print(server.accept()[0].recv(5).decode())
        else:
            wait_for("listening")
            peer = socket.create_connection(("n2", int(os.readlink("port"))))
            peer.send(b"hello")
            print("ready", flush=True)
            peer.recv(1)
    """
    cluster.write("jane", "late.py", program)
    guest = start_guest(cluster, "srun ./late.py", "-N2", "--no-requeue")
    leave(cluster, park(cluster, guest))
    touch(cluster, "go")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\nhello\n"


def test_steps_that_start_on_both_nodes_all_the_time_are_unharmed(cluster):
    script = """
        srun -N1 -w n2 sh -c 'touch $TMPDIR/anchor'
        echo ready
        until [ -e stop ]; do
            for i in 1 2 3; do [ "$(srun --overlap hostname | wc -l)" = 2 ] || echo failed & done
            wait
        done
    """
    guest = start_guest(cluster, script, "-N2", "--no-requeue")
    for _ in range(8):
        leave(cluster, park(cluster, guest))
        cluster.wait_until(
            lambda: not list(cluster.dir.glob(f"spool/*/attempts/{guest}.*/image")), "a restore"
        )
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\n"


def test_a_job_on_one_node_with_data_stuck_in_a_connection_waits_for_that_node(cluster):
    program = """
        #!/usr/bin/python3
        import os, socket
        server = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(server.getsockname())
        peer = server.accept()[0]
        sent = client.send(bytes(64 << 20), socket.MSG_DONTWAIT)
        os.system("echo ready; until [ -e stop ]; do sleep 0.02; done")
        client.close()
        print(len(peer.makefile("rb").read()) == sent)
    """
    cluster.write("jane", "guest.py", program)
    guest = start_guest(cluster, "./guest.py")
    assert cluster.job(guest).nodes == "n1"
    owner = park(cluster, guest)
    touch(cluster, "stop")
    leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job(guest).nodes == "n1"
    assert cluster.job_output("jane", guest) == "ready\nTrue\n"


def test_a_checkpoint_on_demand_waits_for_a_node_that_has_yet_to_start_its_part(cluster):
    with stopped(cluster.pid("n2")):
        guest = start_guest(cluster, "echo ready; srun echo step", "-N2", "--no-requeue")
        command = cluster.spawn("jane", "scontrol", "checkpoint", guest)
        cluster.wait_until(lambda: is_frozen(cluster, "n1", guest), "the examination")
    assert command.wait(30) == 0, command.stderr.read()
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\nstep\nstep\n"


def test_tasks_on_every_node_are_warned_of_each_time_limit(cluster):
    task = """
        #!/usr/bin/python3
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
        for _ in range(2):
            signal.sigwait([signal.SIGWINCH])
    """
    cluster.write("jane", "task", task)
    options = "-N2", "-t0:03", "--resume-at-limit", "--signal=WINCH@1"
    guest = cluster.sbatch("jane", *options, "--wrap", "srun ./task")
    assert cluster.wait_for_end(guest) == "COMPLETED"
