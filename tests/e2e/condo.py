"""Guests and owners for the tests of reclaims."""

import contextlib
import os
import signal
import textwrap
from pathlib import Path

TWO_NODES = """\
NodeName=n[1-2] CPUs=8 RealMemory=8000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
PartitionName=bar Nodes=n2 Owner=bar
"""
ONE_NODE = """\
KillWait=1
NodeName=n1 CPUs=8 RealMemory=8000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
"""

# A computation that does round N once there is a file "go-N", and ends at the file "stop".
# Its output depends on all its rounds; where it ran goes to another file.
COMPUTATION = """\
#!/usr/bin/python3
import hashlib, os, socket, time

with open("starts", "a") as starts:
    print("start", file=starts)
state = bytearray(hashlib.shake_128(b"seed").digest(4 << 20))
done = 0
while not os.path.exists("stop"):
    if not os.path.exists(f"go-{done + 1}"):
        time.sleep(0.005)
        continue
    done += 1
    state = bytearray(hashlib.shake_128(state).digest(len(state)))
    with open("hosts", "a") as hosts:
        print(socket.gethostname(), file=hosts)
    print("round", done, hashlib.sha256(state).hexdigest(), flush=True)
print("finished")
"""

# For scripts: returns once the test has made the file.
AWAIT = 'await() { until [ -e "$1" ]; do sleep 0.02; done; }'


def start_guest(cluster, script, *options, user="jane"):
    """Returns once the script, which may use `await FILE`, has printed "ready"."""
    job = cluster.sbatch(user, *options, script=f"{AWAIT}\n{textwrap.dedent(script)}")
    cluster.wait_for_output(user, job, "ready")
    return job


def reclaim(cluster, *options, user="bob", partition="foo"):
    """Starts an owner's job on a whole node, and returns once its script runs."""
    job = cluster.sbatch(
        user, "-p", partition, "-c8", *options, "--wrap", "echo in; exec sleep 600"
    )
    cluster.wait_for_output(user, job, "in")
    return job


def leave(cluster, owner):
    cluster.run("root", "scancel", owner)
    cluster.wait_for_end(owner)


def park(cluster, guest):
    """Displaces a guest that has nowhere to go, and returns the owner's job."""
    owner = reclaim(cluster)
    assert cluster.wait_for_state(guest, "SUSPENDED").reason == "Checkpointed"
    return owner


def touch(cluster, name, user="jane"):
    cluster.write(user, name, "")


def details(cluster, job):
    """The Key=value words of scontrol show job."""
    words = cluster.output("root", "scontrol", "show", "job", job).split()
    return dict(word.split("=", 1) for word in words if "=" in word)


def job_cgroup(cluster, node, job):
    """The folder in the v2 tree of the job's one attempt on that node."""
    tree = (cluster.dir / "spool" / node / "cgroups").read_text().splitlines()[0]
    (name,) = (name for name in os.listdir(tree) if name.startswith(f"job-{job}."))
    return f"{tree}/{name}"


def job_processes(cluster, node, job):
    with open(f"{job_cgroup(cluster, node, job)}/cgroup.procs") as members:
        return [int(pid) for pid in members]


def is_frozen(cluster, node, job):
    return Path(job_cgroup(cluster, node, job), "cgroup.freeze").read_text() == "1\n"


def park_on_hold(cluster, job):
    """Checkpoints a job, which then waits for scontrol release."""
    cluster.run("root", "scontrol", "hold", job)
    cluster.run("root", "scontrol", "checkpoint", job)


def parent_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return int(stat.read().rpartition(")")[2].split()[1])


def keeper_of(cluster, node, job):
    """The first process of the job's PID namespace."""
    pid = min(job_processes(cluster, node, job))
    namespace = os.readlink(f"/proc/{pid}/ns/pid")
    while os.readlink(f"/proc/{parent_of(pid)}/ns/pid") == namespace:
        pid = parent_of(pid)
    return pid


@contextlib.contextmanager
def stopped(pid):
    """A keeper that is stopped never dumps, so its guest goes on holding memory. An executor gets
    all at once what was sent to it meanwhile."""
    with os.fdopen(os.pidfd_open(pid)) as process:
        signal.pidfd_send_signal(process.fileno(), signal.SIGSTOP)
        try:
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(process.fileno(), signal.SIGCONT)


@contextlib.contextmanager
def criu_caught_dumping(cluster, guest, displace):
    """Gives what displace() returns, and the pid of a CRIU that has seized the guest on n1.

    CRIU is held there by a named pipe in the place of the last file that it writes.
    """
    agent = min(job_processes(cluster, "n1", guest))
    (attempt,) = cluster.dir.glob(f"spool/n1/attempts/{guest}.*")
    (attempt / "image").mkdir()
    os.mkfifo(attempt / "image" / "inventory.img")
    (attempt / "image" / "inventory.img").chmod(0o666)
    result = displace()

    def tracer():
        return int(Path(f"/proc/{agent}/status").read_text().split("TracerPid:")[1].split()[0])

    yield result, cluster.wait_until(tracer, "CRIU to seize the guest")


def assert_unharmed_by_moves(cluster, guest, round_trips):
    """On TWO_NODES, for a guest that says "ready on NODE" after each move and ends at "stop"."""
    expected = "ready on n1\n"
    for user, group, node in [("bob", "foo", "n2"), ("carol", "bar", "n1")] * round_trips:
        owner = reclaim(cluster, user=user, partition=group)
        expected += f"ready on {node}\n"
        cluster.wait_for_output("jane", guest, expected)
        leave(cluster, owner)
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == expected
    assert details(cluster, guest)["Checkpoints"] == str(2 * round_trips)
