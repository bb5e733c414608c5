"""The steps of running jobs: listing, measuring and signalling them."""

import re

TWO_STEPS = """
    hold='dd if=/dev/zero bs=40M count=1 status=none | { head -c1 >/dev/null; echo up; sleep 600; }'
    srun --exact -N2 -n2 -J wide sh -c "$hold" &
    until sstat -n -j "$SLURM_JOB_ID.0" 2>/dev/null | grep -q .; do sleep 0.02; done
    srun --exact -N1 -n1 -J narrow sh -c 'echo up; exec sleep 600' &
    wait -n
    echo "a step gave $?"
    wait
"""


def test_steps_are_listed_measured_and_cancelled(cluster):
    job = cluster.sbatch("jane", "-N2", "-n4", "-w", "n[3-4]", script=TWO_STEPS)
    cluster.wait_until(lambda: cluster.job_output("jane", job).count("up\n") == 3, "the tasks")

    def steps(user):
        return cluster.output(user, "squeue", "-s", "-h", "-o", "%i %j %A").splitlines()

    rest = [f"{job}.1 narrow 1", f"{job}.batch batch 1"]
    assert steps("jane") == steps("root") == [f"{job}.0 wide 2", *rest]
    assert steps("gus") == []
    assert "NodeList=n[3-4]" in cluster.output("jane", "scontrol", "show", "step", f"{job}.0")
    usage = cluster.output("jane", "sstat", "-anP", "-o", "JobID,MaxRSS", "-j", job)
    kib = {step: int(size) for step, size in re.findall(r"\.(\w+)\|(\d+)K", usage)}
    assert kib["0"] > 40_000 > kib["1"] > 0 and kib["batch"] > 0

    for words in (["sstat", "-n", job], ["scancel", f"{job}.0"]):
        refused = cluster.run("gus", *words, check=False)
        assert (refused.returncode, refused.stdout) == (1, "") and "jane" in refused.stderr
    cluster.run("jane", "scancel", f"{job}.0")
    cluster.wait_for_output("jane", job, "a step gave 137")
    assert steps("jane") == rest
    assert "not running" in cluster.run("jane", "scancel", f"{job}.0", check=False).stderr
    cluster.run("jane", "scancel", "-Q", f"{job}.0")
    cluster.run("jane", "scancel", f"{job}.batch")
    assert cluster.wait_for_end(job) == "FAILED"


def test_queries_do_not_spoil_a_checkpoint(cluster):
    job = cluster.sbatch("jane", "-N2", script="srun sh -c 'echo up; exec sleep 600'")
    cluster.wait_for_output("jane", job, "up\nup\n")
    for _ in range(2):
        cluster.spawn("jane", "sh", "-c", f"while :; do sstat -a {job}; done >/dev/null 2>&1")
    cluster.run("jane", "scontrol", "checkpoint", job)
    cluster.wait_until(
        lambda: f"{job}.0" in cluster.run("jane", "sstat", job, check=False).stdout, "the step"
    )
