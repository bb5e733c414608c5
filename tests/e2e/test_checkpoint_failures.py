"""A guest that cannot be dumped or safely restored starts again, and is told why."""

import os
import signal
import socket

import pytest
from condo import (
    ONE_NODE,
    TWO_NODES,
    criu_caught_dumping,
    details,
    job_cgroup,
    leave,
    park,
    park_on_hold,
    reclaim,
    start_guest,
    stopped,
    touch,
)


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ONE_NODE)


def assert_started_again(cluster, guest, owner, cause):
    touch(cluster, "stop")
    leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    first, *notices, last = cluster.job_output("jane", guest).splitlines()
    assert (first, last) == ("ready", "ready")
    assert any("starts again from the top" in line and cause in line for line in notices), notices
    assert details(cluster, guest)["Restarts"] == "1"


def displace_for_good(cluster, guest):
    owner = reclaim(cluster)
    cluster.wait_for_state(guest, "PENDING")
    return owner


def test_a_connection_to_the_outside_is_not_dumped(cluster):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"exec 5<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        guest = start_guest(cluster, f"{connect}; echo ready; await stop")
        assert_started_again(cluster, guest, displace_for_good(cluster, guest), "connection")


def test_a_held_lock_is_not_dumped(cluster):
    guest = start_guest(cluster, "exec 5>lock; flock 5; echo ready; await stop")
    assert_started_again(cluster, guest, displace_for_good(cluster, guest), "holds a lock")


def test_a_connection_to_a_program_outside_is_not_dumped(cluster):
    path = cluster.work("jane") / "socket"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        path.chmod(0o777)
        program = "import os, socket; s = socket.socket(socket.AF_UNIX); s.connect('socket')"
        wait = "os.system('echo ready; until [ -e stop ]; do sleep 0.02; done')"
        guest = start_guest(cluster, f'/usr/bin/python3 -c "{program}; {wait}"')
        assert_started_again(cluster, guest, displace_for_good(cluster, guest), "outside the job")


@pytest.mark.parametrize(
    "hold, cause",
    [
        ('exec 5<"$TMPDIR"', "has the folder"),
        ("mkdir /dev/shm/sub; exec 5</dev/shm/sub", "has the folder /dev/shm/sub open"),
        ("rm -f out; exec 5>out; chmod 444 out", "could not open that way again"),
        ('exec 5>"$TMPDIR/out"; chmod 444 "$TMPDIR/out"', "could not open that way again"),
        ("exec 5>old; ln -f old new; rm old", "whose name is gone"),
        (
            ": >log; tail -f log & until grep -qs ^inotify /proc/$!/fdinfo/*; do sleep 0.02; done",
            "watches files for changes",
        ),
    ],
    ids=["scratch", "shm", "read-only", "read-only-scratch", "lost-name", "inotify"],
)
def test_what_could_not_be_given_back_is_not_dumped(cluster, hold, cause):
    guest = start_guest(cluster, f"{hold}; echo ready; await stop")
    assert_started_again(cluster, guest, displace_for_good(cluster, guest), cause)
    assert not list(cluster.work("jane").glob("link_remap*"))


def test_with_no_requeue_a_guest_that_cannot_be_dumped_ends_as_preempted(cluster):
    guest = start_guest(cluster, "exec 5>lock; flock 5; echo ready; await stop", "--no-requeue")
    reclaim(cluster)
    assert cluster.wait_for_end(guest) == "PREEMPTED"
    assert "--no-requeue" in cluster.job_output("jane", guest)


def test_an_input_that_changed_in_place_forbids_the_restore(cluster):
    data = cluster.write("jane", "data", "old")
    os.utime(data, (1, 1))
    guest = start_guest(cluster, "exec 5<data; echo ready; await stop")
    owner = park(cluster, guest)
    data.write_text("new")
    assert_started_again(cluster, guest, owner, f"{data} changed")


@pytest.mark.parametrize(
    "hold, change",
    [
        ("exec 5>>it; echo one >&5", ": >it"),
        ("exec 5>>it; echo one >&5", "mv it old; echo longer >it"),
        ("exec 5>>it", "rm it; : >it"),
        ("touch it; exec 5<it", "mv it old; ln -s old it"),
        ("mkdir -p it; exec 5<it", "mv it old; mkdir it"),
        ("mkdir -p it; cd it", "rmdir it; mkdir it"),
    ],
    ids=["truncated-log", "rotated-log", "remade-log", "link", "open-folder", "working-folder"],
)
def test_a_file_that_is_no_longer_the_same_forbids_the_restore(cluster, hold, change):
    guest = start_guest(cluster, f'{hold}; echo ready; await "$SLURM_SUBMIT_DIR/stop"')
    owner = park(cluster, guest)
    cluster.run("jane", "sh", "-ec", change)
    assert_started_again(cluster, guest, owner, f"{cluster.work('jane')}/it changed")


def test_a_log_that_grew_meanwhile_does_not(cluster):
    guest = start_guest(cluster, "exec 5>>log; echo ready; await stop; echo job >&5")
    owner = park(cluster, guest)
    (cluster.work("jane") / "log").write_text("other\n")
    touch(cluster, "stop")
    leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\n"
    assert (cluster.work("jane") / "log").read_text() == "other\njob\n"


def test_a_log_swapped_for_a_link_gives_no_way_into_another_users_file(cluster):
    private = cluster.write("bob", "private", "", mode=0o644)
    guest = start_guest(
        cluster, "exec 5>>log; echo ready; await stop; echo job >&5", "--no-requeue"
    )
    owner = park(cluster, guest)
    cluster.run("jane", "ln", "-sf", private, "log")
    touch(cluster, "stop")
    leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "PREEMPTED"
    assert "log changed" in cluster.job_output("jane", guest)
    assert private.read_text() == ""


@pytest.mark.parametrize("name", ["pages-1.img", "manifest"])
def test_a_flipped_bit_in_the_image_forbids_the_restore(cluster, name):
    guest = start_guest(cluster, "echo ready; await stop")
    owner = park(cluster, guest)
    (path,) = cluster.dir.glob(f"spool/n1/attempts/*/image/{name}")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert_started_again(cluster, guest, owner, "damaged")


def test_images_stay_within_the_cap_of_the_spool(make_cluster):
    cluster = make_cluster(f"MaxImageSpace=40M\n{ONE_NODE}")
    hold = "import time; data = b'x' * (20 << 20); print('ready', flush=True); time.sleep(600)"
    guests = [start_guest(cluster, f'exec /usr/bin/python3 -c "{hold}"') for _ in range(4)]
    reclaim(cluster)
    cluster.wait_until(
        lambda: all(cluster.job(guest).state != "RUNNING" for guest in guests), "them to leave"
    )
    refused = [guest for guest in guests if cluster.job(guest).state == "PENDING"]
    assert 0 < len(refused) < len(guests)
    assert all("MaxImageSpace leaves" in cluster.job_output("jane", guest) for guest in refused)
    images = cluster.dir.glob("spool/n1/attempts/*/image/*")
    assert sum(path.stat().st_size for path in images) <= 40 << 20


def test_a_semaphore_that_the_kernel_would_give_back_is_not_dumped(cluster):
    program = """
        #!/usr/bin/python3
        import ctypes, os, struct
        libc, SEM_UNDO = ctypes.CDLL(None), 0x1000
        assert libc.semop(libc.semget(0, 1, 0o1600), struct.pack("3h", 0, 1, SEM_UNDO), 1) == 0
        os.system("echo ready; until [ -e stop ]; do sleep 0.02; done")
    """
    cluster.write("jane", "guest.py", program)
    guest = start_guest(cluster, "./guest.py")
    assert_started_again(cluster, guest, displace_for_good(cluster, guest), "SEM_UNDO")


def test_a_container_is_not_dumped(cluster):
    guest = start_guest(cluster, "export -f await; unshare --user bash -c 'echo ready; await stop'")
    assert_started_again(cluster, guest, displace_for_good(cluster, guest), "runs a container")


def test_a_guest_whose_criu_is_killed_midway_starts_again(cluster):
    guest = start_guest(cluster, "echo ready; await stop", "--mem=100")
    with criu_caught_dumping(cluster, guest, lambda: reclaim(cluster, "--mem=100")) as caught:
        owner, criu = caught
        os.kill(criu, signal.SIGKILL)
    cluster.wait_for_state(guest, "PENDING")
    assert_started_again(cluster, guest, owner, "CRIU ended without a word")


def test_a_cancel_in_the_middle_of_a_dump_leaves_nothing(cluster):
    guest = start_guest(cluster, "echo ready; await stop")
    with criu_caught_dumping(cluster, guest, lambda: reclaim(cluster)):
        cluster.run("jane", "scancel", guest)
        assert cluster.wait_for_end(guest) == "CANCELLED"
    cluster.wait_until(
        lambda: not list(cluster.dir.glob(f"spool/*/attempts/{guest}.*")), "an empty spool"
    )


def test_a_full_spool_loses_no_job(make_cluster):
    cluster = make_cluster(ONE_NODE, start=False)
    spool = cluster.dir / "spool"
    spool.mkdir(parents=True)
    cluster.run("root", "mount", "-t", "tmpfs", "-o", "size=16m", "spool", spool)
    try:
        cluster.up()
        hold = "data=$(head -c 24000000 /dev/zero | tr '\\0' x)"
        guest = start_guest(cluster, f"{hold}; echo ready; await stop")
        assert_started_again(cluster, guest, displace_for_good(cluster, guest), "has room for")
    finally:
        cluster.down()
        cluster.run("root", "umount", spool)


def test_scratch_files_count_towards_the_room_that_a_dump_needs(make_cluster):
    cluster = make_cluster(ONE_NODE, start=False)
    spool = cluster.dir / "spool"
    spool.mkdir(parents=True)
    disk = cluster.folder / "disk"
    cluster.run("root", "/usr/sbin/mkfs.ext4", "-q", disk, "200M")
    cluster.run("root", "mount", "-o", "loop", disk, spool)
    try:
        cluster.up()
        guest = start_guest(cluster, 'fallocate -l 80M "$TMPDIR/big"; echo ready; await stop')
        assert_started_again(cluster, guest, displace_for_good(cluster, guest), "has room for")
    finally:
        cluster.down()
        cluster.run("root", "umount", spool)


def test_a_process_from_outside_in_the_jobs_cgroup_forbids_the_dump(cluster):
    guest = start_guest(cluster, "echo ready; await stop")
    stranger = cluster.spawn("jane", "sleep", "600")
    with open(f"{job_cgroup(cluster, 'n1', guest)}/cgroup.procs", "w") as members:
        members.write(str(stranger.pid))
    assert_started_again(cluster, guest, displace_for_good(cluster, guest), "did not start")
    assert stranger.wait() == -signal.SIGKILL


def test_a_guest_that_finishes_just_as_it_is_chosen_runs_once(cluster):
    for number in range(30):
        script = f"sleep 0.{number:03}; echo {number} >>done"
        guest = cluster.sbatch("jane", "--no-requeue", "--wrap", script)
        cluster.run("bob", "sbatch", "-W", "-p", "foo", "-c8", "--wrap", "true")
        assert cluster.wait_for_end(guest) == "COMPLETED", cluster.job_output("jane", guest)
    assert (cluster.work("jane") / "done").read_text().split() == [str(n) for n in range(30)]


def test_a_cancel_during_a_dump_or_a_restore_ends_the_job(make_cluster):
    cluster = make_cluster(TWO_NODES)
    for number in range(8):
        guest = start_guest(cluster, "echo ready; await stop", "-w", "n[1-2]", "-N1")
        submit = "sbatch --parsable -p foo -c8 --wrap true"
        cluster.run("root", "sh", "-c", f"{submit}; sleep 0.{15 * number:03}; scancel {guest}")
        assert cluster.wait_for_end(guest) == "CANCELLED"
        cluster.wait_for_empty_queue()
    cluster.wait_until(lambda: not list(cluster.dir.glob("spool/*/attempts/*")), "an empty spool")


def test_a_job_that_starts_steps_all_the_time_keeps_its_work(make_cluster):
    cluster = make_cluster(TWO_NODES)
    script = """
        echo ready
        until [ -e stop ]; do
            for i in $(seq 8); do srun -n1 --exact true || echo failed & done; wait
        done
    """
    guest = start_guest(cluster, script, "-n8", "--no-requeue")
    for number in range(10):
        user, group = [("bob", "foo"), ("carol", "bar")][number % 2]
        owner = reclaim(cluster, user=user, partition=group)
        count = str(number + 1)
        cluster.wait_until(lambda: details(cluster, guest).get("Checkpoints") == count, "a dump")
        cluster.wait_until(
            lambda: not list(cluster.dir.glob("spool/*/attempts/*/image")), "a restore"
        )
        leave(cluster, owner)
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\n"


def test_a_signal_that_is_sent_during_a_restore_arrives_after_it(cluster):
    guest = start_guest(cluster, "trap 'echo USR1; exit 0' USR1; echo ready; await stop")
    park_on_hold(cluster, guest)
    with stopped(cluster.pid("n1")):
        cluster.run("root", "scontrol", "release", guest)
        cluster.run("jane", "scancel", "-b", "-sUSR1", guest)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\nUSR1\n"
