"""What the guide of a national centre, with accounts and CPU hours, has its users type.

test_mpi.py has its MPI script, test_mail.py the messages, and tests/vm the masks of bound ranks.
"""

import pytest
from condo import AWAIT, details, start_guest, touch
from fake_gpus import FakeGpus
from mpi_programs import SUM, compile_program
from queueing import refusal

from harness import Cluster, read_text

SITE = """\
PreemptType=preempt/qos
DefMemPerCPU=1000
MaxMemPerCPU=2600
MailProg=/bin/true
NodeName=cn[1-2] CPUs=24 RealMemory=64000
NodeName=card CPUs=8 RealMemory=16000 Gres=gpu:6
NodeName=card Name=gpu File={gpus}/nvidia[0-5]
PartitionName=prod Nodes=cn[1-2] Default=YES
PartitionName=test Nodes=cn[1-2] MaxNodes=1 MaxTime=30
PartitionName=gpu Nodes=card
AccountName=climate Users=jane,gus
AccountName=fusion Users=jane
QOSName=normal Preempt=lowpri
QOSName=lowpri UsageFactor=0.5
"""

THREADS = r"""
#include <stdio.h>

int main(void)
{
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    printf("%d threads\n", threads);
}
"""


@pytest.fixture(scope="module")
def site(testbed):
    gpus = FakeGpus(testbed, *["Tesla"] * 6).folder
    with Cluster(testbed, SITE.format(gpus=gpus)) as cluster:
        yield cluster


@pytest.fixture
def cluster(site):
    yield site
    site.run("root", "scancel", "-u", "jane,gus")
    site.wait_for_empty_queue()


@pytest.fixture(scope="module")
def threaded(testbed):
    return compile_program(testbed.make_folder("omp") / "threads", THREADS, "gcc", "-fopenmp")


@pytest.fixture(scope="module")
def ranked(testbed):
    return compile_program(testbed.make_folder("mpi") / "sum", SUM, "mpicc.openmpi")


def write_script(cluster, body, *requests):
    """With the three directives that the centre demands."""
    lines = ["-A fusion", "--job-name=trial", "--time=06:00:00", *requests]
    head = "".join(f"#SBATCH {line}\n" for line in lines)
    return cluster.write("jane", "job.sh", f"#!/bin/bash\n{head}\n{body}\n").name


def submit(cluster, body, *requests):
    answer = cluster.output("jane", "sbatch", write_script(cluster, body, *requests))
    return answer.removeprefix("Submitted batch job ")


def output_of(cluster, body, *requests):
    job = submit(cluster, body, "-o result.out", *requests)
    state, output = cluster.wait_for_end(job), read_text(cluster.work("jane") / "result.out")
    assert state == "COMPLETED", output
    return output


def test_a_job_is_submitted_inspected_cancelled_and_accounted(cluster):
    mail = "--mail-type=ALL", "--mail-user=jane@example.org"
    job = submit(cluster, "echo ready; exec sleep 600", *mail)
    cluster.wait_for_output("jane", job, "ready")
    assert cluster.output("jane", "squeue").splitlines()[1].split()[:3] == [job, "prod", "trial"]
    assert "prod*" in cluster.output("jane", "sinfo")
    shown = details(cluster, job)
    assert (shown["Account"], shown["QOS"], shown["MinMemoryCPU"]) == ("fusion", "normal", "1000M")

    cluster.run("jane", "scancel", job)
    assert cluster.wait_for_end(job) == "CANCELLED"
    titles, _, *rows = cluster.output("jane", "sacct", "-l", "-j", job).splitlines()
    assert {"MaxRSS", "MaxVMSize", "MaxDiskRead", "Elapsed"} <= set(titles.split())
    assert [row.split()[0] for row in rows] == [job]


def test_each_way_to_write_a_time_limit(cluster):
    limits = {
        "45": "00:45:00",
        "45:00": "00:45:00",
        "3:45:00": "03:45:00",
        "2-3": "2-03:00:00",
        "2-3:45": "2-03:45:00",
        "02-03:45:00": "2-03:45:00",
    }
    jobs = {typed: submit(cluster, "true", "--hold", f"--time={typed}") for typed in limits}
    assert {typed: details(cluster, job)["TimeLimit"] for typed, job in jobs.items()} == limits


def test_the_test_partition_takes_only_small_jobs(cluster):
    body = "echo $SLURM_JOB_PARTITION"
    assert output_of(cluster, body, "--partition=test", "--time=30") == "test\n"
    assert "30:00" in refusal(cluster, "--partition=test", "--time=31")
    assert "test" in refusal(cluster, "--partition=test", "-N2")


def test_more_memory_for_each_cpu(cluster):
    assert output_of(cluster, "echo $SLURM_MEM_PER_CPU", "--mem-per-cpu=2600") == "2600\n"


def test_a_job_of_low_priority_gives_way_and_goes_on(cluster):
    low = submit(cluster, f"{AWAIT}; echo ready; await go", "--qos=lowpri", "-w cn1", "-c 24")
    cluster.wait_for_output("jane", low, "ready")
    normal = start_guest(cluster, "echo ready; await stop", "-w", "cn1", user="gus")
    assert cluster.wait_for_state(low, "SUSPENDED").reason == "Checkpointed"
    touch(cluster, "go")
    cluster.run("gus", "scancel", normal)
    assert cluster.wait_for_end(low) == "COMPLETED"
    assert cluster.job_output("jane", low) == "ready\n"


def test_an_array_of_96_runs_a_script_from_the_working_folder(cluster):
    cluster.write("jane", "task.sh", '#!/bin/sh\necho "task $SLURM_ARRAY_TASK_ID"\n')
    array = submit(cluster, "srun task.sh", "--array=1-96", "--hold")
    row = cluster.output("jane", "squeue", "-l").splitlines()[2].split()
    assert (row[0], row[4]) == (f"{array}_[1-96]", "PENDING")
    cluster.run("jane", "scontrol", "release", array)
    cluster.wait_for_empty_queue(timeout=120)
    outputs = [cluster.job_output("jane", f"{array}_{task}") for task in range(1, 97)]
    assert outputs == [f"task {task}\n" for task in range(1, 97)]


def test_an_openmp_job_names_only_its_node_count(cluster, threaded):
    assert output_of(cluster, f"OMP_NUM_THREADS=24 {threaded}", "-N 1") == "24 threads\n"


def test_a_hybrid_job_names_no_cpus(cluster, threaded):
    body = f"export OMP_NUM_THREADS=24\nmpirun.openmpi {threaded}"
    assert output_of(cluster, body, "-N 2", "--ntasks-per-node=1") == "24 threads\n" * 2


# Open MPI 4 has dropped --bysocket.
@pytest.mark.parametrize("order", ["--bycore", "--map-by socket", "--bynode"])
def test_the_old_binding_options_of_mpirun(cluster, ranked, order):
    body = f"mpirun.openmpi --report-bindings --bind-to-core {order} {ranked}"
    output = output_of(cluster, body, "-N 2", "--ntasks-per-node=1")
    assert "sum 3 on cn1/1 cn2/1\n" in output
    assert "MCW rank 0" in output and "MCW rank 1" in output


def test_four_gpus_with_spaces_for_equals_signs(cluster):
    cluster.write("jane", "burn", '#!/bin/sh\necho "$1 s on $CUDA_VISIBLE_DEVICES"\n')
    output = output_of(cluster, "$PWD/burn 60", "--partition gpu", "--gres gpu:4")
    assert output == "60 s on 0,1,2,3\n"


@pytest.mark.parametrize("option", ["--licenses=algebra:1", "--reservation=downtime"])
def test_licences_and_reservations_are_refused_by_name(cluster, option):
    script = write_script(cluster, "true", "-N 1", "--ntasks-per-node=24", option)
    result = cluster.run("jane", "sbatch", script, check=False)
    assert (result.returncode != 0, result.stdout) == (True, "")
    assert option.split("=")[0] in result.stderr


def test_a_budget_is_refused_by_name(make_cluster):
    cluster = make_cluster(SITE.split("NodeName=card")[0], start=False)
    with cluster.config_path.open("a") as config:
        config.write("PartitionName=prod Nodes=ALL\nAccountName=fusion GrpTRESMins=cpu=60000\n")
    result = cluster.sublet("up", "--config", cluster.config_path, check=False)
    assert result.returncode != 0 and "GrpTRESMins" in result.stderr


def test_the_centres_own_commands_are_absent_and_the_shell_says_so(cluster):
    for name in "sbalance sestimate smemory sdisk sjobcheck slicenses sreservations".split():
        result = cluster.run("jane", "bash", "-c", name, check=False)
        assert (result.returncode, f"{name}: command not found" in result.stderr) == (127, True)
