"""Debian's Open MPI and MPICH, under srun and under their own launchers, with no flags."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from condo import TWO_NODES, touch
from mpi_programs import FETCH, SUM, compile_program, pmix_flags

TWO_BY_TWO = "sum 10 on n1/2 n1/2 n2/2 n2/2"


@dataclass(frozen=True)
class Mpi:
    program: Path
    launcher: str


@pytest.fixture(scope="module")
def programs(testbed):
    folder = testbed.make_folder("mpi")
    return {
        make: Mpi(compile_program(folder / make, SUM, f"mpicc.{make}"), f"mpirun.{make}")
        for make in ("openmpi", "mpich")
    }


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(programs, request):
    return programs[request.param]


@pytest.fixture(scope="module")
def fetcher(testbed):
    return compile_program(testbed.make_folder("pmix") / "fetch", FETCH, "gcc", *pmix_flags())


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(TWO_NODES)


def srun(cluster, *argv, **options):
    return cluster.run("jane", "srun", *argv, timeout=30, **options)


def batch_output(cluster, script, *options):
    """What a job that must succeed has printed."""
    job = cluster.sbatch("jane", *options, script=script)
    assert cluster.wait_for_end(job) == "COMPLETED", cluster.job_output("jane", job)
    return cluster.job_output("jane", job).splitlines()


def test_srun_makes_one_job_of_two_nodes(cluster, mpi):
    result = srun(cluster, "-N2", "-n4", "--ntasks-per-node=2", mpi.program)
    assert (result.stdout, result.stderr) == (TWO_BY_TWO + "\n", "")


def test_its_own_launcher_makes_one_job_of_two_nodes(cluster, mpi):
    script = f"{mpi.launcher} {mpi.program}"
    assert batch_output(cluster, script, "-N2", "--ntasks-per-node=2") == [TWO_BY_TWO]


def test_ranks_know_their_neighbours_in_every_layout(cluster, mpi):
    script = f"""
        srun -n4 -m cyclic {mpi.program}
        srun -n3 {mpi.program}
    """
    assert batch_output(cluster, script, "-N2", "--ntasks-per-node=2") == [
        "sum 10 on n1/2 n2/2 n1/2 n2/2",
        "sum 6 on n1/2 n1/2 n2/1",
    ]


def test_one_rank_alone(cluster, mpi):
    script = f"""
        srun {mpi.program}
        {mpi.launcher} {mpi.program}
        {mpi.program}
    """
    assert batch_output(cluster, script, "-w", "n1") == ["sum 1 on n1/1"] * 3


def test_a_task_runs_one_open_mpi_program_after_another(cluster, programs):
    program = programs["openmpi"].program
    script = f"{program} && {program}"
    result = srun(cluster, "-N2", "--ntasks-per-node=2", "sh", "-c", script)
    assert result.stdout.splitlines() == [TWO_BY_TWO] * 2


def test_a_task_runs_a_launcher(cluster, mpi):
    script = f"srun -n1 {mpi.launcher} -n 1 {mpi.program}"
    assert batch_output(cluster, script, "-w", "n1", "-n2") == ["sum 1 on n1/1"]


def test_a_job_submitted_by_a_task_does_not_seek_its_server(cluster, mpi):
    job = srun(cluster, "sbatch", "--parsable", "-w", "n2", "--wrap", mpi.program).stdout.strip()
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert cluster.job_output("jane", job) == "sum 1 on n2/1\n"


def test_jobs_of_one_user_share_a_node(cluster, mpi):
    jobs = [
        cluster.sbatch("jane", "-w", "n1", "-n2", script=f"{launcher} {mpi.program} wait")
        for launcher in ("srun", "srun", mpi.launcher, mpi.launcher)
    ]
    for job in jobs:
        cluster.wait_for_output("jane", job, "ready")
    touch(cluster, "go")
    for job in jobs:
        assert cluster.wait_for_end(job) == "COMPLETED"
        assert cluster.job_output("jane", job) == "ready\nsum 3 on n1/2 n1/2\n"


@pytest.mark.parametrize(
    "how, status, told",
    [("abort", 42, "MPI_Abort"), ("crash", 137, "MPI_Finalize"), ("quit", 1, "MPI_Finalize")],
)
def test_a_rank_that_leaves_ends_the_step(cluster, mpi, how, status, told):
    result = srun(cluster, "-N2", "-n2", mpi.program, how, check=False)
    assert result.returncode == status
    assert re.search(f"task 1: .*{told}", result.stderr), result.stderr


@pytest.mark.parametrize("nodes", [1, 2])
def test_nobody_waits_for_a_rank_that_never_starts_mpi(cluster, mpi, nodes):
    script = f'[ "$SLURM_PROCID" = 1 ] && exit 3; exec {mpi.program}'
    assert srun(cluster, "-N", nodes, "-n2", "sh", "-c", script, check=False).returncode == 3


def test_a_launcher_passes_on_the_code_of_an_abort(cluster, mpi):
    job = cluster.sbatch("jane", "-N2", "-n2", script=f"{mpi.launcher} {mpi.program} abort")
    assert cluster.wait_for_end(job) == "FAILED"
    assert cluster.sacct(job, "ExitCode") == {"ExitCode": "42:0"}


def test_a_crash_leaves_no_shared_memory(cluster, programs):
    script = f"srun {programs['openmpi'].program} crash 2>/dev/null; echo $? $(ls /dev/shm)"
    assert batch_output(cluster, script, "-N1", "-n2") == ["137"]


def test_pmix_fences_some_ranks_and_fetches_from_other_nodes(cluster, fetcher):
    lines = srun(cluster, "-N2", "--ntasks-per-node=2", fetcher).stdout.splitlines()
    assert sorted(lines) == ["0 got 101", "1 got 102", "2 got 103", "3 got 100"]


def test_bytes_that_are_not_pmi_end_the_step(cluster):
    script = 'printf %5000s >&"$PMI_FD"; exec sleep 600'
    result = srun(cluster, "bash", "-c", script, check=False)
    assert result.returncode == 1
    assert "is not PMI" in result.stderr


def test_another_user_is_turned_away_from_the_pmix_server(cluster, programs):
    program = programs["openmpi"].program
    script = f"env | grep ^PMIX_; echo listed; until [ -e go ]; do sleep 0.02; done; {program}"
    job = cluster.sbatch("jane", "-w", "n1", script=f"srun sh -c '{script}'")
    listing = cluster.wait_for_output("jane", job, "listed")
    host, port = re.search(r"tcp4://(.*):(\d+)", listing).groups()

    # libpmix itself would wait for a greeting, where the gate hangs up at once.
    knock = f"exec 3</dev/tcp/{host}/{port} && cat <&3 && echo turned away"
    assert cluster.output("gus", "bash", "-c", knock, timeout=20) == "turned away"

    touch(cluster, "go")
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert cluster.job_output("jane", job) == listing + "sum 1 on n1/1\n"


def test_one_rank_on_each_of_many_nodes(make_cluster, programs):
    cluster = make_cluster()
    script = f"""
        #SBATCH -J greeting
        #SBATCH –nodes=4
        #SBATCH –ntasks=4
        #SBATCH –cpus-per-task=1
        #SBATCH –tasks-per-node=1
        #SBATCH –get-user-env
        #SBATCH -t 00:10:00
        #SBATCH –mem-per-cpu=1000
        #SBATCH –partition=default_cpu
        mpirun.openmpi -np 4 {programs["openmpi"].program}
    """
    (line,) = batch_output(cluster, script, "–requeue")
    assert sorted(line.split()) == sorted("sum 10 on n1/1 n2/1 n3/1 n4/1".split())


def test_a_rank_for_every_cpu_of_two_nodes(cluster, programs):
    script = f"""
        #SBATCH --job-name=full
        #SBATCH -N 2
        #SBATCH --ntasks-per-node=8
        #SBATCH --time=12:00:00
        mpirun.openmpi {programs["openmpi"].program}
    """
    assert batch_output(cluster, script) == ["sum 136 on" + " n1/8" * 8 + " n2/8" * 8]


def test_a_hybrid_job_has_a_rank_with_threads_on_each_node(cluster, mpi):
    script = f"""
        #SBATCH -N 2
        #SBATCH --ntasks-per-node=1
        #SBATCH --cpus-per-task=8
        export OMP_NUM_THREADS=8
        {mpi.launcher} {mpi.program}
    """
    assert batch_output(cluster, script) == ["sum 3 on n1/1 n2/1"]


def test_mpirun_deals_ranks_out_by_node_and_binds_them(cluster, programs):
    script = f"mpirun.openmpi --map-by node --bind-to core {programs['openmpi'].program}"
    lines = batch_output(cluster, script, "-N2", "--ntasks-per-node=1")
    assert lines == ["sum 3 on n1/1 n2/1"]
