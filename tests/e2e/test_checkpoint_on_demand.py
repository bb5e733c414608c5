"""scontrol checkpoint, --resume-at-limit, and the attempts that they leave in the accounts."""

import os
import re
import signal
import socket
import socketserver
import threading

import pytest

from condo import COMPUTATION, ONE_NODE, details, start_guest, touch
from undisturbed import HOLDS_A_LOCK, STARTS_ONCE, assert_ends_undisturbed

CONTROL_JOBS_FIELD = 4  # Of a Request, in common/wire/client.proto.


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(ONE_NODE)


def attempts(cluster, job, fields):
    listing = cluster.output("jane", "sacct", "-DXnP", "-j", job, "-o", fields)
    return [line.split("|") for line in listing.splitlines()]


def refusal(cluster, job, user="jane"):
    result = cluster.run(user, "scontrol", "checkpoint", job, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def test_a_job_resumes_after_each_checkpoint(cluster):
    job = start_guest(cluster, STARTS_ONCE)
    for count in range(1, 4):
        result = cluster.run("jane", "scontrol", "checkpoint", job)
        assert (result.stdout, result.stderr) == ("", "")
        assert details(cluster, job)["Checkpoints"] == str(count)
    assert_ends_undisturbed(cluster, job)


def test_a_held_job_stays_parked(cluster):
    job = start_guest(cluster, STARTS_ONCE)
    cluster.run("jane", "scontrol", "hold", job)
    cluster.run("jane", "scontrol", "checkpoint", job)
    assert (cluster.job(job).state, cluster.job(job).reason) == ("SUSPENDED", "JobHeldUser")
    assert attempts(cluster, job, "State") == [["CHECKPOINTED"], ["PENDING"]]
    assert "has a checkpoint already" in refusal(cluster, job)
    cluster.run("jane", "scontrol", "release", job)
    assert_ends_undisturbed(cluster, job)


def test_a_job_checkpoints_itself_once_each_time(cluster):
    script = """
        for round in 1 2 3 4 5; do
            scontrol checkpoint "$SLURM_JOB_ID"
            echo "$? $(squeue -h -j "$SLURM_JOB_ID" -O Checkpoints:1)"
        done
    """
    job = cluster.sbatch("jane", script=script)
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert cluster.job_output("jane", job).splitlines() == [f"0 {n}" for n in range(1, 6)]


def test_of_an_array_the_running_tasks_are_checkpointed(cluster):
    array = cluster.sbatch("jane", "-a", "0-3%2", "--wrap=echo ready; exec sleep 600")
    for task in (0, 1):
        cluster.wait_for_output("jane", f"{array}_{task}", "ready")
    cluster.run("jane", "scontrol", "checkpoint", array)
    cluster.wait_for_state(f"{array}_1", "RUNNING")
    cluster.run("jane", "scontrol", "checkpoint", f"{array}_1")
    counts = cluster.output("jane", "squeue", "-hr", "-S", "i", "-O", "Checkpoints:1")
    assert counts.split() == ["1", "2", "0", "0"]
    assert f"job {array}_3: it is not running" in refusal(cluster, f"{array}_3")


def test_a_job_that_cannot_be_checkpointed_runs_on(cluster):
    job = start_guest(cluster, HOLDS_A_LOCK)
    assert re.search("holds a lock.*; it runs on", refusal(cluster, job))
    assert cluster.job(job).state == "RUNNING"
    assert_ends_undisturbed(cluster, job)


def test_force_overrules_a_lock(cluster):
    job = start_guest(cluster, HOLDS_A_LOCK, "--checkpoint=force")
    cluster.run("jane", "scontrol", "checkpoint", job)
    assert_ends_undisturbed(cluster, job)


def test_what_cannot_apply_is_refused(cluster):
    job = start_guest(cluster, STARTS_ONCE, "--checkpoint=off")
    assert "it belongs to jane" in refusal(cluster, job, user="gus")
    assert "--checkpoint=off" in refusal(cluster, job)
    assert_ends_undisturbed(cluster, job)
    assert "already ended" in refusal(cluster, job)
    for words, cause in [
        (["sbatch", "--resume-at-limit", "--checkpoint=off", "--wrap=true"], "give only one"),
        (["srun", "--resume-at-limit", "true"], "for batch jobs"),
        (["salloc", "--resume-at-limit", "true"], "for batch jobs"),
    ]:
        result = cluster.run("jane", *words, check=False)
        assert result.returncode != 0 and cause in result.stderr, words


def test_each_attempt_is_in_the_accounts(cluster):
    job = start_guest(cluster, STARTS_ONCE)
    assert attempts(cluster, job, "Attempt,State,ImageSize") == [["1", "RUNNING", ""]]
    cluster.run("jane", "scontrol", "checkpoint", job)
    cluster.wait_until(lambda: cluster.sacct(job, "RestoreTime")["RestoreTime"], "the restore")
    touch(cluster, f"slurm-{job}.out")
    cluster.run("jane", "scontrol", "requeue", job)
    cluster.wait_for_output("jane", job, "ready")
    touch(cluster, "stop")
    assert cluster.wait_for_end(job) == "COMPLETED"
    cluster.kill("scheduler")
    cluster.up()

    assert attempts(cluster, job, "JobID,Attempt,State,NodeList,Checkpoints") == [
        [str(job), "1", "CHECKPOINTED", "n1", ""],
        [str(job), "2", "REQUEUED", "n1", ""],
        [str(job), "3", "COMPLETED", "n1", "1"],
    ]
    first, second, third = attempts(cluster, job, "ImageSize,DumpTime,RestoreTime")
    assert re.fullmatch(r"[\d.]+M\|00:\d\d\.\d{3}\|", "|".join(first))
    assert re.fullmatch(r"\|\|00:\d\d\.\d{3}", "|".join(second)) and third == ["", "", ""]
    assert cluster.sacct(job, "State", "ImageSize") == {"State": "COMPLETED", "ImageSize": first[0]}
    record = cluster.output("jane", "scontrol", "show", "job", job)
    lines = re.findall(r"^   Attempt=(\d) On=n1 .* Outcome=(\w+)", record, re.MULTILINE)
    assert lines == [("1", "CHECKPOINTED"), ("2", "REQUEUED"), ("3", "COMPLETED")]


def test_a_long_computation_finishes_under_a_short_limit(cluster):
    job = cluster.sbatch("jane", "--resume-at-limit", "-t", "0:02", script=COMPUTATION)
    for count in (1, 2):
        touch(cluster, f"go-{count}")
        cluster.wait_for_output("jane", job, f"round {count}")
        cluster.wait_until(
            lambda: int(details(cluster, job).get("Checkpoints", 0)) >= count, "the time limit"
        )
    touch(cluster, "go-3")
    cluster.wait_for_output("jane", job, "round 3")
    cluster.wait_until(
        lambda: cluster.output("jane", "squeue", "-hj", job, "-o%L") != "0:00", "time to be left"
    )
    touch(cluster, "stop")
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert (cluster.work("jane") / "starts").read_text() == "start\n"
    assert int(cluster.sacct(job, "ElapsedRaw")["ElapsedRaw"]) >= 4

    (cluster.work("jane") / "stop").unlink()
    plain = cluster.sbatch("jane", script=COMPUTATION)
    cluster.wait_for_output("jane", plain, "round 3")
    touch(cluster, "stop")
    cluster.wait_for_end(plain)
    assert cluster.job_output("jane", job) == cluster.job_output("jane", plain)


def test_a_job_that_cannot_be_checkpointed_at_its_limit_times_out(cluster):
    job = start_guest(cluster, HOLDS_A_LOCK, "--resume-at-limit", "-t", "0:01")
    assert cluster.wait_for_end(job) == "TIMEOUT"
    assert "holds a lock" in cluster.sacct(job, "Note")["Note"]


def test_the_command_outlasts_a_crash_of_the_scheduler(cluster):
    job = start_guest(cluster, STARTS_ONCE)
    os.kill(cluster.pid("n1"), signal.SIGSTOP)
    command = cluster.spawn("jane", "scontrol", "checkpoint", job)
    cluster.wait_until(
        lambda: "being checkpointed"
        in cluster.run("jane", "scancel", "-s", "CONT", job, check=False).stderr,
        "the checkpoint to begin",
    )
    cluster.kill("scheduler")
    os.kill(cluster.pid("n1"), signal.SIGCONT)
    cluster.up()
    assert command.communicate() == ("", "") and command.returncode == 0
    assert_ends_undisturbed(cluster, job)
    assert details(cluster, job)["Checkpoints"] == "1"


def test_a_lost_reply_brings_no_second_checkpoint(cluster):
    job = start_guest(cluster, STARTS_ONCE)
    asked = []

    class Proxy(socketserver.StreamRequestHandler):
        """Passes on a request, but cuts a ControlJobs off once the job has been restored."""

        def handle(self):
            header = self.rfile.read(4)
            request = self.rfile.read(int.from_bytes(header, "big"))
            with socket.socket(socket.AF_UNIX) as scheduler, scheduler.makefile("rb") as replies:
                scheduler.connect(str(cluster.dir / "scheduler.sock"))
                scheduler.sendall(header + request)
                header = replies.read(4)
                reply = replies.read(int.from_bytes(header, "big"))
            if request[0] >> 3 != CONTROL_JOBS_FIELD:
                self.wfile.write(header + reply)
                return
            asked.append(request)
            cluster.wait_until(lambda: "RestoreTime" in details(cluster, job), "the restore")

    folder = cluster.work("root")
    with socketserver.UnixStreamServer(str(folder / "scheduler.sock"), Proxy) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            cluster.run("root", "scontrol", "checkpoint", job, env={"SUBLET_CLUSTER": str(folder)})
        finally:
            server.shutdown()
    assert len(asked) == 1 and details(cluster, job)["Checkpoints"] == "1"
