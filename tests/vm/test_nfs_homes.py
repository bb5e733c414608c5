"""Jobs in a home that root cannot enter. Tests reach it on the server, as another host might."""

import os
from pathlib import Path

import pytest
from condo import TWO_NODES, details, leave, reclaim
from nfs import squashed_export

from harness import Cluster

MOUNT = Path("/mnt")

# It holds an input, an output, a mapped file, and a deleted one that it has opened twice.
# It does a round at each node that it comes to.
GUEST = """\
#!/usr/bin/python3 -IS
import mmap, os, time

def make(name):
    fd = os.open(name, os.O_RDWR | os.O_CREAT)
    os.ftruncate(fd, 3)
    return fd

source, result = os.open("input", os.O_RDONLY), os.open("result", os.O_WRONLY | os.O_CREAT)
mapped, gone = mmap.mmap(make("mapped"), 3), make("gone")
gone_mapped = mmap.mmap(os.open("gone", os.O_RDWR), 3)
os.unlink("gone")
for round in range(3):
    host = os.uname().nodename
    letter = os.read(source, 1)
    os.write(result, letter + host.encode())
    mapped[round] = letter[0]
    os.write(gone, letter)
    os.mkdir(f"round-{round}")
    while round < 2 and os.uname().nodename == host:
        time.sleep(0.1)
print(gone_mapped[:].decode(), os.pread(gone, 9, 0).decode())
"""


@pytest.fixture(scope="module")
def nfs_cluster(testbed):
    """One for all, since emulation makes each slow to start."""
    with squashed_export(testbed.folder, MOUNT), Cluster(testbed, TWO_NODES) as cluster:
        yield cluster


@pytest.fixture
def cluster(nfs_cluster):
    yield nfs_cluster
    for job in nfs_cluster.queue():
        nfs_cluster.run("root", "scancel", job.id, check=False)
    nfs_cluster.wait_for_empty_queue()


def start_in_home(cluster, script, *options):
    home = MOUNT / cluster.work("jane").relative_to(cluster.testbed.folder)
    with pytest.raises(PermissionError):
        os.listdir(home)
    return cluster.sbatch("jane", "--chdir", home, "--no-requeue", *options, script=script)


def wait_for_file(cluster, guest, name):
    def is_there():
        assert cluster.queue("-j", guest), cluster.job_output("jane", guest)
        return (cluster.work("jane") / name).exists()

    cluster.wait_until(is_there, name, timeout=120)


def test_open_mapped_and_deleted_files_come_back_as_they_were(cluster):
    home = cluster.work("jane")
    cluster.write("jane", "input", "abc")
    guest = start_in_home(cluster, GUEST)
    wait_for_file(cluster, guest, "round-0")
    owner = reclaim(cluster)
    wait_for_file(cluster, guest, "round-1")
    leave(cluster, owner)
    reclaim(cluster, user="carol", partition="bar")

    assert cluster.wait_for_end(guest, 120) == "COMPLETED", cluster.job_output("jane", guest)
    assert details(cluster, guest)["Checkpoints"] == "2"
    assert cluster.job_output("jane", guest) == "abc abc\n"
    assert (home / "result").read_text() == "an1bn2cn1"
    assert (home / "mapped").read_text() == "abc"
    cluster.wait_until(lambda: not list(home.glob(".*")), "NFS to remove the deleted file")


def test_an_input_that_another_host_changed_meanwhile_forbids_the_restore(cluster):
    cluster.write("jane", "input", "abc")
    script = "mkdir spare; exec <input 5>spare/gone; rm spare/gone; mkdir reading; exec sleep 600"
    guest = start_in_home(cluster, script, "-wn1")
    wait_for_file(cluster, guest, "reading")
    owner = reclaim(cluster)
    cluster.wait_for_state(guest, "SUSPENDED", 120)
    cluster.write("jane", "input", "xyz")
    leave(cluster, owner)

    assert cluster.wait_for_end(guest) == "PREEMPTED"
    assert "/input changed while it waited" in cluster.job_output("jane", guest)
    spare = cluster.work("jane") / "spare"
    cluster.wait_until(lambda: not os.listdir(spare), "the unused image to leave no file behind")


def test_a_deleted_file_that_has_another_name_is_not_copied(cluster):
    script = "exec 5>old; ln old new; rm old; mkdir linked; exec sleep 600"
    guest = start_in_home(cluster, script, "-wn1")
    wait_for_file(cluster, guest, "linked")
    reclaim(cluster)
    assert cluster.wait_for_end(guest, 120) == "PREEMPTED"
    assert "has another name too" in cluster.job_output("jane", guest)
