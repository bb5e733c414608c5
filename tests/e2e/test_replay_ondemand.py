"""The command lines of Open OnDemand's Slurm adapter, with their output read as it reads it."""

import re
from datetime import datetime, timedelta

import pytest
from condo import AWAIT, details, leave, park, touch

RS, US = "\x1e", "\x1f"

SITE = """\
ClusterName=condo
MailProg=/bin/true
NodeName=n1 CPUs=8 RealMemory=8000 Features=fast,new
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
AccountName=physics Users=jane
AccountName=optics Users=jane
QOSName=long
"""

# ood_core 0.31 asks for these by letter, and later versions by name.
LETTERS = "aABcCdDeEfFgGhHiIjJkKlLmMnNoOqPQrStTuUvVwWxXyYzZb"
NAMES = """
    Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency Feature
    ArrayJobID GroupName GroupID OverSubscribe Sockets JobArrayID Cores Name Threads Comment
    ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed ReqNodes NodeList Command Contiguous QOS
    Partition PriorityLong Reason StartTime StateCompact State UserName UserID Reservation
    SubmitTime WCKey Licenses ExcNodes CoreSpec Nice SchedNodes SCT WorkDir tres-per-node
""".split()
HISTORY = """
    User Group JobId JobName Elapsed ReqMem AllocCPUS ReqCPUS Timelimit State TotalCPU MaxRSS
    Partition Submit Start End ReqTRES
""".split()
STATUS = {"PD": "queued", "R": "running", "S": "suspended", "CD": "completed", "CA": "completed"}

# Like an interactive app, it finds its processes by session and ends them by parent.
SESSION = f"""#!/bin/bash
{AWAIT}
sleep 600 &
echo "ready $COLOUR"
await go
pgrep -s 0 | grep -qx $! && pkill -P $$ && echo cleaned
"""


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(SITE)


def call(cluster, *argv, **options):
    variables = {"SLURM_CONF": "/etc/slurm/slurm.conf", "COLOUR": "red"}
    return cluster.run("jane", *argv, "-M", "condo", env=variables, **options)


def submit(cluster, *options, export="NONE"):
    answer = call(cluster, "sbatch", *options, "--export", export, "--parsable", input=SESSION)
    return answer.stdout.strip().split(";")[0]


def by_letter(cluster, *filters):
    layout = RS + US.join(f"%{letter}" for letter in LETTERS)
    listing = call(
        cluster, "squeue", "--all", "--states=all", "--noconvert", "-o", layout, *filters
    )
    records = listing.stdout.split(RS)[2:]
    return [dict(zip(NAMES, row.rstrip("\n").split(US), strict=True)) for row in records]


def by_name(cluster, *filters):
    names = [*NAMES, "tres-alloc"]
    layout = ",".join(f"{name}:{US}" for name in names)
    listing = call(
        cluster, "squeue", "--all", "--states=all", "--noconvert", "-O", layout, *filters
    )
    rows = [line for line in listing.stdout.split("\n") if US in line][1:]
    return [dict(zip(names, row.split(US)[:-1], strict=True)) for row in rows]


def status(cluster, job):
    (old,), (new,) = by_letter(cluster, "-j", job), by_name(cluster, "-j", job)
    for row in old, new:
        assert row["JobID"] == job
        datetime.fromisoformat(row["SubmitTime"])
        assert row["StartTime"] == "N/A" or datetime.fromisoformat(row["StartTime"])
        assert re.fullmatch(r"(\d+:)?\d+:\d\d", row["TimeUsed"])
    assert old["StateCompact"] == new["StateCompact"]
    return STATUS[new["StateCompact"]]


def history(cluster, *filters):
    layout = "-P", "--delimiter", US, "-n", "--units", "G", "-o", ",".join(HISTORY)
    lines = call(cluster, "sacct", *layout, *filters).stdout.split("\n")[:-1]
    return [dict(zip(HISTORY, line.split(US), strict=True)) for line in lines]


def test_a_job_from_the_form_to_the_history(cluster):
    folder = cluster.work("jane")
    files = "-D", folder, "-i", "/dev/null", "-o", folder / "output.log", "-e", folder / "error.log"
    mail = "--mail-user", "jane@example.org", "--mail-type", "ALL"
    request = "-p", "default_cpu", "-A", "optics", "--qos", "long", "-t", "01:00:00", "-n", "2"
    name = "sys/dashboard/sys/notebook"
    job = submit(
        cluster, "-H", "--no-requeue", "-J", name, *files, *mail, *request, export="COLOUR"
    )
    assert status(cluster, job) == "queued"
    call(cluster, "scontrol", "release", job)
    cluster.wait_for_text(folder / "output.log", "ready red")
    assert status(cluster, job) == "running"
    expected = dict(Name=name, Account="optics", QOS="long", NumCPUs="2", TimeLimit="1:00:00")
    expected.update(NodeList="n1", BatchHost="n1", UserName="jane", WorkDir=str(folder))
    for (row,) in by_letter(cluster, "-u", "jane"), by_name(cluster, "-u", "jane"):
        assert {key: row[key] for key in expected} == expected

    touch(cluster, "go")
    cluster.wait_for_end(job)
    assert status(cluster, job) == "completed"
    days = [(datetime.now() + timedelta(days)).strftime("%Y-%m-%d") for days in (-1, 2)]
    (row,) = history(cluster, "--allocations", "--state", "CD,F", "-S", days[0], "-E", days[1])
    assert (row["JobId"], row["State"], row["Timelimit"]) == (job, "COMPLETED", "01:00:00")
    assert row["ReqMem"].endswith("G")
    assert [row["JobId"] for row in history(cluster, "-j", job)] == [job]


def test_a_parked_session_is_suspended_and_still_finds_its_processes(cluster):
    job = submit(cluster, "--requeue", export="ALL")
    cluster.wait_for_output("jane", job, "ready")
    owner = park(cluster, job)
    assert status(cluster, job) == "suspended"
    assert [row["State"] for row in history(cluster, "--allocations", "-j", job)] == ["PENDING"]
    touch(cluster, "go")
    leave(cluster, owner)
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert cluster.job_output("jane", job).endswith("cleaned\n")
    assert details(cluster, job)["Restarts"] == "0"


def test_waiting_jobs_are_held_and_deleted(cluster):
    tomorrow = (datetime.now() + timedelta(1)).isoformat(timespec="seconds")
    first = submit(cluster, "--begin", tomorrow, export="ALL,COLOUR")
    after = ",".join(f"after{kind}:{first}" for kind in ("", "ok", "notok", "any"))
    second = submit(cluster, "-d", after)
    array = submit(cluster, "-a", "1-4", "-d", f"afterok:{second}")
    call(cluster, "scontrol", "hold", second)
    rows = {row["JobArrayID"]: row["Reason"] for row in by_name(cluster)}
    assert rows == {first: "BeginTime", second: "JobHeldUser", f"{array}_[1-4]": "Dependency"}
    call(cluster, "scancel", first)
    assert status(cluster, first) == "completed"
    forgotten = call(cluster, "squeue", "--all", "--states=all", "-j", "999", check=False)
    assert "Invalid job id specified" in forgotten.stderr


def test_the_dashboard_learns_the_site(make_cluster):
    cluster = make_cluster(SITE + "NodeName=g1 CPUs=4 RealMemory=4000 Gres=gpu:a100:2\n")
    cluster.wait_for_output("jane", submit(cluster, "-w", "n1", "-n", "3"), "ready")

    def lines(*argv):
        return call(cluster, *argv).stdout.strip().split("\n")

    def gpus(text):
        return sum(map(int, re.findall(r"gpu[^(,]*[:=](\d+)", text)))

    assert lines("sinfo", "-aho %F/%C") == ["1/1/0/2/3/9/0/12"]
    assert sum(map(gpus, lines("sinfo", "-o %G"))) == 2
    nodes = map(str.split, lines("sinfo", "-ahNO", "nodehost:100,gres:512,gresused:512,statelong"))
    assert {(name, gpus(has), gpus(used), state) for name, has, used, state in nodes} == {
        ("g1", 2, 0, "idle"),
        ("n1", 0, 0, "mixed"),
    }
    records = call(cluster, "sinfo", "-ho", f"{RS}%c{US}%n{US}%f").stdout.split(RS)[1:]
    assert sorted(record.strip().split(US) for record in records) == [
        ["4", "g1", "(null)"],
        ["8", "n1", "fast,new"],
    ]

    partitions = lines("scontrol", "show", "part", "-o")
    assert len(partitions) == 2
    for line in partitions:
        keys = dict(word.split("=", 1) for word in line.split())
        assert all(keys.values())
        assert (keys["AllowAccounts"], keys["AllowQos"]) == ("ALL", "ALL")
        assert "cpu=" in keys["TRES"]

    probe = "sacctmgr -nP show users withassoc format=account,qos where user=jane cluster=condo"
    assert cluster.output("jane", *probe.split()) == "physics|normal,long\noptics|normal,long"
