"""Jobs that wait for other jobs or for a time, and arrays that wait for themselves."""

import time

import pytest
from condo import details, leave
from queueing import (
    POOL,
    gated,
    instant,
    occupy,
    open_gate,
    refusal,
    restart_scheduler,
    shown,
    sleeper,
    submit,
    wait_for_reason,
)

NEVER = "DependencyNeverSatisfied"


@pytest.fixture
def pool(make_cluster):
    return make_cluster(POOL)


def accounted_end(cluster, job):
    """Like wait_for_end(), for a job that may have left the queue."""

    def final_state():
        state = cluster.sacct(job, "State")["State"]
        return state not in ("PENDING", "RUNNING", "COMPLETING") and state

    return cluster.wait_until(final_state, f"job {job} to end")


@pytest.mark.parametrize(
    "exit_code, met, failed", [(0, "afterok", "afternotok"), (3, "afternotok", "afterok")]
)
def test_each_kind_waits_for_its_event(pool, exit_code, met, failed):
    first = gated(pool, "first", "--hold")
    jobs = {k: submit(pool, "-d", f"{k}:{first}") for k in ("after", "afterany", met, failed)}
    killed = submit(pool, "-d", f"{failed}:{first}", "--kill-on-invalid-dep=yes")
    for kind, job in jobs.items():
        assert shown(pool, job, "%r %E") == f"Dependency {kind}:{first}(unfulfilled)"

    pool.run("jane", "scontrol", "release", first)
    assert pool.wait_for_end(jobs["after"]) == "COMPLETED"
    assert pool.job(jobs["afterany"]).reason == pool.job(jobs[met]).reason == "Dependency"

    open_gate(pool, "first", exit_code)
    assert pool.wait_for_end(jobs["afterany"]) == pool.wait_for_end(jobs[met]) == "COMPLETED"
    assert shown(pool, jobs[failed], "%t %r %E") == f"PD {NEVER} {failed}:{first}(failed)"
    assert shown(pool, killed, "%t %r") == f"CA {NEVER}"


def test_a_comma_needs_all_and_a_question_mark_one_also_across_a_restart(pool):
    a, b, c = (gated(pool, gate) for gate in "abc")
    both = submit(pool, "-d", f"afterok:{a}:{b}", command="echo $SLURM_JOB_DEPENDENCY")
    either = submit(pool, "-d", f"afterok:{c}?afterok:{b}")
    open_gate(pool, "a")
    open_gate(pool, "c", 1)
    assert (pool.wait_for_end(a), pool.wait_for_end(c)) == ("COMPLETED", "FAILED")

    restart_scheduler(pool)
    assert shown(pool, both, "%r %E") == f"Dependency afterok:{b}(unfulfilled)"
    assert shown(pool, either, "%r %E") == (
        f"Dependency afterok:{c}(failed)?afterok:{b}(unfulfilled)"
    )
    open_gate(pool, "b")
    assert pool.wait_for_end(both) == pool.wait_for_end(either) == "COMPLETED"
    assert pool.job_output("jane", both) == f"afterok:{a},afterok:{b}\n"


def test_an_array_counts_as_a_whole_by_one_task_or_task_by_task(pool):
    array = gated(pool, "gate-$SLURM_ARRAY_TASK_ID", "-a", "1-3%2")
    whole = submit(pool, "-d", f"afterany:{array}_*")
    all_well = submit(pool, "-d", f"afterok:{array}")
    not_all_well = submit(pool, "-d", f"afternotok:{array}")
    one = submit(pool, "-d", f"afterok:{array}_2")
    matched = submit(pool, "-a", "1-3", "-d", f"aftercorr:{array}")

    open_gate(pool, "gate-2")
    assert pool.wait_for_end(one) == pool.wait_for_end(f"{matched}_2") == "COMPLETED"
    open_gate(pool, "gate-1", 1)
    wait_for_reason(pool, f"{matched}_1", NEVER)
    wait_for_reason(pool, all_well, NEVER)
    for job in (whole, not_all_well, f"{matched}_3"):
        assert pool.job(job).reason == "Dependency"

    open_gate(pool, "gate-3")
    for job in (whole, not_all_well, f"{matched}_3"):
        assert pool.wait_for_end(job) == "COMPLETED"


def test_singletons_of_one_user_and_name_take_turns(pool):
    first, second, third = (sleeper(pool, "-J", "chain", "-d", "singleton") for _ in range(3))
    for user, name in [("gus", "chain"), ("jane", "other")]:
        job = submit(pool, "-J", name, "-d", "singleton", user=user)
        assert pool.wait_for_end(job) == "COMPLETED"
    assert [job.state for job in pool.queue("-S", "i")] == ["RUNNING", "PENDING", "PENDING"]
    restart_scheduler(pool)
    leave(pool, first)
    pool.wait_for_state(second, "RUNNING")
    assert shown(pool, third, "%r %E") == "Dependency singleton(unfulfilled)"


def test_a_job_that_has_left_the_queue_may_be_named(make_cluster):
    pool = make_cluster(f"MinJobAge=1\nDependencyParameters=kill_invalid_depend\n{POOL}")
    good = submit(pool)
    mixed = submit(pool, "-a", "0-1", command="exit $SLURM_ARRAY_TASK_ID")
    pool.wait_until(lambda: not pool.queue("-t", "all"), "the ended jobs to be forgotten")

    for met in (f"afterok:{good}", f"afterok:{mixed}_0", f"afternotok:{mixed}"):
        assert accounted_end(pool, submit(pool, "-d", met)) == "COMPLETED"
    assert accounted_end(pool, submit(pool, "-d", f"afterok:{mixed}")) == "CANCELLED"
    spared = submit(pool, "-d", f"afternotok:{good}", "--kill-on-invalid-dep=no")
    assert shown(pool, spared, "%t %r") == f"PD {NEVER}"


def test_what_can_never_be_met_is_refused(pool):
    assert "999" in refusal(pool, "-d", "afterok:999")
    assert "a job id is missing after afterok" in refusal(pool, "-d", "afterok:")
    assert "deadline" in refusal(pool, "--deadline=yesterday")
    assert "deadline" in refusal(pool, "-t", "60", "--deadline=now+10minutes")
    assert "--time-min" in refusal(pool, "-t", "5", "--time-min=10")
    assert not pool.queue()


def test_srun_waits_for_a_new_job_but_a_step_starts_at_once(pool):
    first = gated(pool, "first")
    waiting = pool.spawn("jane", "srun", "echo", "after", env={"SLURM_DEPENDENCY": str(first)})
    assert "queued and waiting" in waiting.stderr.readline()
    steps = "SLURM_QOS=nosuch SLURM_DEPENDENCY=999 srun -d 999 -b tomorrow printenv SLURM_JOB_QOS"
    job = submit(pool, "-W", command=steps)
    assert pool.job_output("jane", job) == "normal\n"
    assert pool.job(first + 1).reason == "Dependency"
    open_gate(pool, "first")
    assert waiting.communicate(timeout=30)[0] == "after\n"


def test_a_job_begins_no_sooner_than_it_asked(pool):
    late = submit(pool, "--begin=2099-01-02T03:04")
    assert shown(pool, late, "%r %S") == "BeginTime 2099-01-02T03:04:00"
    assert details(pool, late)["EligibleTime"] == "2099-01-02T03:04:00"

    earliest = int(time.time()) + 2
    soon = submit(pool, "--begin=now+2", command="date +%s")
    delayed = submit(pool, "-d", f"after:{soon}+10")
    restart_scheduler(pool)
    assert pool.wait_for_end(soon) == "COMPLETED"
    assert int(pool.job_output("jane", soon)) >= earliest
    times = {key: instant(value) for key, value in pool.sacct(soon, "Eligible", "Start").items()}
    assert earliest <= times["Eligible"] <= times["Start"]
    state, start = shown(pool, delayed, "%t %S").split()
    assert state == "PD" and instant(start) == times["Start"] + 600


def test_a_job_that_can_no_longer_meet_its_deadline_is_given_up(pool):
    in_time = submit(pool, "-t", "1", "--deadline=now+1hour")
    assert pool.wait_for_end(in_time) == "COMPLETED"
    occupy(pool, "-c4")
    argv = ["sbatch", "-W", "--parsable", "-t", "60", "--deadline=now+3604", "--wrap=true"]
    result = pool.run("jane", *argv, check=False)
    job = result.stdout.strip()
    assert result.returncode == 1 and pool.sacct(job, "State") == {"State": "DEADLINE"}
    assert pool.output("jane", "squeue", "-h", "-t", "DL", "-o", "%i %R") == f"{job} (DeadLine)"


def test_an_array_of_four_million_is_one_row_and_keeps_to_its_throttle(pool):
    array = gated(pool, "gate-$SLURM_ARRAY_TASK_ID", "-a", "0-4000000:2%2")
    full = submit(pool, "-H", "-a", "1-4000000")

    def rows():
        return pool.output("jane", "squeue", "-h", "-S", "i", "-o", "%i %t %r").splitlines()

    def expected(*running):
        waiting = f"{array}_[{running[-1] + 2}-4000000:2%2] PD JobArrayTaskLimit"
        held = f"{full}_[1-4000000] PD JobHeldUser"
        return [*(f"{array}_{task} R None" for task in running), waiting, held]

    assert rows() == expected(0, 2)
    open_gate(pool, "gate-0")
    pool.wait_until(lambda: rows() == expected(2, 4), "the next task to start")
    restart_scheduler(pool)
    assert rows() == expected(2, 4)
    pool.run("jane", "scancel", array, full)
    pool.wait_for_empty_queue()
