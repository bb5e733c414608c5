"""sbatch: what a job asks for, what it inherits, and what is refused."""

import gzip
import os
import pty

import pytest

from harness import CONDO

# As a guide on a web page has it, with the dashes that its editor made.
PASTED = """\
#!/bin/bash
#SBATCH -J greet # Name of the job
#SBATCH -o greet.o%j
#SBATCH -e greet.e%j
#SBATCH –nodes=2
#SBATCH –tasks-per-node=1 # One on each
#SBATCH –get-user-env
#SBATCH –mem=1000
#SBATCH –partition=default_cpu
echo "$SLURM_JOB_NUM_NODES – $SLURM_MEM_PER_NODE"
echo trouble >&2
"""


def run_job(cluster, *argv, **options):
    """What a job of jane's prints."""
    return cluster.job_output("jane", cluster.sbatch("jane", "--wait", *argv, **options))


def test_success_prints_one_line_and_the_script_gets_its_arguments(cluster):
    cluster.write("jane", "job.sh", '#!/bin/sh\nprintf "[%s]" "$@"\n', mode=0o644)
    result = cluster.run("jane", "sbatch", "job.sh", "-n", "a b", "–c")
    assert (result.stdout, result.stderr) == ("Submitted batch job 1\n", "")
    assert cluster.wait_for_end(1) == "COMPLETED"
    assert cluster.job_output("jane", 1) == "[-n][a b][–c]"
    assert cluster.sacct(1, "JobName") == {"JobName": "job.sh"}


def test_pasted_text_works_as_typed(cluster):
    cluster.write("jane", "job.sub", PASTED)
    job = cluster.sbatch("jane", "–requeue", "–wait", "job.sub")
    assert (cluster.work("jane") / f"greet.o{job}").read_text() == "2 – 1000\n"
    assert (cluster.work("jane") / f"greet.e{job}").read_text() == "trouble\n"
    assert run_job(cluster, "–wrap=echo –n “a”") == "–n “a”\n"


def test_a_script_saved_on_windows_runs_and_keeps_its_payload(cluster):
    head = (
        b'\xef\xbb\xbf#!/bin/sh\r\n#SBATCH -J win\r\ntail -n +5 "$0" | gunzip | wc -c\r\nexit\r\n'
    )
    cluster.write("jane", "job.sh", head + gzip.compress(b"a\r\n" * 100, compresslevel=0))
    assert run_job(cluster, "job.sh") == "300\n"


def test_the_command_line_beats_the_environment_which_beats_directives(cluster):
    script = "#SBATCH -J script -A script -t 1 --mem=100\ntrue"
    variables = {"SBATCH_JOB_NAME": "variable", "SBATCH_ACCOUNT": "variable"}
    job = cluster.sbatch("jane", "-HJline", "--mem-per-cpu=50", script=script, env=variables)
    row = cluster.output("jane", "squeue", "-hj", job, "-o", "%j %a %l %m")
    assert row == "line variable 1:00 50M"


def test_export_chooses_the_variables(cluster):
    show = ("--wrap", 'echo "$A,$B,$USER"')
    own = {"A": "1", "B": "2"}
    assert run_job(cluster, *show, env=own) == "1,2,jane\n"
    assert run_job(cluster, "--export=ALL,B=3", *show, env=own) == "1,3,jane\n"
    assert run_job(cluster, "--export=B", *show, env=own) == ",2,jane\n"
    assert run_job(cluster, "--export=NONE", *show, env=own) == ",,jane\n"


def test_a_login_path_gains_the_commands_and_an_exported_one_is_kept(cluster):
    assert run_job(cluster, "--export=NONE", "--wrap", "srun echo found") == "found\n"
    assert run_job(cluster, "--export=PATH=/bin", "--wrap", "echo $PATH") == "/bin\n"


def test_the_job_inherits_umask_and_limits(cluster):
    submit = "umask 027; ulimit -Sn 200; sbatch -W --parsable --wrap 'umask; ulimit -Sn'"
    job = cluster.output("jane", "bash", "-c", submit)
    assert cluster.job_output("jane", job) == "0027\n200\n"


def test_folder_input_and_appended_output(cluster):
    cluster.run("jane", "sh", "-c", "mkdir 'a é'; echo old > 'a é/log'; echo new > 'a é/in'")
    options = ("-D", "a é", "-i", "in", "-o", "log", "--open-mode=append")
    cluster.sbatch("jane", "-W", *options, "--wrap", "cat")
    assert (cluster.work("jane") / "a é" / "log").read_text() == "old\nnew\n"


def test_a_job_that_a_job_submits_does_not_take_it_for_itself(cluster):
    inner = "sbatch -QW -o inner.out --wrap 'echo \"[$SLURM_ARRAY_TASK_ID$SLURM_CPUS_PER_TASK]\"'"
    cluster.sbatch("jane", "-W", "-a", "5", "-c", "2", "--wrap", inner)
    assert (cluster.work("jane") / "inner.out").read_text() == "[]\n"


def test_wait_exits_with_the_highest_code_of_an_array(cluster):
    argv = ("sbatch", "-WQ", "--array=0-3%2", "--wrap", "exit $SLURM_ARRAY_TASK_ID")
    result = cluster.run("jane", *argv, check=False)
    assert (result.returncode, result.stdout) == (3, "")


def test_wait_outlasts_a_restart_and_fails_for_a_cancelled_job(cluster):
    waiter = cluster.spawn("jane", "sbatch", "-WH", "--parsable", "--wrap", "true")
    job = int(waiter.stdout.readline())
    cluster.kill("scheduler")
    cluster.up()
    cluster.run("jane", "scancel", job)
    assert waiter.wait(30) == 1


def test_the_script_is_warned_of_its_time_limit(cluster):
    script = "trap 'echo warned; exit' USR1; sleep 60 & wait"
    assert run_job(cluster, "-t", "0:30", "--signal=B:USR1@29", script=script) == "warned\n"


def test_only_a_terminal_is_told_of_ignored_directives(cluster):
    cluster.write("jane", "job.sh", "#!/bin/sh\ntrue\n#SBATCH -n 2\n")
    assert cluster.run("jane", "sbatch", "-H", "job.sh").stderr == ""
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as stderr:
        cluster.run("jane", "sbatch", "-H", "job.sh", stderr=stderr)
        assert b"job.sh:3: this line is ignored" in shown.read(1000)


def test_the_options_of_workflow_engines(make_cluster):
    cluster = make_cluster(CONDO + "ClusterName=condo\nPriorityWeightJobSize=1000\n")
    argv = ("sbatch", "-b", "tomorrow", "--wckey=submitit", "/dev/stdin")
    script = "#!/bin/sh\n#SBATCH --clusters=all\n"
    assert cluster.output("jane", *argv, input=script) == "Submitted batch job 1 on cluster condo"
    assert cluster.output("jane", "squeue", "-ho", "%w") == "submitit"
    result = cluster.run("jane", "sbatch", "--parsable", "-vHMcondo", "-n3", "--wrap=true")
    assert result.stdout == "2;condo\n" and "Tasks       3\n" in result.stderr
    for command in (["sbatch", "--wrap=true"], ["srun", "true"], ["salloc", "true"]):
        for option, cause in [("-Mother", "is called condo"), ("--priority=9", "only an admin")]:
            result = cluster.run("jane", command[0], option, command[1], check=False)
            assert result.returncode == 1 and cause in result.stderr


def test_an_admin_may_fix_a_priority(make_cluster):
    cluster = make_cluster(CONDO + "PriorityWeightJobSize=1000\n")
    for options in ([], [], ["--priority=7"], ["--priority=TOP"]):
        cluster.sbatch("root", "-N4", "--exclusive", *options, "--wrap=sleep 600")
    rows = cluster.output("root", "squeue", "-h", "-tPD", "-o", "%i %Q").splitlines()
    assert sorted(rows) == ["2 1001", "3 7", "4 4294967293"]
    cluster.run("root", "scancel", 1)
    cluster.wait_for_state(4, "RUNNING")


def test_bad_requests_are_refused_with_the_cause(cluster):
    cluster.write("jane", "typo.sh", "#!/bin/sh\n\n#SBATCH --partiton=foo\n")
    cluster.write("jane", "wrap.sh", "#!/bin/sh\n#SBATCH --wrap=true\n")
    cluster.write("jane", "plain.sh", "true\n")
    for argv, cause in [
        (["typo.sh"], "typo.sh:3: unknown option --partiton; did you mean --partition?"),
        (["wrap.sh"], "wrap.sh:2: --wrap works only on the command line"),
        (["plain.sh"], "plain.sh does not start with #!"),
        (["missing.sh"], "missing.sh: No such file"),
        (["/bin/true"], "is a binary file"),
        (["--wrap", "sleep", "1"], "put the whole command in quotes"),
        (["--gpu-freq=low", "--wrap=true"], "--gpu-freq is not supported"),
        (["-p", "foo", "--wrap=true"], "group foo"),
        (["-c", "9", "--wrap=true"], "Batch job submission failed"),
    ]:
        result = cluster.run("jane", "sbatch", *argv, check=False)
        assert result.returncode != 0 and result.stdout == "", argv
        assert result.stderr.startswith("sbatch: error: ") and cause in result.stderr
    assert cluster.queue("-t", "all") == []


@pytest.mark.parametrize("command", ["sacct", "sbatch", "scancel", "scontrol", "sinfo", "squeue"])
def test_help_and_version_need_no_cluster(make_cluster, command):
    cluster = make_cluster(start=False)
    assert cluster.output("jane", command, "--help").startswith(f"Usage: {command} ")
    assert cluster.output("jane", command, "-V").startswith("slurm 24.11.0 (Sublet ")


def test_without_a_cluster_it_says_what_to_do(make_cluster):
    result = make_cluster(start=False).run("jane", "sbatch", "--wrap=true", check=False, timeout=10)
    assert result.returncode == 1 and "sublet up" in result.stderr
