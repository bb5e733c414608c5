"""Large images, whose memory takes a way of its own between the job and the disk."""

import contextlib
import os
import shutil
import subprocess
import textwrap

import pytest
from condo import ONE_NODE, TWO_NODES, details, leave, park, reclaim, start_guest, touch

MIB = 1 << 20

# What follows it makes memory with filled(), and calls check() in each process that holds some.
PRELUDE = """\
import hashlib, mmap, os, time

MIB = 1 << 20

def filled(mib, flags=mmap.MAP_PRIVATE):
    memory = mmap.mmap(-1, mib * MIB, flags)
    for _ in range(mib):
        memory.write(os.urandom(MIB))
    return memory

def fork(work):
    '''Returns once the child has called the function that it is given.'''
    done, tell = os.pipe()
    if os.fork() == 0:
        work(lambda: os.write(tell, b"."))
        os._exit(0)
    os.read(done, 1)

def check(*memories, announce=lambda: print("ready", flush=True)):
    before = [hashlib.sha1(memory).digest() for memory in memories]
    announce()
    while not os.path.exists("stop"):
        time.sleep(0.01)
    after = [hashlib.sha1(memory).digest() for memory in memories]
    os.write(1, b"same\\n" if before == after else b"changed\\n")
    try:
        while os.wait():
            pass
    except ChildProcessError:
        pass
"""
ONE_PROCESS = "check(filled(70))"
SHARED = "check(filled(40, mmap.MAP_SHARED))"
FORKS = """
    common = filled(200)
    # Keeps it from merging with a neighbour: CRIU shares only mappings with the same bounds.
    common.madvise(mmap.MADV_DONTDUMP)
    def child(announce):
        common[MIB : 9 * MIB] = os.urandom(8 * MIB)
        check(common, filled(20), announce=announce)
    for _ in range(3):
        fork(child)
    check(common)
"""
FORKS_APART = """
    memory = filled(30)
    memory.madvise(mmap.MADV_DONTDUMP)
    def child(announce):
        memory[:] = os.urandom(len(memory))
        check(memory, announce=announce)
    fork(child)
    check(memory)
"""
SCATTERED = """
    memory = filled(90)
    for page in range(0, 60 * 256, 3):
        memory.madvise(mmap.MADV_DONTNEED, page * 4096, 4096)
    check(memory)
"""
VAST_RESERVATION = """
    reserved = mmap.mmap(-1, 1 << 42, mmap.MAP_PRIVATE, 0)
    fork(lambda announce: check(announce=announce))
    check(filled(40))
"""


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ONE_NODE)


@pytest.fixture
def cluster_on(make_cluster):
    """cluster_on("-t", "tmpfs", ...) gives a cluster whose spool is such a mount."""
    with contextlib.ExitStack() as stack:

        def make(*mount_arguments):
            cluster = make_cluster(ONE_NODE, start=False)
            spool = cluster.dir / "spool"
            spool.mkdir(parents=True)
            cluster.run("root", "mount", *mount_arguments, spool)
            stack.callback(cluster.run, "root", "umount", spool)
            stack.callback(cluster.down)
            cluster.up()
            return cluster

        yield make


def start_program(cluster, program, *options):
    cluster.write("jane", "guest.py", PRELUDE + textwrap.dedent(program))
    return start_guest(cluster, "/usr/bin/python3 guest.py", *options)


def finish(cluster, guest, owner):
    touch(cluster, "stop")
    leave(cluster, owner)
    cluster.wait_for_end(guest)
    return cluster.job_output("jane", guest)


def largest_file(cluster):
    return max(cluster.dir.glob("spool/n1/attempts/*/image/*"), key=os.path.getsize)


def flip_bit(path, offset):
    with open(path, "r+b") as file:
        (byte,) = os.pread(file.fileno(), 1, offset)
        os.pwrite(file.fileno(), bytes([byte ^ 4]), offset)


@pytest.mark.parametrize(
    "program, processes",
    [(ONE_PROCESS, 1), (SHARED, 1), (FORKS_APART, 2), (SCATTERED, 1), (VAST_RESERVATION, 2)],
    ids=["private", "shared", "forks", "scattered", "reserved"],
)
def test_memory_survives_two_reclaims(cluster, program, processes):
    guest = start_program(cluster, program)
    leave(cluster, park(cluster, guest))
    cluster.wait_for_state(guest, "RUNNING")
    cluster.run("jane", "srun", f"--jobid={guest}", "--overlap", "true")
    assert finish(cluster, guest, park(cluster, guest)) == "ready\n" + "same\n" * processes


def test_forks_still_share_their_memory_and_so_fit_their_limit(cluster):
    guest = start_program(cluster, FORKS, "--mem=330")
    assert finish(cluster, guest, park(cluster, guest)) == "ready\n" + "same\n" * 4


def test_a_job_near_its_limit_is_restored(cluster):
    guest = start_program(cluster, "check(filled(380))", "--mem=400")
    assert finish(cluster, guest, park(cluster, guest)) == "ready\nsame\n"


def test_many_large_programs_are_restored_together(cluster):
    program = """
        check(filled(42), announce=lambda: open(f"up-{os.getpid()}", "w").close())
    """
    cluster.write("jane", "guest.py", PRELUDE + textwrap.dedent(program))
    script = """
        for _ in {1..10}; do /usr/bin/python3 guest.py & done
        until [ "$(ls | grep -c ^up-)" = 10 ]; do sleep 0.02; done
        echo ready; wait
    """
    guest = start_guest(cluster, script, "--mem=600")
    assert finish(cluster, guest, park(cluster, guest)) == "ready\n" + "same\n" * 10


def test_a_large_image_moves_to_another_node(make_cluster):
    cluster = make_cluster(TWO_NODES)
    blocker = reclaim(cluster, user="carol", partition="bar")
    guest = start_program(cluster, ONE_PROCESS)
    park(cluster, guest)
    assert finish(cluster, guest, blocker) == "ready\nsame\n"


@pytest.mark.parametrize(
    "program, place",
    [(ONE_PROCESS, 0), (ONE_PROCESS, 0.5), (ONE_PROCESS, 1), (SHARED, 0.5), (FORKS, 0.5)],
    ids=["start", "middle", "end", "shared", "forks"],
)
def test_a_flipped_bit_is_found_before_the_job_runs(cluster, program, place):
    guest = start_program(cluster, program, "--no-requeue", "--mem=500")
    owner = park(cluster, guest)
    path = largest_file(cluster)
    flip_bit(path, int(place * (path.stat().st_size - 1)))
    output = finish(cluster, guest, owner)
    assert f"{path.name} of the image is damaged" in output
    assert not {"same", "changed"} & set(output.splitlines())


def test_a_truncated_file_is_found(cluster):
    guest = start_program(cluster, ONE_PROCESS)
    owner = park(cluster, guest)
    path = largest_file(cluster)
    os.truncate(path, path.stat().st_size - 4096)
    assert f"{path.name} of the image is damaged" in finish(cluster, guest, owner)
    assert details(cluster, guest)["Restarts"] == "1"


def test_a_spool_in_memory_serves(cluster_on):
    cluster = cluster_on("-t", "tmpfs", "-o", "size=300m", "spool")
    guest = start_program(cluster, ONE_PROCESS)
    assert finish(cluster, guest, park(cluster, guest)) == "ready\nsame\n"


def test_a_disk_that_fills_midway_loses_no_job(cluster_on, testbed):
    disk = testbed.make_folder("disk") / "disk"
    disk.touch()
    os.truncate(disk, 2000 * MIB)
    subprocess.run(["/usr/sbin/mkfs.ext4", "-q", disk], check=True)
    cluster = cluster_on("-o", "loop", disk)
    disk.unlink()
    guest = start_program(cluster, FORKS, "--mem=330")
    # CRIU waits at a named pipe in the place of its first file, after the room has been checked.
    (attempt,) = cluster.dir.glob(f"spool/n1/attempts/{guest}.*")
    gate = attempt / "image" / "cpuinfo.img"
    gate.parent.mkdir()
    os.mkfifo(gate)
    gate.chmod(0o666)
    owner = reclaim(cluster)
    cluster.wait_until((attempt / "criu" / "dump.log").exists, "CRIU to start")
    spool = cluster.dir / "spool"
    cluster.run(
        "root", "fallocate", "-l", shutil.disk_usage(spool).free - 20 * MIB, spool / "other"
    )
    gate.read_bytes()
    cluster.wait_for_state(guest, "PENDING")
    output = finish(cluster, guest, owner)
    assert "No space left on device" in output
    assert output.splitlines().count("same") == 4


def test_the_room_for_an_image_counts_shared_pages_once_for_each_fork(make_cluster):
    cluster = make_cluster(f"MaxImageSpace=400M\n{ONE_NODE}")
    guest = start_program(cluster, FORKS, "--mem=330")
    reclaim(cluster)
    cluster.wait_for_state(guest, "PENDING")
    assert "MaxImageSpace leaves 400M" in cluster.job_output("jane", guest)
