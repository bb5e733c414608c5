"""squeue: Slurm's columns, filters and order."""

import json
import re

import pytest


@pytest.fixture
def busy(cluster):
    """Job 1 of jane's is held, 2 of gus's runs on n3, and 3 is a held array of bob's in foo."""
    cluster.sbatch("jane", "-H", "-J", "a-long-name", "-t", "90", "-N2", "--wrap=true")
    cluster.sbatch("gus", "-w", "n3", "-A", "lab", "--wrap=sleep 600")
    cluster.sbatch("bob", "-H", "-p", "foo", "-a", "1-4%2", "--wrap=true")
    cluster.wait_for_state(2, "RUNNING")
    return cluster


def ids(cluster, *options, user="jane"):
    return cluster.output(user, "squeue", "-h", "-o%i", *options).split()


def test_the_default_and_long_listings_are_laid_out_as_in_slurm(busy):
    assert re.sub(r"0:\d\d", "0:00", busy.output("jane", "squeue")).splitlines() == [
        "             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)",
        "                 1 default_c a-long-n     jane PD       0:00      2 (JobHeldUser)",
        "                 2 default_c     wrap      gus  R       0:00      1 n3",
        "         3_[1-4%2]       foo     wrap      bob PD       0:00      1 (JobHeldUser)",
    ]
    date, titles, row = busy.output("jane", "squeue", "-lj1").splitlines()
    assert re.fullmatch(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d \d{4}", date)
    assert titles.endswith("USER    STATE       TIME TIME_LIMI  NODES NODELIST(REASON)")
    assert row.endswith("jane  PENDING       0:00   1:30:00      2 (JobHeldUser)")


def test_a_time_is_not_cut_to_its_column(busy):
    assert (
        busy.output("jane", "squeue", "-h", "-j1", "-o", "%.3j %.3l %.3L") == "a-l 1:30:00 1:30:00"
    )


def test_an_unknown_node_is_an_error(busy):
    result = busy.run("jane", "squeue", "-w", "n[4-5]", check=False)
    assert (result.returncode, result.stdout) == (1, "") and "Invalid node name n5" in result.stderr


def test_filters_and_sorting(busy):
    assert ids(busy, "--me") == ["1"]
    assert ids(busy, "-u", "gus,bob") == ["2", "3_[1-4%2]"]
    assert ids(busy, "-t", "r") == ids(busy, "-w", "n[3-4]") == ids(busy, "-A", "lab") == ["2"]
    assert ids(busy, "-n", "a-long-name") == ["1"]
    assert ids(busy, "-r", "-p", "foo") == ["3_1", "3_2", "3_3", "3_4"]
    assert ids(busy, "--job", "3_2,2") == ["2", "3_2"]
    assert ids(busy, "-S", "-i") == ids(busy, "-S", "u") == ["3_[1-4%2]", "2", "1"]


def test_formats_come_by_letter_by_name_or_from_the_environment(busy):
    names = busy.output("jane", "squeue", "-j1", "-O", "JobArrayID,StateCompact:4|,Reason:")
    assert names == "JOBID               ST  |REASON\n1                   PD  |JobHeldUser"
    variables = {"SQUEUE_FORMAT": "%u"}
    assert busy.output("jane", "squeue", "-hj1", env=variables) == "jane"
    assert busy.output("jane", "squeue", "-hj1", "-o%.3D", env=variables) == "  2"


def test_an_ended_job_is_listed_only_on_request_and_an_unknown_one_is_an_error(cluster):
    job = cluster.sbatch("jane", "-W", "--wrap=true")
    assert ids(cluster) == ids(cluster, "-j", job) == ids(cluster, "-j", "98,99") == []
    assert ids(cluster, "-t", "all") == ids(cluster, "-t", "CD") == [str(job)]
    result = cluster.run("jane", "squeue", "-j", "99", check=False)
    assert result.returncode == 1 and "Invalid job id specified" in result.stderr


def test_a_name_cannot_drive_the_terminal_or_forge_a_row(cluster):
    cluster.sbatch("gus", "-H", "--comment", "\x1b[2J\n7 R", "--wrap=true")
    assert cluster.output("jane", "squeue", "-ho%k") == "?[2J?7 R"


def test_it_rides_out_a_restart(cluster):
    job = cluster.sbatch("jane", "-H", "--wrap=true")
    cluster.kill("scheduler")
    listing = cluster.spawn("jane", "squeue", "-ho%i")
    cluster.up()
    assert listing.communicate(timeout=30) == (f"{job}\n", "")


def test_the_options_that_tools_add(busy):
    busy.sbatch("jane", "-H", "--mem=1536", "--wckey=key", "--wrap=true")
    name = busy.output("jane", "squeue", "-hj4", "-OCluster:")
    assert busy.output("jane", "squeue", "-hj4", "-o%m %w", "--local", "--hide") == "1.50G key"
    assert busy.output("jane", "squeue", "-j4", "-o%m", "--noconvert", "-M", name).splitlines() == [
        f"CLUSTER: {name}",
        "MIN_MEMORY",
        "1536M",
    ]
    assert busy.run("jane", "squeue", "-M", "elsewhere", check=False).returncode == 1
    assert busy.output("jane", "squeue", "-hj2", "--only-job-state").split() == ["2", "R"]
    titles, row = busy.output("jane", "squeue", "-j2", "-o%all").splitlines()
    assert dict(zip(titles.split("|"), row.split("|"), strict=True))["ACCOUNT"] == "lab"
    for wanted, pattern in [("%s", r"\d{10}"), ("relative", r"[\d:]{8}|Ystday 23:59")]:
        shown = busy.output("jane", "squeue", "-hj2", "-o%V", env={"SLURM_TIME_FORMAT": wanted})
        assert re.fullmatch(pattern, shown)


def test_it_lists_again_at_an_interval(cluster):
    listing = cluster.spawn("jane", "squeue", "-h", "-o%i", "-i1")
    assert listing.stdout.readline() == "\n"
    job = cluster.sbatch("jane", "-H", "--wrap=true")
    assert next(line for line in listing.stdout if line != "\n") == f"{job}\n"


def test_json_is_valid_whatever_a_job_is_called(busy):
    busy.sbatch("jane", "-H", "--comment", 'é"\\\x1b\udcff\udced\udca0\udc80z', "--wrap=true")
    document = json.loads(busy.output("jane", "squeue", "--json", "-Si"))
    held, running, array, odd = document["jobs"]
    assert odd["comment"] == 'é"\\\x1b' + "\ufffd" * 4 + "z"
    assert (held["job_state"], held["state_reason"]) == (["PENDING"], "JobHeldUser")
    assert held["time_limit"] == {"set": True, "infinite": False, "number": 90}
    assert running["job_resources"]["nodes"]["list"] == running["nodes"] == "n3"
    assert (array["array_job_id"]["number"], array["array_task_string"]) == (3, "1-4%2")
    assert document["meta"]["slurm"]["cluster"] == held["cluster"] != ""
    assert json.loads(busy.output("jane", "squeue", "--json", "-n", "none"))["jobs"] == []
    states = json.loads(busy.output("jane", "squeue", "--json", "--only-job-state", "-j2"))
    assert states["jobs"] == [{"job_id": "2", "state": ["RUNNING"]}]
