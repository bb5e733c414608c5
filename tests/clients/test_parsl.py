"""Parsl's workers are connected to their submitter outside the job, so they take the ladder."""

import pytest
from condo import is_frozen, leave, reclaim
from workflow import conda_environment


@pytest.fixture(scope="module")
def programs():
    return conda_environment("dask-jobqueue=0.9.0", "parsl=2026.4.20")


@pytest.fixture
def start(programs, workflow):
    return lambda *options: workflow.start("python", "with_parsl.py", *options, programs=programs)


def test_undisturbed(workflow, start):
    jobs = start()
    workflow.finish(starts=1, host="n1")
    workflow.assert_fate(jobs)


def test_its_block_is_frozen_while_the_owner_leaves_it_memory(cluster, workflow, start):
    jobs = start("--gigabytes=2")
    owner = reclaim(cluster, "--mem=1000")
    workflow.wait_for_all(jobs, "SUSPENDED")
    assert is_frozen(cluster, "n1", *jobs)
    leave(cluster, owner)
    workflow.finish(starts=1, host="n1")
    workflow.assert_fate(jobs)


def test_with_a_forced_checkpoint_its_tasks_go_on_elsewhere(cluster, workflow, start):
    jobs = start("--directive=#SBATCH --checkpoint=force")
    reclaim(cluster)
    workflow.wait_for_all(jobs, "SUSPENDED", "Checkpointed")
    workflow.free_n2()
    workflow.wait_for_all(jobs, "RUNNING")
    workflow.finish(starts=1, host="n2")
    workflow.assert_fate(jobs, checkpoints=1)


def test_with_retries_its_tasks_start_again_on_another_node(cluster, workflow, start):
    """It takes Parsl two minutes to miss the old workers."""
    jobs = start("--retries=1")
    workflow.free_n2()
    reclaim(cluster)
    workflow.wait_for_starts(2)
    workflow.finish(starts=2, host="n2")
    workflow.assert_fate(jobs, restarts=1)
