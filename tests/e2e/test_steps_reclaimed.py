"""Steps of a job that a reclaim moves to other nodes."""

import pytest

from condo import details, reclaim, start_guest, touch
from mpi_programs import SUM, compile_program

# `hold N COMMAND...` stops the command when it has made its Nth socket, before it can connect that,
# until there is a file "go". It no longer traces it by then, since that would forbid a dump.
HOLD = r"""
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        return execvp(argv[2], argv + 2);
    }
    waitpid(child, &status, 0);
    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD);
    for (int left = atoi(argv[1]); left > 0;) {
        struct __ptrace_syscall_info call;
        ptrace(PTRACE_SYSCALL, child, 0, 0);
        waitpid(child, &status, 0);
        if (ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) < 0)
            return 1;
        left -= call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr == SYS_socket;
    }
    kill(child, SIGSTOP);
    ptrace(PTRACE_DETACH, child, 0, 0);
    waitpid(child, &status, WUNTRACED);
    write(1, "ready\n", 6);
    while (access("go", F_OK) < 0)
        usleep(10000);
    kill(child, SIGCONT);
    waitpid(child, &status, 0);
    return status != 0;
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
    hold = compile_program(testbed.make_folder(f"hold-{call}") / "hold", HOLD, "gcc")
    script = f"{hold} {call} srun sh -c 'echo $(hostname) $SLURM_STEP_NODELIST'"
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
