"""What CRIU alone would resume wrongly, or not at all, comes back as it was."""

import os
import tempfile
import textwrap
from pathlib import Path

import pytest
from condo import (
    ONE_NODE,
    TWO_NODES,
    assert_unharmed_by_moves,
    details,
    leave,
    park,
    reclaim,
    start_guest,
    touch,
)

PRELUDE = """\
import os, time

def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.01)

def be_displaced():
    print("ready", flush=True)
    await_file("resumed")
"""


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ONE_NODE)


def start_python(cluster, program):
    cluster.write("jane", "guest.py", PRELUDE + textwrap.dedent(program))
    return start_guest(cluster, "/usr/bin/python3 -u guest.py")


def output_once_resumed(cluster, guest, owner):
    """The lines that follow "ready"."""
    touch(cluster, "resumed")
    leave(cluster, owner)
    state = cluster.wait_for_end(guest)
    output = cluster.job_output("jane", guest)
    assert (state, details(cluster, guest)["Restarts"]) == ("COMPLETED", "0"), output
    return output.splitlines()[1:]


def output_after_a_checkpoint(cluster, guest):
    return output_once_resumed(cluster, guest, park(cluster, guest))


def test_clocks_go_on_across_hosts_with_other_uptimes(make_cluster):
    cluster = make_cluster(TWO_NODES)
    cluster.kill("n1")
    older = ["unshare", "--time", "--fork", "--monotonic=86400", "--boottime=172800"]
    cluster.run("root", *older, "sublet", "up", "--config", cluster.config_path)
    program = """
        import socket
        def read():
            return [time.clock_gettime(c) for c in (time.CLOCK_MONOTONIC, time.CLOCK_BOOTTIME)]
        print("ready")
        for move in range(4):
            before = read()
            await_file(f"moved-{move}")
            steady = all(0 < now - then < 600 for then, now in zip(before, read()))
            print(move, socket.gethostname(), steady)
    """
    guest = start_python(cluster, program)
    for move in range(4):
        user, group = [("bob", "foo"), ("carol", "bar")][move % 2]
        owner = reclaim(cluster, user=user, partition=group)
        touch(cluster, f"moved-{move}")
        cluster.wait_for_output("jane", guest, f"{move} n")
        leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == (
        "ready\n0 n2 True\n1 n1 True\n2 n2 True\n3 n1 True\n"
    )


def test_timerfds_keep_their_deadlines_and_periods(cluster):
    program = """
        import ctypes, select, struct
        libc = ctypes.CDLL(None)
        ABSOLUTE, SECOND = 1, 10**9

        def timer(clock, flags, value, interval=0):
            fd = libc.timerfd_create(clock, 0)
            setting = struct.pack("4q", *divmod(interval, SECOND), *divmod(value, SECOND))
            assert libc.timerfd_settime(fd, flags, setting, None) == 0
            return fd

        def is_due_at(fd, clock, deadline):
            setting = ctypes.create_string_buffer(32)
            before = time.clock_gettime_ns(clock)
            libc.timerfd_gettime(fd, setting)
            after = time.clock_gettime_ns(clock)
            seconds, fraction = struct.unpack("4q", setting)[2:]
            return before - SECOND // 20 < deadline - seconds * SECOND - fraction <= after

        clocks = time.CLOCK_MONOTONIC, time.CLOCK_BOOTTIME, time.CLOCK_REALTIME
        deadlines = {clock: time.clock_gettime_ns(clock) + 600 * SECOND for clock in clocks}
        timers = {clock: timer(clock, ABSOLUTE, deadlines[clock]) for clock in clocks}
        unset = timer(time.CLOCK_MONOTONIC, ABSOLUTE, 0)
        rung = timer(time.CLOCK_MONOTONIC, 0, 1)
        periodic = timer(time.CLOCK_MONOTONIC, 0, 1, SECOND // 100)
        be_displaced()
        print(*(is_due_at(timers[clock], clock, deadlines[clock]) for clock in clocks))
        print(select.select([unset, rung], [], [], 0)[0] == [rung])
        print(all(os.read(periodic, 8) for _ in range(3)))
    """
    guest = start_python(cluster, program)
    assert output_after_a_checkpoint(cluster, guest) == ["True True True", "True", "True"]


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_pool_of_python_processes_resumes(cluster, method):
    program = f"""
        import multiprocessing
        if __name__ == "__main__":
            context = multiprocessing.get_context("{method}")
            started = context.Barrier(3)
            with context.Pool(2, started.wait) as pool:
                started.wait()
                names = sorted(os.listdir("/dev/shm"))
                be_displaced()
                print(sum(pool.map(abs, range(100))), sorted(os.listdir("/dev/shm")) == names)
    """
    guest = start_python(cluster, program)
    assert output_after_a_checkpoint(cluster, guest) == ["4950 True"]


def test_a_scratch_file_that_is_open_by_a_lost_name_stays_one_with_its_other_name(cluster):
    script = """
        exec 5>"$TMPDIR/old"; ln "$TMPDIR/old" "$TMPDIR/new"; rm "$TMPDIR/old"
        echo ready; await resumed
        echo written >&5; cat "$TMPDIR/new"; ls -A "$TMPDIR"
    """
    assert output_after_a_checkpoint(cluster, start_guest(cluster, script)) == ["written", "new"]


def test_a_lock_on_a_scratch_file_is_still_held(cluster):
    script = """
        exec 5>"$TMPDIR/lock"; flock 5
        echo ready; await resumed
        flock -n "$TMPDIR/lock" echo free || echo held
    """
    assert output_after_a_checkpoint(cluster, start_guest(cluster, script)) == ["held"]


def test_sqlite_resumes_in_mid_transaction_with_all_its_locks(cluster):
    program = """
        import sqlite3
        def locks():
            with open("/proc/locks") as table:
                rows = [line.split() for line in table]
            return sorted((row[3], *row[6:]) for row in rows if row[4] == str(os.getpid()))

        database = sqlite3.connect(os.environ["TMPDIR"] + "/db")
        database.executescript("pragma journal_mode=wal; create table t(a)")
        database.execute("insert into t values (7)")
        before = locks()
        be_displaced()
        print(len(before), locks() == before)
        database.commit()
        print(database.execute("select a from t").fetchall())
    """
    guest = start_python(cluster, program)
    assert output_after_a_checkpoint(cluster, guest) == ["4 True", "[(7,)]"]


def test_a_folder_that_gained_files_meanwhile_is_the_same_folder(cluster):
    guest = start_guest(cluster, "exec 5<.; echo ready; await resumed; ls /dev/fd/5/resumed")
    assert output_after_a_checkpoint(cluster, guest) == ["/dev/fd/5/resumed"]


def test_a_busy_tcp_connection_within_the_job_loses_no_byte(make_cluster):
    cluster = make_cluster(TWO_NODES)
    program = """
        import itertools, socket
        server = socket.create_server(("127.0.0.1", 0))
        if os.fork() == 0:
            peer = server.accept()[0]
            while data := peer.recv(4096):
                peer.sendall(data)
            os._exit(0)
        client = socket.create_connection(server.getsockname())
        host = None
        for number in itertools.count():
            sent = b"%100d" % number
            client.sendall(sent)
            assert client.recv(len(sent), socket.MSG_WAITALL) == sent
            if host != socket.gethostname():
                host = socket.gethostname()
                print("ready on", host)
            if os.path.exists("stop"):
                break
    """
    guest = start_python(cluster, program)
    assert_unharmed_by_moves(cluster, guest, round_trips=3)


def test_a_walk_through_a_private_folder_ends_before_the_dump(cluster):
    program = """
        for number in range(5000):
            open(f"/dev/shm/{number}", "w").close()
        with os.scandir("/dev/shm") as walk:
            names = [next(walk).name for _ in range(1500)]
            print("ready")
            await_file("go")
            names += [entry.name for entry in walk]
        await_file("resumed")
        print(len(names), len(set(names)))
    """
    guest = start_python(cluster, program)
    owner = reclaim(cluster)
    cluster.wait_until(lambda: list(cluster.dir.glob("spool/n1/attempts/*/image")), "a first try")
    touch(cluster, "go")
    cluster.wait_for_state(guest, "SUSPENDED")
    assert output_once_resumed(cluster, guest, owner) == ["5000 5000"]


def test_system_v_memory_messages_and_semaphores_keep_their_contents(cluster):
    program = """
        import ctypes, struct
        libc = ctypes.CDLL(None)
        libc.shmat.restype = ctypes.c_void_p
        CREATE, REMOVE, GETVAL, SETVAL = 0o1600, 0, 12, 16

        def attach(segment):
            return (ctypes.c_char * 32).from_address(libc.shmat(segment, None, 0))

        named, removed = (libc.shmget(key, 4096, CREATE) for key in (7, 0))
        shared, doomed = attach(named), attach(removed)
        libc.shmctl(removed, REMOVE, None)
        shared.value, doomed.value = b"named", b"removed"
        queue, semaphores = libc.msgget(7, CREATE), libc.semget(7, 2, CREATE)
        libc.msgsnd(queue, struct.pack("q6s", 1, b"letter"), 6, 0)
        libc.semctl(semaphores, 1, SETVAL, 5)
        if (child := os.fork()) == 0:
            libc.semop(semaphores, struct.pack("3h", 0, -1, 0), 1)
            while libc.semctl(semaphores, 1, GETVAL) == 5:
                time.sleep(0.01)
            doomed.value += b" and shared"
            os._exit(0)
        be_displaced()
        print(libc.semctl(libc.semget(7, 0, 0), 1, GETVAL))
        libc.semop(semaphores, struct.pack("6h", 0, 1, 0, 1, 1, 0), 2)
        os.waitpid(child, 0)
        message = ctypes.create_string_buffer(14)
        libc.msgrcv(libc.msgget(7, 0), message, 6, 0, 0)
        for text in attach(libc.shmget(7, 0, 0)).value, doomed.value, message.raw[8:]:
            print(text.decode())
    """
    printed = output_after_a_checkpoint(cluster, start_python(cluster, program))
    assert printed == ["5", "named", "removed and shared", "letter"]


def test_a_deleted_file_in_the_working_folder_is_still_one_file_and_has_no_name(cluster):
    script = """
        mkdir folder; cp /bin/sleep folder/sleep
        folder/sleep 600 & sleeper=$!
        until [ /proc/$sleeper/exe -ef folder/sleep ]; do sleep 0.02; done
        exec 5>folder/file 6<folder/file; echo before >&5; rm folder/*
        echo ready; await resumed
        echo after >&5; cat <&6; cmp /proc/$sleeper/exe /bin/sleep && ls -A folder
    """
    assert output_after_a_checkpoint(cluster, start_guest(cluster, script)) == ["before", "after"]


@pytest.mark.parametrize("detach", ["os.setsid()", "os.setpgid(0, 0)", "pass"])
def test_an_orphan_keeps_its_ids_and_is_checkpointed_again(cluster, detach):
    program = f"""
        def ids():
            return os.getpid(), os.getppid(), os.getpgrp(), os.getsid(0)

        reader, writer = os.pipe()
        if os.fork() == 0:
            {detach}
            parent = os.getpid()
            if os.fork() == 0:
                while os.getppid() == parent:
                    time.sleep(0.01)
                before = ids()
                os.write(writer, b"x")
                await_file("resumed")
                os.write(writer, b"%r" % (ids() == before))
            os._exit(0)
        os.wait()
        os.read(reader, 1)
        print("ready")
        await_file("once")
        print("again")
        print(os.read(reader, 9).decode())
    """
    guest = start_python(cluster, program)
    owner = park(cluster, guest)
    touch(cluster, "once")
    leave(cluster, owner)
    cluster.wait_for_output("jane", guest, "again")
    assert output_after_a_checkpoint(cluster, guest) == ["again", "True"]


def test_a_java_vm_does_not_need_the_counters_that_it_left_in_tmp(cluster):
    with tempfile.TemporaryDirectory(prefix="hsperfdata_", dir="/tmp") as folder:
        os.chown(folder, cluster.testbed.users["jane"].uid, -1)
        program = f"""
            import mmap
            with open(f"{folder}/{{os.getpid()}}", "w+b") as file:
                file.truncate(8)
                counters = mmap.mmap(file.fileno(), 8)
            counters[:] = b"counters"
            be_displaced()
            print(counters[:].decode())
        """
        guest = start_python(cluster, program)
        owner = park(cluster, guest)
        (stale,) = Path(folder).iterdir()
        stale.unlink()  # As the next VM would.
        assert output_once_resumed(cluster, guest, owner) == ["counters"]
        assert os.listdir(folder) == []


def test_a_job_may_kill_its_own_processes_in_the_instant_it_resumes(cluster):
    program = """
        import subprocess
        children = [subprocess.Popen(["sleep", "600"]) for _ in range(100)]
        print("ready", flush=True)
        while not os.path.exists("resumed"):
            pass
        for child in reversed(children):
            os.kill(child.pid, 9)
        print({child.wait() for child in children})
    """
    assert output_after_a_checkpoint(cluster, start_python(cluster, program)) == ["{-9}"]
