"""Tasks' real affinity masks and memory policies.

The guest's cores are the CPUs 0-1 and 2-3 on socket 0, and 4-5 and 6-7 on socket 1. Each socket is
a NUMA node, and each of the cluster's two nodes has the whole machine.
"""

import pytest

from harness import Cluster

SITE = """\
NodeName=n[1-2] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
"""

WHERE = """\
read -r _ policy _ </proc/self/numa_maps
while read -r key value; do [ "$key" = Cpus_allowed_list: ] && cpus=$value; done </proc/self/status
echo "$SLURM_PROCID $SLURMD_NODENAME $cpus $policy"
"""

THREADS = r"""
#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
#pragma omp parallel
    printf("%s %d %d\n", getenv("SLURM_PROCID"), omp_get_thread_num(), sched_getcpu());
}
"""


@pytest.fixture(scope="module")
def site(testbed):
    with Cluster(testbed, SITE) as cluster:
        yield cluster


def places(site, *options):
    """By rank: "NODE CPUS MEMORY_POLICY", and the lines on stderr."""
    ran = site.run("jane", "srun", "--exclusive", *options, "sh", "-c", WHERE)
    lines = sorted(ran.stdout.splitlines())
    return [line.partition(" ")[2] for line in lines], sorted(ran.stderr.splitlines())


def test_by_core_fills_one_socket_and_then_the_next(site):
    found, _ = places(site, "-wn1", "-n4", "--cpu-bind=cores", "--mem-bind=local")
    assert found == ["n1 0-1 bind:0", "n1 2-3 bind:0", "n1 4-5 bind:1", "n1 6-7 bind:1"]


def test_by_socket_takes_the_sockets_in_turn_and_verbose_draws_it(site):
    found, drawn = places(
        site, "-wn1", "-n4", "--cpu-bind=verbose,cores", "-mblock:cyclic", "--mem-bind=local"
    )
    assert found == ["n1 0-1 bind:0", "n1 4-5 bind:1", "n1 2-3 bind:0", "n1 6-7 bind:1"]
    assert drawn == [
        "[n1] rank 0 bound to socket 0[core 0]: [B .][. .] CPU 0-1",
        "[n1] rank 1 bound to socket 1[core 0]: [. .][B .] CPU 4-5",
        "[n1] rank 2 bound to socket 0[core 1]: [. B][. .] CPU 2-3",
        "[n1] rank 3 bound to socket 1[core 1]: [. .][. B] CPU 6-7",
    ]


def test_by_node_takes_the_nodes_in_turn(site):
    found, _ = places(site, "-N2", "-n4", "--cpu-bind=cores", "-mcyclic")
    assert found == ["n1 0-1 default", "n2 0-1 default", "n1 2-3 default", "n2 2-3 default"]


def test_lists_put_tasks_and_their_memory_anywhere(site):
    found, _ = places(
        site, "-wn1", "-n2", "--cpu-bind=mask_cpu:0x80,0x6", "--mem-bind=prefer,map_mem:0,1"
    )
    assert found == ["n1 7 prefer:0", "n1 1-2 prefer:1"]


def test_the_threads_of_a_hybrid_job_have_a_core_each(site):
    site.run("jane", "gcc", "-fopenmp", "-xc", "-othreads", "-", input=THREADS)
    job = site.sbatch(
        "jane",
        *("--wait", "--exclusive", "-N1", "-n2", "-c2", "--hint=nomultithread"),
        "--wrap=OMP_PROC_BIND=true srun ./threads",
    )
    threads = sorted(site.job_output("jane", job).splitlines())
    assert threads == ["0 0 0", "0 1 2", "1 0 4", "1 1 6"]
