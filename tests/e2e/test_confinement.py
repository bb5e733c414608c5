"""What a job may use and see, and how it is made to end."""

import os

import pytest
from condo import ONE_NODE, job_cgroup, start_guest, touch


def run_job(cluster, user, script, *options):
    job = cluster.sbatch(user, *options, script=script)
    return cluster.wait_for_end(job), cluster.job_output(user, job)


def test_a_job_runs_as_its_user_with_its_groups_and_no_capability(cluster):
    script = "id; grep -E '^Cap(Eff|Prm|Amb)' /proc/self/status | cut -f2 | uniq; ls /proc/self/fd"
    assert run_job(cluster, "bob", script) == (
        "COMPLETED",
        f"{cluster.output('bob', 'id')}\n0000000000000000\n0\n1\n2\n3\n",
    )


def test_jobs_get_different_cpus_and_cannot_widen_them(make_cluster):
    cluster = make_cluster(ONE_NODE.replace("CPUs=8", "CPUs=2"))
    script = """
        taskset -pc 0-1023 $$ >/dev/null
        grep Cpus_allowed_list /proc/self/status | cut -f2
        echo ready; await stop
    """
    jobs = [start_guest(cluster, script) for _ in range(2)]
    first, second = (cluster.job_output("jane", job).split()[0] for job in jobs)
    assert first.isdigit() and second.isdigit()
    assert first != second or len(os.sched_getaffinity(0)) == 1


@pytest.mark.parametrize(
    "command",
    ["/usr/bin/python3 -c 'b\"x\" * (200 << 20)'", "head -c 200M /dev/zero >/dev/shm/file"],
)
def test_a_job_that_outgrows_its_memory_ends_as_out_of_memory_and_says_so(cluster, command):
    state, output = run_job(cluster, "jane", command, "--mem=50")
    assert state == "OUT_OF_MEMORY"
    assert "ran out of memory" in output and "50M" in output


def test_a_job_within_its_memory_is_left_alone(cluster):
    script = "/usr/bin/python3 -c 'b\"x\" * (60 << 20)' && head -c 200M /dev/zero >$TMPDIR/file"
    assert run_job(cluster, "jane", script, "--mem=100") == ("COMPLETED", "")


def test_nothing_outlives_its_job(make_cluster):
    cluster = make_cluster(ONE_NODE)
    script = """
        (trap '' TERM HUP; setsid sleep 600 &)
        echo data >/dev/shm/left-behind; echo data >"$TMPDIR/left-behind"
        echo ready; await stop
    """
    job = start_guest(cluster, script)
    cgroup = job_cgroup(cluster, "n1", job)
    touch(cluster, "stop")
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert not os.path.exists(cgroup)
    assert not os.path.exists("/dev/shm/left-behind")
    cluster.wait_until(lambda: not os.listdir(cluster.dir / "spool/n1/attempts"), "its files to go")
    cluster.wait_until(lambda: not os.listdir(cluster.dir / "spool/n1/trash"), "the trash to go")


def test_jobs_on_one_node_see_nothing_of_each_other(make_cluster):
    cluster = make_cluster(ONE_NODE)
    first = start_guest(cluster, "touch /dev/shm/a $TMPDIR/a; ipcmk -Q; echo $$ ready; await stop")
    script = "find /dev/shm $TMPDIR -mindepth 1; ipcs -q | grep 0x; cat /proc/[0-9]*/comm; echo $$"
    state, output = run_job(cluster, "jane", script)
    *names, pid = output.split()
    assert sorted(names) == ["agent", "script", "sublet-keeper"]
    assert pid != cluster.job_output("jane", first).split()[-2]


def test_no_user_can_read_the_key_the_database_or_a_spool(cluster):
    start_guest(cluster, "echo ready; await stop")
    readable = cluster.run("gus", "grep", "-rl", "await stop", cluster.dir, check=False)
    assert readable.stdout == ""
    for name in "cluster.key", "state", "spool/n3":
        assert f"{name}: Permission denied" in readable.stderr


def test_output_is_opened_with_the_users_rights(cluster):
    private = cluster.write("root", "private", "kept", mode=0o644)
    cluster.run("jane", "ln", "-s", private, "out")
    job = cluster.sbatch("jane", "-o", "out", "--wrap", "echo ran >ran")
    assert cluster.wait_for_end(job) == "FAILED"
    assert private.read_text() == "kept" and not (cluster.work("jane") / "ran").exists()
    assert "Permission denied" in cluster.output("jane", "scontrol", "show", "job", job)


def test_a_missing_interpreter_is_named(cluster):
    state, output = run_job(cluster, "jane", "#!/no/such/shell\ntrue\n")
    assert state == "FAILED" and "/no/such/shell" in output


def test_a_script_that_dies_by_a_signal_is_accounted_so(cluster):
    job = cluster.sbatch("jane", "--wrap", "kill -USR1 0")
    assert cluster.wait_for_end(job) == "FAILED"
    assert cluster.sacct(job, "ExitCode") == {"ExitCode": "0:10"}


def test_the_time_limit_warns_then_terminates_then_kills(make_cluster):
    cluster = make_cluster(ONE_NODE)
    script = "trap 'echo warned' USR1; trap 'echo terminated' TERM; while :; do sleep 0.05; done"
    state, output = run_job(cluster, "jane", script, "-t0:02", "--signal=B:USR1@1")
    assert state == "TIMEOUT"
    assert output.index("warned") < output.index("DUE TO TIME LIMIT") < output.index("terminated")


@pytest.mark.parametrize("launcher", ["", "srun"])
def test_a_program_has_its_time_to_save_although_the_script_dies_at_once(cluster, launcher):
    program = """
        #!/bin/bash
        trap 'echo saving; until [ -e saved ]; do sleep 0.02; done; echo done; exit' TERM
        echo ready; while :; do sleep 0.02; done
    """
    cluster.write("jane", "program", program)
    job = start_guest(cluster, f"{launcher} ./program; echo unreachable")
    cluster.run("jane", "scancel", job)
    cluster.wait_for_output("jane", job, "saving")
    assert cluster.job(job).state == "COMPLETING"
    touch(cluster, "saved")
    assert cluster.wait_for_end(job) == "CANCELLED"
    output = cluster.job_output("jane", job)
    assert "done" in output and "unreachable" not in output


def test_a_job_stuck_on_its_output_file_fails_at_its_time_limit(cluster):
    cluster.run("jane", "mkfifo", "pipe")
    job = cluster.sbatch("jane", "-t0:01", "-o", "pipe", "--wrap", "true")
    assert cluster.wait_for_end(job) == "FAILED"
    assert "does not answer" in cluster.output("jane", "scontrol", "show", "job", job)


def test_a_job_stuck_on_its_output_file_can_be_cancelled(cluster):
    cluster.run("jane", "mkfifo", "pipe")
    job = cluster.sbatch("jane", "-o", "pipe", "--wrap", "true")
    cluster.run("jane", "scancel", job)
    assert cluster.wait_for_end(job) == "CANCELLED"
