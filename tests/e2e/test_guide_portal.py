"""What the guide of a commercial centre, with a portal and sliced GPUs, has its users type."""

import pytest
from fake_gpus import FakeGpus
from queueing import refusal

from harness import Cluster, read_text

SITE = """\
PriorityMaxAge=7-0
PriorityDecayHalfLife=30-0
NodeName=cpu[1-2] CPUs=8 RealMemory=8000
NodeName=card CPUs=8 RealMemory=8000 Gres=gpu:1g.10gb:3
NodeName=card Name=gpu Type=1g.10gb File={gpus}/nvidia[0-2]
PartitionName=batch Nodes=cpu[1-2] Default=YES
PartitionName=gpu Nodes=card
AccountName=studio Users=jane
AccountName=startup Users=jane
"""

CLEAN_START = """
    #!/usr/bin/env bash

    #SBATCH -J survey
    #SBATCH -o survey.out
    #SBATCH -e survey.out
    #SBATCH -p batch
    #SBATCH -t 5
    #SBATCH -n 1
    #SBATCH -N 1
    #SBATCH -c 1 --mem=50

    # A directive may follow a comment.
    #SBATCH --export NONE

    hostname
    echo "environment: ${CONDA_PREFIX-none}" >&2
    echo "$HOME" | wc -l
"""

REPORT = "echo $(hostname) $SLURM_JOB_ACCOUNT $SLURM_CPUS_ON_NODE gpus=$CUDA_VISIBLE_DEVICES"


@pytest.fixture(scope="module")
def site(testbed):
    gpus = FakeGpus(testbed, *["A100"] * 3).folder
    with Cluster(testbed, SITE.format(gpus=gpus)) as cluster:
        yield cluster


def test_a_script_leaves_the_environment_behind_and_joins_its_streams(site):
    site.write("jane", "survey.sh", CLEAN_START)
    job = site.sbatch("jane", "survey.sh", env={"CONDA_PREFIX": "/opt/conda"})
    assert site.wait_for_end(job) == "COMPLETED"
    node, memory = site.sacct(job, "NodeList", "ReqMem").values()
    assert memory == "50M"
    assert read_text(site.work("jane") / "survey.out") == f"{node}\nenvironment: none\n1\n"


def test_partitions_and_their_gpus_are_listed(site):
    rows = site.output("jane", "sinfo").splitlines()
    assert [row.split()[0] for row in rows] == ["PARTITION", "batch*", "gpu"]
    assert site.output("jane", "sinfo", "-o", "%12P %G").splitlines() == [
        "PARTITION    GRES",
        "batch*       (null)",
        "gpu          gpu:1g.10gb:3",
    ]


@pytest.mark.parametrize(
    "options, lines",
    [
        ("", ["cpu1 studio 1 gpus="]),
        ("-A startup", ["cpu1 startup 1 gpus="]),
        ("-p gpu", ["card studio 1 gpus="]),
        ("-w cpu2", ["cpu2 studio 1 gpus="]),
        ("-N 2", ["cpu1 studio 1 gpus=", "cpu2 studio 1 gpus="]),
        ("-c 4 --mem 1000", ["cpu1 studio 4 gpus="]),
        ("-p gpu --gpus 1g.10gb:2", ["card studio 1 gpus=0,1"]),
    ],
)
def test_one_line_of_srun(site, options, lines):
    site.wait_for_empty_queue()
    output = site.output("jane", "srun", *options.split(), "sh", "-c", REPORT)
    assert sorted(output.splitlines()) == lines


def test_a_container_job_is_refused_by_name(site):
    assert "--container" in refusal(site, "--container=/images/statistics")
