"""Threads, memory policies and pages after a checkpoint. test_binding.py describes the machine."""

import pytest
from condo import details, leave, start_guest, touch

from harness import Cluster

A_SOCKET_EACH = """\
NodeName=n[1-2] Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
PartitionName=bar Nodes=n2 Owner=bar
"""
BOTH_SOCKETS = """\
NodeName=n1 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
"""

# Before and after the move, each thread prints its rank and number, its CPUs, the nodes of its
# policy, those on which its part of an array lies, and those of the policy of another mapping.
PLACES = r"""
#define _GNU_SOURCE
#include <linux/mempolicy.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PART = 8 << 20, HUGE_PAGE = 2 << 20, PAGE = 4096 };

static void report(const char *when, char *part, char *bound)
{
    unsigned long cpus = 0, policy = 0, pages = 0, range = 0;
    sched_getaffinity(0, sizeof cpus, (cpu_set_t *)&cpus);
    syscall(SYS_get_mempolicy, NULL, &policy, 64, NULL, 0);
    syscall(SYS_get_mempolicy, NULL, &range, 64, bound, MPOL_F_ADDR);
    /* A huge page may come to lie across two parts. */
    for (int at = HUGE_PAGE, node; at < PART - HUGE_PAGE; at += PAGE) {
        syscall(SYS_get_mempolicy, &node, NULL, 0, part + at, MPOL_F_NODE | MPOL_F_ADDR);
        pages |= 1 << node;
    }
    printf("%s %s.%d cpus=%02lx policy=%lx pages=%lx range=%lx\n", when, getenv("SLURM_PROCID"),
           omp_get_thread_num(), cpus, policy, pages, range);
}

int main(void)
{
    setlinebuf(stdout);
    char *array = aligned_alloc(PART, 8 * PART);
    char *bound = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    syscall(SYS_mbind, bound, PAGE, MPOL_INTERLEAVE, &(unsigned long){ 1 }, 64, 0);
#pragma omp parallel
    report("before", memset(array + omp_get_thread_num() * PART, 1, PART), bound);
    printf("ready %s\n", getenv("SLURM_PROCID"));
    while (access("moved", F_OK) != 0)
        usleep(50000);
#pragma omp parallel
    report("after", array + omp_get_thread_num() * PART, bound);
}
"""


def places_around_a_move(testbed, config, script, *options, ranks):
    with Cluster(testbed, config) as cluster:
        cluster.run("jane", "gcc", "-fopenmp", "-xc", "-oplaces", "-", input=PLACES)
        guest = start_guest(cluster, script, *options)
        for rank in range(ranks):
            cluster.wait_for_output("jane", guest, f"ready {rank}")
        owner = cluster.sbatch("bob", "-pfoo", "--exclusive", "--wrap=echo in; exec sleep 600")
        cluster.wait_for_output("bob", owner, "in")
        if config == BOTH_SOCKETS:
            leave(cluster, owner)
        touch(cluster, "moved")
        assert cluster.wait_for_end(guest, timeout=120) == "COMPLETED"
        assert details(cluster, guest)["Restarts"] == "0"
        lines = sorted(cluster.job_output("jane", guest).splitlines())
    return [
        [line.partition(" ")[2] for line in lines if line.startswith(when)]
        for when in ("before", "after")
    ]


def test_tasks_and_their_memory_go_to_the_other_socket(testbed):
    script = "OMP_NUM_THREADS=1 srun --cpu-bind=cores --mem-bind=local ./places"
    before, after = places_around_a_move(testbed, A_SOCKET_EACH, script, "-n2", "-c2", ranks=2)
    assert before == [
        "0.0 cpus=03 policy=1 pages=1 range=1",
        "1.0 cpus=0c policy=1 pages=1 range=1",
    ]
    assert after == [
        "0.0 cpus=30 policy=2 pages=2 range=2",
        "1.0 cpus=c0 policy=2 pages=2 range=2",
    ]


def test_openmp_threads_move_and_the_first_gets_room_for_more(testbed):
    script = "OMP_PROC_BIND=true srun ./places"
    before, after = places_around_a_move(testbed, A_SOCKET_EACH, script, "-c4", ranks=1)
    assert [line.split()[1] for line in before] == ["cpus=01", "cpus=02", "cpus=04", "cpus=08"]
    assert [line.split()[1] for line in after] == ["cpus=f0", "cpus=20", "cpus=40", "cpus=80"]


@pytest.mark.parametrize("shape, ranks", [(("-n1", "-c8"), 1), (("-n2", "-c4"), 2)])
def test_pages_return_to_the_nodes_of_the_threads_that_touched_them(testbed, shape, ranks):
    script = "OMP_PROC_BIND=true srun ./places"
    before, after = places_around_a_move(testbed, BOTH_SOCKETS, script, *shape, ranks=ranks)
    assert [line.split()[3] for line in before] == ["pages=1"] * 4 + ["pages=2"] * 4
    assert after == before
