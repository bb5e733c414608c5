"""A dask worker is connected to its scheduler outside the job, so it takes the ladder."""

import pytest
from condo import is_frozen, leave, reclaim
from workflow import conda_environment


@pytest.fixture(scope="module")
def programs():
    return conda_environment("dask-jobqueue=0.9.0", "parsl=2026.4.20")


@pytest.fixture
def start(programs, workflow):
    return lambda *options: workflow.start("python", "with_dask.py", *options, programs=programs)


def assert_evicted(cluster, job):
    """It may not count as restarted: on a busy machine dask cancels it while it is stopping."""
    notice = f"job {job} starts again from the top, because it could not be checkpointed"
    assert notice in cluster.job_output("jane", job)


def test_undisturbed(workflow, start):
    jobs = start()
    workflow.finish(starts=1, host="n1")
    workflow.assert_fate(jobs)


def test_its_worker_is_frozen_while_the_owner_leaves_it_memory(cluster, workflow, start):
    jobs = start()
    owner = reclaim(cluster, "--mem=1000")
    workflow.wait_for_all(jobs, "SUSPENDED")
    assert is_frozen(cluster, "n1", *jobs)
    leave(cluster, owner)
    workflow.finish(starts=1, host="n1")
    workflow.assert_fate(jobs)


def test_its_worker_starts_again_on_another_node(cluster, workflow, start):
    # scale() will do too, but only if the worker is back within 15 s.
    jobs = start("--adapt")
    workflow.free_n2()
    reclaim(cluster)
    workflow.wait_for_starts(2)
    workflow.finish(starts=2, host="n2")
    assert_evicted(cluster, *jobs)


def test_adapt_replaces_a_worker_that_dask_has_given_up_on(cluster, workflow, start):
    jobs = start("--adapt")
    reclaim(cluster)
    workflow.wait_for_all(jobs, "CANCELLED")
    workflow.free_n2()
    workflow.wait_for_starts(2)
    workflow.finish(starts=2, host="n2")
    assert_evicted(cluster, *jobs)
