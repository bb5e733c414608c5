"""Bindings after a checkpoint, as far as two CPUs show them. tests/vm has the rest."""

import os

import pytest
from condo import ONE_NODE, details, leave, park, reclaim, start_guest, touch

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")

A_CPU_EACH = """\
NodeName=n[1-2] CPUs=1 RealMemory=1000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
PartitionName=bar Nodes=n2 Owner=bar
"""

THREADS = """\
#!/usr/bin/python3
import os, threading, time

def place():
    with open("/proc/thread-self/numa_maps") as mappings:
        return os.sched_getaffinity(0), mappings.readline().split()[1]

def stay(cpus):
    os.sched_setaffinity(0, cpus)
    before = place()
    all_bound.wait()
    while not os.path.exists("resumed"):
        time.sleep(0.01)
    results.append(f"{len(before[0])} {before[1].partition(':')[0]} {place() == before}")

first, second = sorted(os.sched_getaffinity(0))
results = []
all_bound = threading.Barrier(3, lambda: print("ready", flush=True))
threads = [threading.Thread(target=stay, args=[c]) for c in ({first}, {second}, {first, second})]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(*sorted(results), sep="\\n")
"""

# After each move it starts more threads, and a program that binds itself to a CPU that it lacks.
GROWING_TEAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
    for (int size = 2; size <= 4; size++) {
        int count = 0;
#pragma omp parallel num_threads(size) reduction(+ : count)
        count++;
        printf("ready %d %d\n", count, system("taskset -c 999 true 2>/dev/null") != 0);
        fflush(stdout);
        char name[16];
        sprintf(name, "moved-%d", size);
        while (size < 4 && access(name, F_OK) != 0)
            usleep(10000);
    }
}
"""


def test_each_thread_keeps_its_cpus_and_its_memory_policy(make_cluster):
    cluster = make_cluster(ONE_NODE)
    cluster.write("jane", "threads", THREADS)
    guest = start_guest(cluster, "srun --mem-bind=local ./threads", "-c2")
    owner = park(cluster, guest)
    touch(cluster, "resumed")
    leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\n1 bind True\n1 bind True\n2 bind True\n"


@pytest.mark.parametrize(
    "runtime, setting", [("-lgomp", "OMP_PROC_BIND=true"), ("-l:libomp.so.5", "KMP_WARNINGS=0")]
)
def test_openmp_starts_threads_when_the_cpus_that_it_knew_are_gone(make_cluster, runtime, setting):
    cluster = make_cluster(A_CPU_EACH)
    cluster.run("jane", "gcc", "-fopenmp", "-c", "-xc", "-oteam.o", "-", input=GROWING_TEAM)
    cluster.run("jane", "gcc", "-oteam", "team.o", runtime)
    guest = start_guest(cluster, f"{setting} ./team")
    for size, user, group in (2, "bob", "foo"), (3, "carol", "bar"):
        owner = reclaim(cluster, "-c1", user=user, partition=group)
        touch(cluster, f"moved-{size}")
        cluster.wait_for_output("jane", guest, f"ready {size + 1}")
        leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert details(cluster, guest)["Restarts"] == "0"
    assert cluster.job_output("jane", guest) == "ready 2 1\nready 3 1\nready 4 1\n"
