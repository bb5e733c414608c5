"""Steps of a job that a reclaim moves to other nodes."""

import pytest

from condo import details, reclaim, start_guest, touch
from mpi_programs import SUM, compile_program

# Preloaded, it holds a program just before the connect() that HOLD_AT counts to.
HOLD = r"""
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int connect(int fd, const void *address, unsigned size)
{
    static int calls;
    if (++calls == atoi(getenv("HOLD_AT"))) {
        write(1, "ready\n", 6);
        while (access("go", F_OK) < 0)
            usleep(10000);
    }
    return syscall(SYS_connect, fd, address, size);
}
"""


# With one owner for all, a guest's nodes come in the order of their names.
ALL_OWNED = """\
NodeName=n[1-4] CPUs=8 RealMemory=8000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=ALL Owner=foo
"""


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ALL_OWNED)


def move(cluster, script, *options, to="n[2-3]"):
    """Moves a guest from n[1-2] once it is ready, lets it go, and returns what it then prints."""
    blocker = start_guest(cluster, "echo ready; exec sleep 600", "-c8", "-w", "n[3-4]", "-N2")
    guest = start_guest(cluster, script, "-N2", *options)
    assert cluster.job(guest).nodes == "n[1-2]"
    cluster.run("jane", "scancel", blocker)
    cluster.wait_for_end(blocker)
    if to == "n[2-3]":
        start_guest(cluster, "echo ready; exec sleep 600", "-c8", "-w", "n4")
        reclaim(cluster, "-w", "n1")
    else:
        reclaim(cluster, "-N2", "-w", "n[1-2]")
    cluster.wait_until(lambda: cluster.job(guest).nodes == to, "the guest to move")
    touch(cluster, "go")
    assert cluster.wait_for_end(guest) == "COMPLETED", cluster.job_output("jane", guest)
    assert details(cluster, guest)["Restarts"] == "0"
    return cluster.job_output("jane", guest).partition("ready\n")[2].splitlines()


@pytest.mark.parametrize("call", [1, 2], ids=["head", "relay"])
def test_an_srun_that_is_dumped_before_a_call_finds_the_new_nodes(cluster, testbed, call):
    path = testbed.make_folder(f"hold-{call}") / "hold.so"
    hold = compile_program(path, HOLD, "gcc", "-shared", "-fPIC")
    script = f"""
        export ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0
        HOLD_AT={call} LD_PRELOAD={hold} srun sh -c 'echo $(hostname) $SLURM_STEP_NODELIST'
    """
    assert sorted(move(cluster, script)) == ["n2 n[2-3]", "n3 n[2-3]"]


def test_a_call_to_an_earlier_attempt_is_refused_at_once(cluster):
    script = """
        mkdir old; cp $SUBLET_JOB_MOUNT/lodging old; ln -s $SUBLET_JOB_MOUNT/run old
        echo ready; await go
        SUBLET_JOB_MOUNT=old srun true; echo $?
    """
    printed = move(cluster, script)
    assert "on node n2" in printed[0] and printed[-1] != "0"


def test_old_node_names_stand_for_the_new_ones(cluster):
    script = """
        echo ready; await go
        srun -w $SLURM_NODELIST hostname | sort | xargs
        for host in $(scontrol show hostnames); do srun -N1 -w $host hostname; done
        srun -N1 -x n1 hostname
        srun -N1 -w n3 hostname
    """
    assert move(cluster, script) == ["n2 n3", "n2", "n3", "n3", "n3"]


def test_a_step_that_waits_through_a_move_keeps_its_node(cluster):
    script = """
        export -f await
        srun -N1 -w n1 bash -c 'touch held; await go' &
        await held
        srun -N1 -w n1 hostname 2>told &
        until [ -s told ]; do sleep 0.02; done
        echo ready; wait
    """
    assert move(cluster, script) == ["n2"]


@pytest.mark.parametrize("make", ["openmpi", "mpich"])
@pytest.mark.parametrize("to, hosts", [("n[2-3]", "n2 n3"), ("n[3-4]", "n3 n4")])
def test_mpirun_uses_all_the_new_nodes(cluster, testbed, make, to, hosts):
    path = testbed.make_folder(f"{make}-{hosts[:2]}") / "sum"
    program = compile_program(path, SUM, f"mpicc.{make}")
    script = f"srun true; echo ready; await go; mpirun.{make} {program}"
    (line,) = move(cluster, script, "--ntasks-per-node=2", to=to)
    assert line.startswith("sum 10 on ")
    assert sorted(line.split()[3:]) == sorted(f"{host}/2" for host in hosts.split() * 2)


def test_input_that_a_task_has_yet_to_read_moves_with_the_job(cluster):
    script = """
        export -f await
        head -c 12000000 /dev/urandom >big
        srun -N1 -n2 bash -c 'if [ $SLURM_PROCID = 0 ]; then cmp - big && echo ready
                              else await go; cmp - big && hostname; fi' <big
    """
    assert move(cluster, script, "--ntasks-per-node=2") == ["n2"]
