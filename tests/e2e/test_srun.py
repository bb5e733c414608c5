"""srun starts tasks, alone and inside a job, and carries their streams, signals and exit codes."""

import os
import signal
import socket
import threading
from pathlib import Path

import pytest
from condo import (
    AWAIT,
    ONE_NODE,
    TWO_NODES,
    details,
    job_processes,
    leave,
    reclaim,
    start_guest,
    touch,
)

PLACE = "echo $SLURM_PROCID $SLURMD_NODENAME"
READY_AND_IDLE = "echo ready; exec sleep 600"


def srun(cluster, *argv, **options):
    return cluster.run("jane", "srun", *argv, **{"check": False, "timeout": 30, **options})


def lines(cluster, *argv, **options):
    """The sorted output of an srun that succeeds without a word."""
    result = srun(cluster, *argv, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return sorted(result.stdout.splitlines())


def batch_output(cluster, script, *options):
    job = cluster.sbatch("jane", *options, script=f"{AWAIT}\n{script}")
    assert cluster.wait_for_end(job) == "COMPLETED", cluster.job_output("jane", job)
    return cluster.job_output("jane", job).splitlines()


def start(cluster, *argv):
    """Returns once a task has printed "ready"."""
    child = cluster.spawn("jane", "srun", *argv)
    assert child.stdout.readline() == "ready\n"
    return child


def read(cluster, name):
    return (cluster.work("jane") / name).read_text()


def test_srun_alone_makes_a_job_named_after_its_command(cluster):
    assert lines(cluster, "/bin/hostname") == ["n3"]
    assert cluster.wait_for_end(1) == "COMPLETED"
    assert cluster.sacct(1, "JobName", "ExitCode") == {"JobName": "hostname", "ExitCode": "0:0"}


def test_tasks_are_laid_out_over_nodes(cluster):
    placed = lines(cluster, "-w", "n[1-2]", "--ntasks-per-node=2", "sh", "-c", PLACE)
    assert placed == ["0 n1", "1 n1", "2 n2", "3 n2"]
    assert lines(cluster, "-N2", "-x", "n[2-3]", "hostname") == ["n1", "n4"]


def test_overcommit_runs_more_tasks_than_cpus(cluster):
    assert lines(cluster, "-O", "-n20", "-w", "n1", "hostname") == ["n1"] * 20


def test_tasks_see_the_variables_of_job_and_step(cluster):
    printed = lines(cluster, "-w", "n[1-2]", "--ntasks-per-node=2", "-c2", "-o", "3", "env")
    variables = dict(line.split("=", 1) for line in printed)
    expected = {
        "SLURM_JOB_ID": "1",
        "SLURM_STEP_ID": "0",
        "SLURM_STEP_NODELIST": "n[1-2]",
        "SLURM_STEP_TASKS_PER_NODE": "2(x2)",
        "SLURM_NTASKS": "4",
        "SLURM_NTASKS_PER_NODE": "2",
        "SLURM_NNODES": "2",
        "SLURM_CPUS_PER_TASK": "2",
        "SLURM_PROCID": "3",
        "SLURM_LOCALID": "1",
        "SLURM_NODEID": "1",
        "OMP_NUM_THREADS": "2",
    }
    assert {name: variables.get(name) for name in expected} == expected


def test_threads_follow_the_steps_cpus_unless_the_user_chose(cluster):
    script = """
        srun printenv OMP_NUM_THREADS
        srun -c2 printenv OMP_NUM_THREADS
        OMP_NUM_THREADS=7 srun -c2 printenv OMP_NUM_THREADS
    """
    assert batch_output(cluster, script, "-c4") == ["4", "2", "7"]


def test_a_mask_does_not_pass_to_a_nested_srun(cluster):
    mask = {"SLURM_CPU_BIND": f"map_cpu:{min(os.sched_getaffinity(0))}"}
    command = ["--exclusive", "sh", "-c", "echo ${SLURM_CPU_BIND-unset}"]
    assert lines(cluster, *command, env=mask) == ["unset"]


def test_export_and_chdir(cluster):
    cluster.write("jane", "show", '#!/bin/sh\necho "$A,$B,$C,$PWD"\n')
    variables = {"A": "a", "B": "b", "PATH": f"{cluster.variables['PATH']}:{cluster.work('jane')}"}
    assert lines(cluster, "--export=A,C=c", "-D", "/usr", "show", env=variables) == ["a,,c,/usr"]


def test_steps_inherit_from_their_job_what_the_command_line_leaves_room_for(cluster):
    script = """
        for options in "" -n1 -N1 "-w n2" -r1 "-x n2" --ntasks-per-node=1 -c1; do
            srun $options -o0 sh -c 'echo $SLURM_STEP_ID $SLURM_STEP_NODELIST \
                $SLURM_NTASKS $SLURM_CPUS_PER_TASK'
        done
        SLURM_NTASKS=2 SLURM_JOB_NODELIST=stale srun hostname | sort | xargs
    """
    assert batch_output(cluster, script, "-w", "n[1-2]", "--ntasks-per-node=2", "-c2") == [
        "0 n[1-2] 4 2",
        "1 n1 1 2",
        "2 n1 2 2",
        "3 n2 2 2",
        "4 n2 2 2",
        "5 n1 2 2",
        "6 n[1-2] 2 2",
        "7 n[1-2] 4 1",
        "n1 n2",
    ]


@pytest.mark.parametrize("sharing", ["--exact", "--exclusive", "--overlap", "--external-launcher"])
def test_steps_run_side_by_side(cluster, sharing):
    script = f"""
        export -f await
        srun -n1 {sharing} bash -c 'touch one; await two' &
        srun -n1 {sharing} bash -c 'touch two; await one'
        wait $! && echo met
    """
    assert batch_output(cluster, script, "-n2") == ["met"]


def test_a_step_waits_for_one_that_holds_its_node(cluster):
    script = """
        export -f await
        srun -n1 bash -c 'touch first; await go; echo first' &
        await first
        srun -Q -I -n1 true || echo ready
        srun -n1 echo second
    """
    job = start_guest(cluster, script, "-n2")
    cluster.wait_for_text(cluster.work("jane") / f"slurm-{job}.out", "temporarily disabled")
    touch(cluster, "go")
    assert cluster.wait_for_end(job) == "COMPLETED"
    printed = cluster.job_output("jane", job).splitlines()
    assert printed.index("first") < printed.index("second")


def test_a_step_that_its_job_cannot_hold_is_refused(cluster):
    (message,) = batch_output(cluster, "! srun -n3 true", "-n2")
    assert "Unable to create step for job 1" in message and "CPUs" in message


def test_jobid_joins_a_running_job_of_the_same_user(cluster):
    job = start_guest(cluster, READY_AND_IDLE, "-w", "n[2-3]")
    assert lines(cluster, "--jobid", job, "hostname") == ["n2", "n3"]
    assert cluster.job(job).state == "RUNNING"

    intruder = cluster.run("gus", "srun", "--jobid", job, "true", check=False)
    assert intruder.returncode == 1 and "jane" in intruder.stderr
    leave(cluster, job)
    late = srun(cluster, "true", env={"SLURM_JOB_ID": str(job)})
    assert late.returncode == 1 and "SLURM_JOB_ID" in late.stderr


def test_the_exit_code_is_the_highest_and_failures_are_listed(cluster):
    result = srun(cluster, "-w", "n1", "-n5", "sh", "-c", "exit $((SLURM_PROCID / 2))")
    assert result.returncode == 2
    assert result.stderr.splitlines() == [
        "srun: error: n1: tasks 2-3: Exited with exit code 1",
        "srun: error: n1: task 4: Exited with exit code 2",
    ]
    assert cluster.wait_for_end(1) == "FAILED"
    assert cluster.sacct(1, "ExitCode") == {"ExitCode": "2:0"}

    killed = srun(cluster, "-w", "n1", "sh", "-c", "kill -USR1 $$")
    assert killed.returncode == 128 + signal.SIGUSR1
    assert "srun: error: n1: task 0: User defined signal 1\n" in killed.stderr
    missing = srun(cluster, "no-such-program")
    assert missing.returncode == 2 and "no-such-program" in missing.stderr
    assert srun(cluster, "/etc/passwd").returncode == 13


@pytest.mark.parametrize("option, code, result_code", [("-K", 3, 3), ("-W1", 0, 143)])
def test_one_tasks_end_can_end_the_step(cluster, option, code, result_code):
    task = f"[ $SLURM_PROCID = 0 ] && exit {code}; exec sleep 600"
    result = srun(cluster, "-N2", option, "sh", "-c", task)
    assert result.returncode == result_code
    assert "Terminating StepId=1.0" in result.stderr


def test_a_steps_time_limit_leaves_its_job_running(cluster):
    printed = batch_output(cluster, "srun -t 0:01 sleep 600; echo $?")
    assert "time limit" in printed[0] and printed[-1] == "143"


def test_the_user_learns_why_the_job_ended(cluster):
    late = srun(cluster, "-t", "0:01", "sleep", "600")
    assert late.returncode > 0 and "job 1 reached its time limit" in late.stderr
    greedy = srun(cluster, "--mem=30", "python3", "-c", "b'x' * (300 << 20)")
    assert greedy.returncode > 0 and "job 2 ran out of memory" in greedy.stderr

    child = start(cluster, "sh", "-c", "trap 'exit 0' TERM; echo ready; sleep 600 & wait")
    cluster.run("jane", "scancel", 3)
    assert "job 3 was cancelled" in child.communicate(timeout=30)[1]
    assert child.returncode > 0


def test_lines_of_different_tasks_never_mix(cluster):
    program = (
        "import os\n"
        "text = (os.environ['SLURM_PROCID'] * 5000 + '\\n').encode() * 200\n"
        "for at in range(0, len(text), 777): os.write(1, text[at : at + 777])"
    )
    expected = [str(rank) * 5000 for rank in range(4) for _ in range(200)]
    assert lines(cluster, "-N2", "-n4", "python3", "-c", program) == expected


def test_labels_are_aligned_and_end_an_unfinished_line(cluster):
    printed = lines(cluster, "-n11", "-l", "printf", "a\\nb")
    assert printed == sorted(f"{rank:2}: {text}" for rank in range(11) for text in "ab")


def test_unbuffered_output_does_not_wait_for_a_newline(cluster):
    child = cluster.spawn("jane", "srun", "-n2", "-u", "sh", "-c", "printf x; exec sleep 600")
    assert child.stdout.read(2) == "xx"


def test_binary_data_passes_both_ways_through_a_slow_reader(cluster):
    cluster.write("jane", "data", os.urandom(24 << 20))
    slow = (
        "import os\n"
        "while part := os.read(0, 512): os.write(1, part)"  # Far slower than srun delivers.
    )
    script = f'srun cat <data | python3 -c "{slow}" | cmp - data && echo same'
    assert cluster.output("jane", "bash", "-c", script) == "same"


def test_signals_work_while_stdout_blocks(cluster):
    task = "trap 'touch got' USR1; yes & touch ready; while :; do wait; done"
    child = cluster.spawn("jane", "srun", "sh", "-c", task)
    cluster.wait_until((cluster.work("jane") / "ready").exists, "the task")
    cluster.wait_until(lambda: is_blocked_on_a_pipe(child.pid), "srun's output to block")
    child.send_signal(signal.SIGUSR1)
    cluster.wait_until((cluster.work("jane") / "got").exists, "the signal")
    child.send_signal(signal.SIGTERM)
    assert child.wait(30) == 128 + signal.SIGTERM
    cluster.wait_for_empty_queue()


def is_blocked_on_a_pipe(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    return any("pipe_write" in (thread / "wchan").read_text() for thread in threads)


def test_a_reader_that_leaves_ends_the_step(cluster):
    result = cluster.run("jane", "bash", "-c", "srun yes | head -1; echo ${PIPESTATUS[0]}")
    assert (result.stdout, result.stderr) == (f"y\n{128 + signal.SIGPIPE}\n", "")


def test_output_that_cannot_be_written_is_a_failure(cluster):
    result = srun(cluster, "-o", "/dev/full", "echo", "lost")
    assert result.returncode > 0 and "No space left" in result.stderr


def test_stdin_goes_to_all_tasks_or_those_chosen(cluster):
    count = ["-N2", "-l", "wc", "-c"]
    assert lines(cluster, *count, input="x" * 300_000) == ["0: 300000", "1: 300000"]
    assert lines(cluster, "-i1", *count, input="abc") == ["0: 0", "1: 3"]
    assert lines(cluster, "--input", "none", *count, input="abc") == ["0: 0", "1: 0"]
    cluster.write("jane", "in0", "a")
    cluster.write("jane", "in1", "bb")
    assert lines(cluster, "-i", "in1", *count) == ["0: 2", "1: 2"]
    assert lines(cluster, "-i", "in%t", *count) == ["0: 1", "1: 2"]


def test_a_pipe_that_stays_open_does_not_keep_the_step(cluster):
    child = cluster.spawn("jane", "srun", "head", "-1")
    print("line", file=child.stdin, flush=True)
    assert child.wait(30) == 0
    assert child.stdout.read() == "line\n"


def test_output_files_for_the_step_each_node_and_each_task(cluster):
    task = ["-w", "n[1-2]", "--ntasks-per-node=2", "sh", "-c", "echo o$SLURM_PROCID; echo e >&2"]
    for name in ("all", "n2.1", "1.0-03.sh"):
        cluster.write("jane", name, "stale\n")
    assert lines(cluster, "-o", "%J-%2t.%x", "-e", "%N.%n", *task) == []
    assert (read(cluster, "1.0-03.sh"), read(cluster, "n2.1")) == ("o3\n", "e\ne\n")

    assert lines(cluster, "-o", "all", "-e", "none", *task) == ["o0", "o1", "o2", "o3"]
    assert lines(cluster, "-o", "./all", *task) == []
    assert sorted(read(cluster, "all").split()) == ["e"] * 4 + ["o0", "o1", "o2", "o3"]
    assert lines(cluster, "-l", "-o", "t%t", "-e", "none", *task) == []
    assert lines(cluster, "-o", "t%t", "-e", "none", *task, env={"SLURM_OPEN_MODE": "a"}) == []
    assert read(cluster, "t2") == "2: o2\no2\n"

    refused = srun(cluster, "-o", "/no/such/folder", "true")
    assert refused.returncode == 1 and "/no/such/folder" in refused.stderr
    cluster.wait_for_empty_queue()


def test_a_step_appends_if_its_job_does(cluster):
    script = "echo script; srun -o slurm-%j.out echo step"
    assert batch_output(cluster, script, "--open-mode=append") == ["script", "step"]


def test_multi_prog_gives_each_task_its_command(cluster):
    cluster.write("jane", "roles", "0 echo lead\n1-2 echo work %t %o\n")
    assert lines(cluster, "--multi-prog", "roles", "x") == ["lead x", "work 1 0 x", "work 2 1 x"]


def test_ctrl_c_ends_the_step_and_a_second_kills(cluster):
    child = start(cluster, "sh", "-c", READY_AND_IDLE)
    child.send_signal(signal.SIGINT)
    assert child.wait(30) == 128 + signal.SIGINT

    stubborn = "trap 'echo no' INT; echo ready; while :; do sleep 1; done"
    child = start(cluster, "sh", "-c", stubborn)
    child.send_signal(signal.SIGINT)
    assert child.stdout.readline() == "no\n"
    child.send_signal(signal.SIGINT)
    assert child.wait(30) == 128 + signal.SIGKILL
    cluster.wait_for_empty_queue()


def test_a_waiting_srun_says_so_and_can_be_given_up(make_cluster):
    cluster = make_cluster(ONE_NODE)
    blocker = start_guest(cluster, READY_AND_IDLE, "--exclusive")
    hasty = srun(cluster, "-I", "true")
    assert hasty.returncode == 1 and "Unable to allocate resources" in hasty.stderr
    assert cluster.wait_for_end(2) == "CANCELLED"

    for job, number in ((3, signal.SIGINT), (4, signal.SIGKILL)):
        child = cluster.spawn("jane", "srun", "true")
        assert child.stderr.readline() == f"srun: job {job} queued and waiting for resources\n"
        child.send_signal(number)
        assert child.wait(30) != 0
        assert cluster.wait_for_end(job) == "CANCELLED"

    patient = cluster.spawn("jane", "srun", "echo", "ran")
    assert "queued" in patient.stderr.readline()
    leave(cluster, blocker)
    assert patient.communicate(timeout=30) == (
        "ran\n",
        "srun: job 5 has been allocated resources\n",
    )


def test_srun_rides_out_a_restart_of_the_scheduler(make_cluster):
    cluster = make_cluster(ONE_NODE)
    running = start(cluster, "--exclusive", "sh", "-c", READY_AND_IDLE)
    waiting = cluster.spawn("jane", "srun", "echo", "ran")
    assert "queued" in waiting.stderr.readline()
    cluster.kill("scheduler")
    cluster.up()
    cluster.run("jane", "scancel", 1)
    assert "job 1 was cancelled" in running.communicate(timeout=30)[1]
    assert waiting.communicate(timeout=30)[0] == "ran\n"


def test_a_script_survives_a_reclaim_with_its_srun_and_step(make_cluster):
    cluster = make_cluster(TWO_NODES)
    script = """
        export -f await
        srun -l -t 10 bash -c '[ $SLURM_PROCID = 1 ] || echo ready; await go; hostname; exit 3' |
            cat
        echo "code ${PIPESTATUS[0]}"
        srun -n1 printenv SLURM_STEP_ID SLURM_STEP_NODELIST
    """
    guest = start_guest(cluster, script, "-n2")
    assert cluster.job(guest).nodes == "n1"
    reclaim(cluster)
    cluster.wait_until(lambda: cluster.job(guest).nodes == "n2", "the guest to move")
    touch(cluster, "go")

    assert cluster.wait_for_end(guest) == "COMPLETED"
    printed = cluster.job_output("jane", guest).splitlines()
    assert printed[0] == "0: ready" and {"0: n2", "1: n2"} <= set(printed)
    assert printed[-3:] == ["code 3", "1", "n2"]
    assert (details(cluster, guest)["Checkpoints"], details(cluster, guest)["Restarts"]) == (
        "1",
        "0",
    )


@pytest.mark.parametrize(
    "option, complaint",
    [
        ("--array=1-2", "--array is not supported"),
        ("--prolog=x", "--prolog is not supported"),
        ("--mpi=cray", "give none, pmi2, pmix or list"),
        ("--cpu-bind=sideways", "--cpu-bind"),
        ("--lable", "did you mean --label?"),
    ],
)
def test_bad_options_are_refused_by_name(make_cluster, option, complaint):
    result = srun(make_cluster(start=False), option, "true")
    assert result.returncode == 255 and complaint in result.stderr


def test_launchers_can_ask_for_the_version_and_the_kinds_of_mpi(make_cluster):
    cluster = make_cluster(start=False)
    assert lines(cluster, "-V")[0].startswith("slurm 24.11.")
    assert {"\tnone", "\tpmi2", "\tpmix"} < set(lines(cluster, "--mpi=list"))


def test_a_command_that_path_lacks_is_sought_in_the_working_folder(cluster):
    script = """
        for name in envtest.sh hostname; do echo 'echo here' >$name; chmod +x $name; done
        srun envtest.sh
        srun hostname
    """
    assert batch_output(cluster, script, "-w", "n1") == ["here", "n1"]


def test_output_that_trails_a_task_arrives_but_is_not_awaited_for_ever(cluster):
    trailing = "exec > >(while kill -0 $$ 2>/dev/null; do :; done; tee log); echo hello"
    assert lines(cluster, "bash", "-c", trailing) == ["hello"]
    assert read(cluster, "log") == "hello\n"
    assert lines(cluster, "sh", "-c", "sleep 600 & echo left") == ["left"]


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_task_that_reads_late_holds_nobody_up_and_loses_nothing(cluster, nodes):
    script = f"""
        export -f await
        head -c 30000000 /dev/urandom >big; cksum <big
        srun -N{nodes} -n2 bash -c '[ $SLURM_PROCID = 0 ] || await had; cksum; touch had' <big
    """
    whole, *got = batch_output(cluster, script, f"-N{nodes}", "-n2")
    assert got == [whole] * 2


def test_srun_says_when_too_much_input_is_left_unread(cluster):
    script = """
        export -f await
        head -c 280000000 /dev/zero |
            srun bash -c '[ $SLURM_PROCID = 0 ] || await go; wc -c' 2>told &
        until [ -s told ]; do sleep 0.02; done
        touch go; wait; cat told
    """
    *counts, warning = batch_output(cluster, script, "-N1", "-n2")
    assert counts == ["280000000"] * 2
    assert "stdin waits" in warning and "-i0" in warning


def test_a_step_that_its_own_job_refuses_gives_one_error(cluster):
    result = srun(cluster, "-O", "-N1", "-n20", "--ntasks-per-node=2", "true")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "Unable to create step" in line


def test_a_new_process_with_a_dead_tasks_number_is_not_signalled(cluster):
    script = """
        export -f await
        srun bash -c 'if [ $SLURM_PROCID = 0 ]; then echo $$ >pid; else await end; fi' &
        step=$!
        until [ -s pid ] && ! kill -0 $(<pid) 2>/dev/null; do sleep 0.02; done
        echo ready; await end; wait $step; echo ended; exec sleep 600
    """
    job = start_guest(cluster, script, "-w", "n1", "-n2")
    heir = f"""
        until [ "$!" = {read(cluster, "pid").strip()} ]; do
            kill $! 2>/dev/null; wait
            echo {int(read(cluster, "pid")) - 1} >/proc/sys/kernel/ns_last_pid
            setsid setpriv --reuid=jane sleep 600 &
        done
        until [ "$(</proc/$!/comm)" = sleep ]; do :; done
        touch {cluster.work("jane")}/end
        until grep -q ended {cluster.work("jane")}/slurm-{job}.out; do sleep 0.02; done
        kill -USR1 $!; wait $!; echo $?
    """
    enter = ("nsenter", "-p", "-m", "-t", job_processes(cluster, "n1", job)[0])
    assert cluster.output("root", *enter, "bash", "-c", heir, timeout=20) == "138"


def test_the_relay_does_not_tell_what_it_found_at_an_address(cluster):
    call = """if True:
        import socket, struct, sys
        address = sys.argv[2].encode()
        call = b"\\x0a%c%b\\x12\\x02n1\\x18\\x01\\x20\\x01" % (len(address), address)
        relay = socket.socket(socket.AF_UNIX)
        relay.connect(sys.argv[1])
        relay.sendall(struct.pack(">I", len(call)) + call)
        print(relay.makefile("rb").read()[6:].decode())
    """
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as other:
        closed.bind(("127.0.0.1", 0))
        threading.Thread(target=lambda: other.accept()[0].close(), daemon=True).start()
        (relay,) = cluster.dir.rglob("relay.sock")
        for port in (closed.getsockname()[1], other.getsockname()[1]):
            answer = cluster.output("jane", "python3", "-c", call, relay, f"127.0.0.1:{port}")
            assert answer == "cannot reach the relay of node n1"


@pytest.mark.parametrize("options, cpus", [((), "1"), (("-c4",), "4"), (("--exclusive",), "8")])
def test_a_node_count_alone_asks_for_one_cpu(cluster, options, cpus):
    assert batch_output(cluster, "srun printenv SLURM_CPUS_ON_NODE", "-N1", *options) == [cpus]
