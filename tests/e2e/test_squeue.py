"""squeue: Slurm's columns, filters and order."""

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
