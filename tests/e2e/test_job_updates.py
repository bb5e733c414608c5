"""scontrol: changing jobs in the queue, suspending them, and reading their scripts."""

import re


def show(cluster, job):
    return dict(re.findall(r"(\S+?)=(\S*)", cluster.output("root", "scontrol", "show", "job", job)))


def update(cluster, user, job, *words):
    """What it complains of."""
    result = cluster.run(user, "scontrol", "update", f"JobId={job}", *words, check=False)
    assert bool(result.returncode) == bool(result.stderr)
    return result.stderr


def test_a_waiting_job_is_admitted_anew_and_runs_as_updated(cluster):
    script = 'echo "$SLURM_JOB_NAME $SLURM_NTASKS $SLURM_CPUS_PER_TASK $SLURM_JOB_NODELIST"'
    job = cluster.sbatch("jane", "--begin=now+1hour", "-t", "10", "--comment=old", script=script)
    before = show(cluster, job)
    assert "belongs to jane" in update(cluster, "gus", job, "Comment=mine")
    assert "foo" in update(cluster, "jane", job, "Comment=new", "Partition=foo")
    assert "foo" in update(cluster, "root", job, "Partition=foo")
    assert "admin" in update(cluster, "jane", job, "Nice=-5")
    assert "itself" in update(cluster, "jane", job, f"Dependency=afterok:{job}")
    assert show(cluster, job) | {"Priority": ""} == before | {"Priority": ""}

    words = "name=new TimeLimit+=5 NumTasks=2 NumCPUs=6 MinMemoryNode=1G ReqNodeList=n3 Comment="
    assert not update(cluster, "jane", job, *words.split(), "Requeue=0", "Nice=7")
    cluster.kill("scheduler")
    cluster.up()
    after = show(cluster, job)
    wanted = {"TimeLimit": "00:15:00", "MinMemoryNode": "1G", "Requeue": "0", "Nice": "7"}
    assert wanted.items() <= after.items() and "Comment" not in after
    assert not update(cluster, "jane", job, "StartTime=now")
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert cluster.job_output("jane", job) == "new 2 3 n3\n"


def test_a_new_time_limit_reaches_a_running_job(cluster):
    job = cluster.sbatch("jane", "-N2", "-t", "10", "--wrap=echo up; sleep 600")
    cluster.wait_for_output("jane", job, "up")
    assert "only an admin" in update(cluster, "jane", job, "TimeLimit=+1")
    assert "before a start" in update(cluster, "jane", job, "NumNodes=1")
    assert not update(cluster, "root", job, "TimeLimit=20")
    cluster.run("jane", "scontrol", "checkpoint", job)
    cluster.wait_for_state(job, "RUNNING")
    assert show(cluster, job)["TimeLimit"] == "00:20:00"
    assert not update(cluster, "jane", job, "TimeLimit-=19:59")
    assert cluster.wait_for_end(job) == "TIMEOUT"


def test_suspend_and_resume(cluster):
    job = cluster.sbatch("jane", script="echo up; until [ -e go ]; do sleep 0.02; done")
    cluster.wait_for_output("jane", job, "up")
    assert "admin" in cluster.run("jane", "scontrol", "suspend", job, check=False).stderr
    cluster.run("root", "scontrol", "suspend", job)
    assert cluster.job(job).state == "SUSPENDED"
    assert "an admin has suspended it" in cluster.output("jane", "sublet", "why", job)
    assert "admin" in cluster.run("jane", "scontrol", "resume", job, check=False).stderr
    cluster.run("root", "scontrol", "resume", job)
    cluster.write("jane", "go", "")
    assert cluster.wait_for_end(job) == "COMPLETED"


def test_requeuehold_uhold_and_the_script(cluster):
    script = "#!/bin/sh\nsleep 600\n"
    job = cluster.sbatch("jane", script=script)
    cluster.wait_for_state(job, "RUNNING")
    cluster.run("root", "scontrol", "requeuehold", job)
    assert cluster.wait_for_state(job, "PENDING").reason == "JobHeldAdmin"
    cluster.run("root", "scontrol", "uhold", job)
    assert cluster.job(job).reason == "JobHeldUser"

    write = ("scontrol", "write", "batch_script", job)
    assert cluster.run("root", *write, "-").stdout == script
    assert cluster.output("jane", *write) == f"batch script for job {job} written to slurm-{job}.sh"
    assert (cluster.work("jane") / f"slurm-{job}.sh").read_text() == script
    refused = cluster.run("gus", *write, "-", check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    cancelled = cluster.run("jane", "scancel", "-v", "--clusters=all", job)
    assert cancelled.stderr == f"scancel: Terminating job {job}\n"


def test_updates_that_would_not_do_what_they_say_are_refused(cluster):
    job = cluster.sbatch("jane", "-H", "-t", "10", "-d", "singleton", "--wrap=true")
    assert "scontrol hold" in update(cluster, "root", job, "Priority=0")
    assert "NumTasks" in update(cluster, "jane", job, "NumNodes=2", "NumCPUs=4")
    assert "duration" in update(cluster, "jane", job, "TimeLimit+=UNLIMITED")
    assert "singleton" in update(cluster, "jane", job, "Name=other")
    assert not update(cluster, "jane", job, "Name=other", "Dependency=singleton")


def test_an_extension_past_the_limit_does_not_outlast_a_requeue(make_cluster):
    site = "NodeName=n1 CPUs=1 RealMemory=500\nPartitionName=p Nodes=ALL Default=YES MaxTime=10\n"
    cluster = make_cluster(site)
    job = cluster.sbatch("jane", "--wrap", 'echo "run ${SLURM_RESTART_COUNT:-0}"; exec sleep 600')
    cluster.wait_for_output("jane", job, "run 0")
    assert not update(cluster, "root", job, "TimeLimit=50")
    assert show(cluster, job)["TimeLimit"] == "00:50:00"
    cluster.run("jane", "scontrol", "requeue", job)
    cluster.wait_for_output("jane", job, "run 1")
    assert show(cluster, job)["TimeLimit"] == "00:10:00"
