"""What orders the queue: nice, QOS and fair share; and the commands that show it."""

import pytest
from condo import COMPUTATION, details, leave, touch
from queueing import POOL, occupy, refusal, restart_scheduler, shown, sleeper, submit

SITE = f"""\
PriorityWeightFairshare=1000
PriorityWeightQOS=10000
{POOL}
PartitionName=spare Nodes=ALL
AccountName=lab Fairshare=3 Users=jane,gus
AccountName=arts Groups=foo
QOSName=normal Priority=1
QOSName=high Priority=4 AllowGroups=foo
"""

FLOATING_SHARE = f"""\
PreemptType=preempt/qos
{POOL}
QOSName=foo AllowGroups=foo Preempt=normal GrpTRES=cpu=2
"""


@pytest.fixture
def site(make_cluster):
    return make_cluster(SITE)


def waiting_order(cluster):
    return [int(job.id) for job in cluster.queue("-t", "PD")]


def assert_start_in_order(cluster, running, jobs):
    """Each of them needs the whole node."""
    assert waiting_order(cluster) == jobs
    for job in jobs:
        leave(cluster, running)
        running = job
        cluster.wait_for_state(job, "RUNNING")


def shares(cluster, *options, user="jane"):
    return cluster.output(user, "sshare", "-nP", *options).splitlines()


def usage(cluster, user):
    return int(shares(cluster, "-U", "-o", "RawUsage", user=user)[0])


def test_qos_and_nice_change_the_order(make_cluster):
    site = make_cluster(SITE.replace("Fairshare=1000", "Fairshare=0"))
    running = occupy(site, "-c4")
    nice = sleeper(site, "-c4", "--nice")
    plain, later = sleeper(site, "-c4"), sleeper(site, "-c4")
    favoured = sleeper(site, "-c4", "--nice=-50", user="root")
    high = sleeper(site, "-c4", "--qos=high", user="bob")
    assert shown(site, nice, "%Q %y %q %a") == "2401 100 normal lab"
    record = details(site, high)
    assert [record[key] for key in ("Priority", "QOS", "Account")] == ["10001", "high", "arts"]
    assert [job.id for job in site.queue("-q", "high")] == [str(high)]
    assert [job.id for job in site.queue("-A", "arts")] == [str(high)]
    postponed = sleeper(site, "--qos=high", "--begin=tomorrow", user="bob")
    assert shown(site, postponed, "%Q %r") == "10001 BeginTime"
    site.run("bob", "scancel", postponed)
    assert_start_in_order(site, running, [high, favoured, plain, later, nice])


def test_a_job_gets_only_the_account_and_qos_that_its_user_may_have(site):
    assert "high" in refusal(site, "--qos=high")
    assert "nosuch" in refusal(site, "--qos=nosuch")
    assert "arts" in refusal(site, "-A", "arts")
    assert "--nice" in refusal(site, "--nice=-1")
    command = "echo $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS"
    job = site.sbatch("bob", "-W", "--wrap", command, env={"SBATCH_QOS": "high"})
    assert site.job_output("bob", job) == "arts high\n"
    assert site.sacct(job, "Account", "QOS") == {"Account": "arts", "QOS": "high"}
    assert site.output("bob", "salloc", "-q", "high", "sh", "-c", command) == "arts high"


def test_who_has_used_less_goes_first_and_usage_survives_a_restart(site):
    running = occupy(site, "-c4", user="gus")
    heavy, light = sleeper(site, "-c4", user="gus"), sleeper(site, "-c4", user="jane")
    site.wait_until(lambda: usage(site, "gus") >= 2, "gus to be charged")
    site.wait_until(lambda: waiting_order(site) == [light, heavy], "jane to overtake gus")
    assert_start_in_order(site, running, [light, heavy])
    leave(site, heavy)

    used = usage(site, "gus")
    restart_scheduler(site)
    assert usage(site, "gus") == pytest.approx(used, abs=1) and used >= 2


def test_sshare_shows_the_tree(site):
    sleeper(site, "-H", user="jane")
    running = occupy(site, "-c4", user="gus")
    site.wait_until(lambda: usage(site, "gus") >= 1, "gus to be charged")
    leave(site, running)

    assert site.output("jane", "sshare").splitlines()[:2] == [
        "Account                    User  RawShares  NormShares    RawUsage  EffectvUsage  "
        "FairShare ",
        "-------------------- ---------- ---------- ----------- ----------- ------------- "
        "---------- ",
    ]
    columns = "Account,User,RawShares,NormShares,EffectvUsage,FairShare,LevelFS"
    tree = [
        "  lab|gus|1|0.500000|1.000000|0.500000|0.500000",
        "  lab|jane|1|0.500000|0.000000|1.000000|inf",
        " arts||1|0.250000|0.000000||inf",
        " lab||3|0.750000|1.000000||0.750000",
        "root|||0.000000|1.000000||",
    ]
    site.wait_until(lambda: sorted(shares(site, "-a", "-o", columns)) == tree, f"the tree {tree}")
    assert shares(site, "-A", "lab", "-o", "Account,User") == ["lab|", " lab|jane"]
    assert shares(site, "-U", "-u", "gus", "--format", "Account%256") == ["lab"]
    assert "Invalid account" in site.run("jane", "sshare", "-A", "nosuch", check=False).stderr


def test_sprio_shows_the_factors_of_the_jobs_that_stand_in_line(site):
    occupy(site, "-c4", user="jane")
    plain = sleeper(site, "--nice=7", "-p", "pool,spare")
    high = sleeper(site, "-q", "high", user="bob")
    submit(site, "-H")

    def sprio(*options):
        return [line.split() for line in site.output("gus", "sprio", *options).splitlines()]

    assert sprio("-w") == [
        ["JOBID", "PARTITION", "PRIORITY", "SITE", "FAIRSHARE", "QOS"],
        ["Weights", "1", "1000", "10000"],
    ]
    assert sprio("-h", "-S", "-Y", "-o", "%i %r %u %o %n %Q %q %N") == [
        [str(high), "pool", "bob", "arts", "high", "10000", "1.0000000", "0"],
        [str(plain), "pool", "jane", "lab", "normal", "2500", "0.2500000", "7"],
        [str(plain), "spare", "jane", "lab", "normal", "2500", "0.2500000", "7"],
    ]
    ((_, _, priority, _, fair_share, qos),) = sprio("-h", "-p", "spare")
    assert sprio("-u", "bob")[0][:4] == ["JOBID", "PARTITION", "USER", "PRIORITY"]
    assert int(priority) == 1 + int(fair_share) + int(qos) - 7
    for options in (["-l", "-u", "bob"], ["-n", "-j", high]):
        assert [row[0] for row in sprio("-h", *options)] == [str(high)]


def test_a_group_takes_its_floating_share_from_a_guest_who_loses_nothing(make_cluster):
    pool = make_cluster(FLOATING_SHARE)
    guest = pool.sbatch("jane", "-c4", script=COMPUTATION)
    touch(pool, "go-1")
    pool.wait_for_output("jane", guest, "round 1 ")

    owner = occupy(pool, "-c2", "--qos=foo", user="bob")
    assert pool.wait_for_state(guest, "SUSPENDED").reason == "Checkpointed"
    beyond = sleeper(pool, "--qos=foo", user="fiona")
    assert pool.job(beyond).reason == "QOSGrpCpuLimit"
    assert "the QOS foo is limited to 2 CPUs" in pool.output("fiona", "sublet", "why", beyond)

    leave(pool, beyond)
    leave(pool, owner)
    touch(pool, "go-2")
    pool.wait_for_output("jane", guest, "round 2 ")
    assert (pool.work("jane") / "starts").read_text() == "start\n"
    assert details(pool, guest)["Checkpoints"] == "1"
