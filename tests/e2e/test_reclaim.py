"""An owner takes a node back, and its guests carry on elsewhere."""


import pytest
from condo import (
    COMPUTATION,
    ONE_NODE,
    TWO_NODES,
    details,
    job_cgroup,
    leave,
    park,
    reclaim,
    start_guest,
    touch,
)


def compute_round(cluster, user, job, number):
    touch(cluster, f"go-{number}", user)
    cluster.wait_for_output(user, job, f"round {number} ")


def undisturbed_output(cluster, rounds):
    job = cluster.sbatch("gus", script=COMPUTATION)
    for number in range(1, rounds + 1):
        compute_round(cluster, "gus", job, number)
    touch(cluster, "stop", "gus")
    assert cluster.wait_for_end(job) == "COMPLETED"
    return cluster.job_output("gus", job)


def test_a_guest_moves_to_another_node_and_gives_the_output_of_an_undisturbed_run(cluster):
    filler = cluster.sbatch("gus", "-w", "n[2-4]", "--exclusive", "--wrap", "exec sleep 600")
    guest = cluster.sbatch("jane", "--requeue", script=COMPUTATION)
    compute_round(cluster, "jane", guest, 1)
    assert cluster.job(guest).nodes == "n1"
    leave(cluster, filler)

    owner = reclaim(cluster, "-w", "n1")
    compute_round(cluster, "jane", guest, 2)
    assert (cluster.job(guest).nodes, cluster.job(owner).state) == ("n3", "RUNNING")
    touch(cluster, "stop")

    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert (cluster.work("jane") / "starts").read_text() == "start\n"
    assert (cluster.work("jane") / "hosts").read_text() == "n1\nn3\n"
    assert cluster.job_output("jane", guest) == undisturbed_output(cluster, 2)


def test_a_guest_survives_ten_reclaims_in_a_row(make_cluster):
    cluster = make_cluster(TWO_NODES)
    guest = cluster.sbatch("jane", script=COMPUTATION)
    compute_round(cluster, "jane", guest, 1)
    for number in range(2, 12):
        user, group = [("bob", "foo"), ("carol", "bar")][number % 2]
        owner = reclaim(cluster, user=user, partition=group)
        compute_round(cluster, "jane", guest, number)
        leave(cluster, owner)
    touch(cluster, "stop")

    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert (details(cluster, guest)["Checkpoints"], details(cluster, guest)["Restarts"]) == (
        "10",
        "0",
    )
    assert (cluster.work("jane") / "starts").read_text() == "start\n"
    assert (cluster.work("jane") / "hosts").read_text().split() == ["n1", "n2"] * 5 + ["n1"]
    assert cluster.job_output("jane", guest) == undisturbed_output(cluster, 11)
    cluster.wait_until(
        lambda: not list(cluster.dir.glob("spool/*/[at][tr][ta]*/*")), "an empty spool"
    )


def test_a_busy_pipeline_is_unharmed_by_reclaims_at_any_moment(make_cluster):
    cluster = make_cluster(TWO_NODES)
    script = """
        echo ready
        for ((i = 0; ; i++)); do
            seq $i $((i + 20000)) | gzip | gunzip | cksum
            [ -e stop ] && break
        done
    """
    guest = start_guest(cluster, script)
    # Without waiting for the guest, so that reclaims also find it in transit or half restored.
    for number in range(24):
        user, group = [("bob", "foo"), ("carol", "bar")][number % 2]
        cluster.run(user, "sbatch", "-W", "-p", group, "-c8", "--wrap", f"sleep 0.{number:03}")
    touch(cluster, "stop")

    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert details(cluster, guest)["Restarts"] == "0"
    assert int(details(cluster, guest)["Checkpoints"]) >= 1
    ready, *lines = cluster.job_output("jane", guest).splitlines()
    loop = f"for ((i = 0; i < {len(lines)}; i++)); do seq $i $((i + 20000)) | cksum; done"
    assert lines == cluster.output("jane", "bash", "-c", loop).splitlines()


def test_a_guest_that_is_frozen_inside_vfork_is_checkpointed_all_the_same(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, "echo ready; exec dash -c 'until [ -e stop ]; do /bin/true; done'")
    for _ in range(8):
        leave(cluster, park(cluster, guest))
        cluster.wait_until(
            lambda: not list(cluster.dir.glob("spool/*/attempts/*/image")), "a restore"
        )
    assert details(cluster, guest)["Checkpoints"] == "8"


def test_a_non_member_is_refused_and_told_the_group(cluster):
    result = cluster.run("jane", "sbatch", "-p", "foo", "--wrap", "true", check=False)
    assert result.returncode != 0 and "group foo" in result.stderr
    assert cluster.queue("-t", "all") == []


def test_an_owner_who_fits_on_idle_cpus_displaces_nobody(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, "echo ready; await stop", "-c5")
    processes = job_cgroup(cluster, "n1", guest)
    cluster.run("bob", "sbatch", "-W", "-p", "foo", "-c3", "--wrap", "true")
    assert cluster.job(guest).state == "RUNNING"
    assert job_cgroup(cluster, "n1", guest) == processes
    assert details(cluster, guest).get("Checkpoints", "0") == "0"


def test_an_owner_displaces_only_the_fewest_guests(make_cluster):
    cluster = make_cluster(ONE_NODE)
    *small, large = (start_guest(cluster, "echo ready; await stop", f"-c{n}") for n in (1, 1, 2, 4))
    cluster.sbatch("bob", "-p", "foo", "-c3", "--wrap", "exec sleep 600")
    cluster.wait_for_state(large, "SUSPENDED")
    assert [details(cluster, job).get("Checkpoints", "0") for job in small] == ["0"] * 3


def test_owners_never_displace_owners(make_cluster):
    cluster = make_cluster(ONE_NODE)
    first = reclaim(cluster)
    second = cluster.sbatch("fiona", "-p", "foo", "--wrap", "true")
    assert (cluster.job(first).state, cluster.job(second).reason) == ("RUNNING", "Resources")


def test_a_parked_guest_is_suspended_in_squeue_and_pending_in_sacct(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, "echo ready; await stop; exit 3")
    owner = park(cluster, guest)
    assert cluster.sacct(guest, "State") == {"State": "PENDING"}
    touch(cluster, "stop")
    leave(cluster, owner)
    assert cluster.wait_for_end(guest) == "FAILED"
    assert cluster.sacct(guest, "ExitCode") == {"ExitCode": "3:0"}


@pytest.mark.parametrize("user", ["jane", "root"])
def test_all_of_a_job_travels_and_it_sees_no_signal(make_cluster, user):
    cluster = make_cluster(TWO_NODES)
    script = """
        trap 'echo signalled' TERM CONT USR1 HUP
        echo scratch >"$TMPDIR/file"; mkdir "$TMPDIR/sub"; ln -s ../file "$TMPDIR/sub/link"
        echo memory >/dev/shm/file
        echo deleted >"$TMPDIR/gone"; exec 7<"$TMPDIR/gone"; rm "$TMPDIR/gone"
        semaphores=$(ipcmk -S 2 | cut -d: -f2)
        (setsid bash -c 'until [ -e stop ]; do sleep 0.02; done; echo daemon >"$TMPDIR/daemon"' &)
        before="$(id) $$ $(umask) $(ulimit -n) $(grep ^Cap /proc/self/status)"
        echo ready
        await "$TMPDIR/daemon"
        hostname; cat "$TMPDIR/sub/link" /dev/shm/file - <&7
        ipcs -s -i $semaphores | grep -o 'nsems = 2'
        [ "$before" = "$(id) $$ $(umask) $(ulimit -n) $(grep ^Cap /proc/self/status)" ] && echo same
    """
    guest = start_guest(cluster, script, "--signal=B:USR1@10", "-t10", user=user)
    reclaim(cluster)
    touch(cluster, "stop", user)
    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert (
        cluster.job_output(user, guest) == "ready\nn2\nscratch\nmemory\ndeleted\nnsems = 2\nsame\n"
    )


def test_a_resumed_guest_is_held_to_its_limits_and_takes_signals(make_cluster):
    cluster = make_cluster(TWO_NODES)
    script = """
        trap 'echo signalled' USR1
        echo ready; await moved
        hostname; nproc; await grow
        /usr/bin/python3 -c 'print(len(b"x" * (150 << 20)))'
    """
    guest = start_guest(cluster, script, "--mem=100")
    reclaim(cluster)
    touch(cluster, "moved")
    cluster.wait_for_output("jane", guest, "n2\n1\n")
    cluster.run("jane", "scancel", "-b", "-s", "USR1", guest)
    cluster.wait_for_output("jane", guest, "signalled")
    touch(cluster, "grow")
    assert cluster.wait_for_end(guest) == "OUT_OF_MEMORY"


def test_a_job_on_several_nodes_resumes_in_the_same_shape(cluster):
    filler = cluster.sbatch("gus", "-w", "n[3-4]", "--exclusive", "--wrap", "exec sleep 600")
    guest = start_guest(cluster, "echo ready; await moved; hostname; await stop", "-N2", "-n5")
    assert cluster.job(guest).nodes == "n[1-2]"
    leave(cluster, filler)
    reclaim(cluster, "-w", "n2")
    cluster.wait_until(lambda: cluster.job(guest).nodes == "n[3-4]", "the guest to move")
    touch(cluster, "moved")
    assert cluster.wait_for_output("jane", guest, "n3") == "ready\nn3\n"
    assert details(cluster, guest)["NumCPUs"] == "5"


def test_parked_time_does_not_count_against_the_limit(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, "echo ready; await stop", "-t0:03")
    owner = cluster.sbatch("bob", "-p", "foo", "-c8", "-t0:04", "--wrap", "exec sleep 600")
    cluster.wait_for_state(guest, "SUSPENDED")
    touch(cluster, "stop")
    assert cluster.wait_for_end(owner) == "TIMEOUT"
    assert cluster.wait_for_end(guest) == "COMPLETED"


def test_cancelling_a_parked_guest_removes_its_image(make_cluster):
    cluster = make_cluster(ONE_NODE)
    guest = start_guest(cluster, "echo ready; await stop")
    park(cluster, guest)
    (image,) = cluster.dir.glob("spool/n1/attempts/*/image")
    assert cluster.run("jane", "ls", image, check=False).returncode != 0
    cluster.run("jane", "scancel", guest)
    assert cluster.job(guest).state == "CANCELLED"
    cluster.wait_until(lambda: not image.exists(), "the image to go")


@pytest.mark.parametrize(
    "mode, options, state, restarts",
    [
        ("REQUEUE", [], "COMPLETED", "1"),
        ("CHECKPOINT", ["--checkpoint=off"], "COMPLETED", "1"),
        ("REQUEUE", ["--no-requeue"], "PREEMPTED", "0"),
        ("CANCEL", [], "PREEMPTED", "0"),
        ("CHECKPOINT", ["--no-requeue"], "COMPLETED", "0"),
    ],
)
def test_preempt_modes(make_cluster, mode, options, state, restarts):
    cluster = make_cluster(ONE_NODE.replace("Default=YES", f"Default=YES PreemptMode={mode}"))
    script = 'trap "echo saving; exit 1" TERM; echo "ready ${SLURM_RESTART_COUNT:-0}"; await stop'
    guest = start_guest(cluster, script, *options)
    owner = reclaim(cluster)
    cluster.wait_until(lambda: cluster.job(guest).state != "RUNNING", "the guest to leave")
    touch(cluster, "stop")
    leave(cluster, owner)
    assert (cluster.wait_for_end(guest), details(cluster, guest)["Restarts"]) == (state, restarts)
    output = cluster.job_output("jane", guest)
    if (state, restarts) == ("COMPLETED", "0"):
        assert output == "ready 0\n"
    else:
        assert (
            output.startswith("ready 0\n") and "DUE TO PREEMPTION" in output and "saving" in output
        )
        assert output.endswith("ready 1\n") == (restarts == "1")


def test_a_partition_with_preemption_off_is_never_displaced(make_cluster):
    cluster = make_cluster(ONE_NODE.replace("Default=YES", "Default=YES PreemptMode=OFF"))
    start_guest(cluster, "echo ready; await stop")
    owner = cluster.sbatch("bob", "-p", "foo", "-c8", "--wrap", "true")
    assert cluster.job(owner).reason == "Resources"
