"""GPUs: who can open which, and how they pass from job to job. Terminals stand in for them."""

import contextlib
import os

import pytest
from condo import AWAIT, job_cgroup, start_guest, touch

from harness.leftovers import listed_cgroups

SITE = """\
NodeName=n1 CPUs=8 RealMemory=8000 Gres=gpu:a100:3
NodeName=n1 Name=gpu Type=a100 File={folder}/gpu[0-2]
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
"""

# Prints "opens", the indexes of the GPUs that it can open, and a full stop.
PROBE = """\
#!/usr/bin/perl
use Fcntl;
my @open = grep {{
    sysopen(my $gpu, "{folder}/gpu$_", O_RDWR | O_NOCTTY) or $!{{EPERM}} ? 0 : die "gpu$_: $!"
}} 0 .. 2;
print join(" ", "opens", @open), ".\\n";
"""
VARIABLES = "echo $CUDA_VISIBLE_DEVICES/$SLURM_JOB_GPUS/$SLURM_GPUS_ON_NODE/$CUDA_DEVICE_ORDER"


@pytest.fixture
def gpu_folder(testbed):
    folder = testbed.make_folder("gpus")
    with contextlib.ExitStack() as stack:
        for index in range(3):
            master, slave = os.openpty()
            stack.callback(os.close, master)
            stack.callback(os.close, slave)
            os.fchmod(slave, 0o666)
            (folder / f"gpu{index}").symlink_to(os.ttyname(slave))
        yield folder


@pytest.fixture
def gpu_cluster(gpu_folder, make_cluster):
    cluster = make_cluster(SITE.format(folder=gpu_folder))
    for user in "jane", "bob":
        cluster.write(user, "probe", PROBE.format(folder=gpu_folder))
    return cluster


def output_of(cluster, script, *options, user="jane"):
    job = cluster.sbatch(user, *options, script=script)
    assert cluster.wait_for_end(job) == "COMPLETED", cluster.job_output(user, job)
    return cluster.job_output(user, job)


def test_a_job_opens_its_own_gpus_and_no_others(gpu_cluster):
    cluster = gpu_cluster
    assert cluster.output("jane", "./probe") == "opens 0 1 2."
    first = start_guest(cluster, "./probe; echo ready; await stop", "--gres=gpu:1")
    assert cluster.job_output("jane", first) == "opens 0.\nready\n"
    assert output_of(cluster, "./probe; srun ./probe", "--gres=gpu:a100:2") == "opens 1 2.\n" * 2


def test_a_job_that_asks_for_no_gpu_opens_none_but_every_other_device(gpu_cluster):
    script = f"./probe; {VARIABLES}; head -c1 /dev/urandom >/dev/null && script -qc true /dev/null"
    assert output_of(gpu_cluster, script) == "opens.\n///\n"


def test_variables_number_gpus_from_zero_for_cuda_and_by_the_node_for_slurm(gpu_cluster):
    start_guest(gpu_cluster, "echo ready; await stop", "--gres=gpu:1")
    script = f"{VARIABLES}; srun -n2 --gpus-per-task=1 sh -c 'echo $CUDA_VISIBLE_DEVICES' | sort"
    assert output_of(gpu_cluster, script, "-n2", "--gres=gpu:2") == "0,1/1,2/2/PCI_BUS_ID\n0\n1\n"


def test_an_owner_gets_a_guests_gpus_only_when_the_guest_is_gone(gpu_cluster):
    cluster = gpu_cluster
    script = "trap 'echo leaving; await leave; exit' TERM; ./probe; echo ready; await stop"
    guest = start_guest(cluster, script, "--gres=gpu:2")
    guest_cgroup = job_cgroup(cluster, "n1", guest)
    script = f"{AWAIT}; test -e {guest_cgroup} || ./probe; echo in; await stop"
    owner = cluster.sbatch("bob", "-pfoo", "--gres=gpu:3", script=script)

    cluster.wait_for_output("jane", guest, "leaving")
    assert output_of(cluster, "./probe", "-pfoo", user="bob") == "opens.\n"
    assert cluster.job_output("bob", owner) == ""
    touch(cluster, "leave")
    assert cluster.wait_for_output("bob", owner, "in") == "opens 0 1 2.\nin\n"

    cluster.wait_for_state(guest, "PENDING")
    assert "only the state of NVIDIA's GPUs" in cluster.output(
        "jane", "scontrol", "show", "job", guest
    )
    touch(cluster, "stop")
    touch(cluster, "stop", user="bob")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest).count("opens 0 1.") == 2


def test_a_guest_without_gpus_is_fenced_again_when_it_resumes(gpu_cluster):
    cluster = gpu_cluster
    guest = start_guest(cluster, "echo ready; await stop; ./probe")
    assert output_of(cluster, "echo in", "-pfoo", "-c8", user="bob") == "in\n"
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\nopens.\n"


def test_a_new_executor_knows_which_gpus_are_taken_and_fences_outlive_the_old(gpu_cluster):
    cluster = gpu_cluster
    job = start_guest(cluster, "echo ready; await go; ./probe; await stop", "--gres=gpu:1")
    cluster.kill("n1")
    touch(cluster, "go")
    cluster.wait_for_output("jane", job, "opens 0.")
    cluster.up()
    assert output_of(cluster, "./probe", "--gres=gpu:2") == "opens 1 2.\n"
    touch(cluster, "stop")
    assert output_of(cluster, "./probe", "--gres=gpu:3") == "opens 0 1 2.\n"


def test_a_job_whose_gpu_is_missing_waits_and_the_node_is_blamed(gpu_folder, make_cluster):
    (gpu_folder / "gpu2").unlink()
    cluster = make_cluster(SITE.format(folder=gpu_folder))
    assert output_of(cluster, "echo $SLURM_JOB_GPUS", "--gres=gpu:2") == "0,1\n"
    job = cluster.sbatch("jane", "--gres=gpu:3", "--wrap", "echo ran")
    cause = f"{gpu_folder}/gpu2: No such file"
    cluster.wait_until(
        lambda: cause in cluster.output("jane", "scontrol", "show", "job", job), "a note"
    )
    assert cluster.job(job).state == "PENDING" and cluster.job_output("jane", job) == ""


def test_on_a_node_without_devices_a_job_gets_no_fence(cluster):
    job = start_guest(cluster, "echo ready; await stop")
    bases = listed_cgroups(cluster.dir)
    assert any(any(base.glob(f"job-{job}.*")) for base in bases)
    assert not any(any(base.glob(f"job-{job}.*/devices.list")) for base in bases)
