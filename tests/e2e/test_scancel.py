"""scancel: which jobs it reaches, and with what."""

TRAPS = """
    trap 'echo shell' USR1
    (trap 'echo child' USR1; echo ready; while :; do sleep 600 & wait; done) &
    while :; do wait; done
"""


def hold(cluster, user, *options):
    return cluster.sbatch(user, "-H", *options, "--wrap=true")


def waiting(cluster):
    return sorted(job.id for job in cluster.queue())


def test_it_cancels_jobs_and_tasks_by_id(cluster):
    running = cluster.sbatch("jane", "--wrap=echo ready; sleep 600")
    array = hold(cluster, "jane", "-a", "1-6")
    cluster.wait_for_output("jane", running, "ready")
    result = cluster.run("jane", "scancel", running, f"{array}_1", f"{array}_[3-4,6]")
    assert (result.stdout, result.stderr) == ("", "")
    assert cluster.wait_for_end(running) == "CANCELLED"
    assert waiting(cluster) == [f"{array}_2", f"{array}_5"]
    cluster.run("jane", "scancel", array)
    assert waiting(cluster) == []


def test_filters_select_among_the_callers_own_jobs(cluster):
    hold(cluster, "bob", "-J", "x")
    hold(cluster, "bob", "-p", "foo")
    hold(cluster, "bob")
    hold(cluster, "jane", "-J", "x")
    cluster.run("bob", "scancel", "-n", "x")
    assert waiting(cluster) == ["2", "3", "4"]
    cluster.run("bob", "scancel", "-p", "foo", "2", "3")
    assert waiting(cluster) == ["3", "4"]
    cluster.run("bob", "scancel", "--me")
    assert waiting(cluster) == ["4"]
    cluster.run("root", "scancel", "-u", "jane")
    assert waiting(cluster) == []


def test_cancelling_the_pending_tasks_spares_the_running_one(cluster):
    array = cluster.sbatch("jane", "-a", "1-3%1", "--wrap=sleep 600")
    cluster.wait_for_state(f"{array}_1", "RUNNING")
    cluster.run("jane", "scancel", "-t", "PENDING", array)
    assert [(job.id, job.state) for job in cluster.queue()] == [(f"{array}_1", "RUNNING")]


def test_a_signal_goes_to_the_shell_or_to_every_process(cluster):
    job = cluster.sbatch("jane", script=TRAPS)
    cluster.wait_for_output("jane", job, "ready")
    cluster.run("jane", "scancel", "-b", "-s", "USR1", job)
    assert cluster.wait_for_output("jane", job, "shell") == "ready\nshell\n"
    cluster.run("jane", "scancel", job, "--full", "--signal", "SIGUSR1")
    cluster.wait_for_output("jane", job, "child")
    assert cluster.job(job).state == "RUNNING"


def test_a_job_that_is_gone_is_an_error_only_for_a_signal(cluster):
    job = cluster.sbatch("jane", "-W", "--wrap=true")
    assert cluster.run("jane", "scancel", job, "99").stderr == ""
    assert cluster.run("jane", "scancel", "-Q", "-s", "USR1", job).stderr == ""
    result = cluster.run("jane", "scancel", "-s", "USR1", job, check=False)
    assert result.returncode == 1 and f"job id {job}: " in result.stderr


def test_refusals_leave_the_jobs_alone(cluster):
    job = hold(cluster, "jane")
    for user, argv, cause in [
        ("gus", [job], "jane"),
        ("gus", ["-u", "jane"], "jane"),
        ("root", [], "No job identification provided"),
        ("root", ["-u", ""], "the list is empty"),
        ("root", ["-u", "jane", ""], "a job id is empty"),
        ("jane", [job, "seven"], "Invalid job id seven"),
        ("jane", ["-s", "NOPE", job], "unknown signal"),
    ]:
        result = cluster.run(user, "scancel", *argv, check=False)
        assert result.returncode == 1 and cause in result.stderr, argv
    assert waiting(cluster) == [str(job)]


def test_a_workload_key_selects_jobs(cluster):
    hold(cluster, "jane", "--wckey=sweep")
    hold(cluster, "jane")
    cluster.run("jane", "scancel", "--wckey=sweep")
    assert waiting(cluster) == ["2"]
