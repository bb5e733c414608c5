"""submitit runs each task under srun, and watches it with sacct."""

import pytest
from condo import reclaim
from workflow import conda_environment


@pytest.fixture(scope="module")
def programs():
    return conda_environment("submitit=1.5.4")


@pytest.fixture
def jobs(programs, workflow):
    return workflow.start("python", "with_submitit.py", programs=programs)


def test_undisturbed(workflow, jobs):
    workflow.finish(starts=1, host="n1")
    workflow.assert_fate(jobs)


@pytest.mark.quick
def test_its_tasks_are_parked_and_resume_on_another_node(cluster, workflow, jobs):
    reclaim(cluster)
    workflow.wait_for_all(jobs, "SUSPENDED", "Checkpointed")
    workflow.wait_for_more("polls", "PENDING PENDING")
    workflow.free_n2()
    workflow.wait_for_all(jobs, "RUNNING")
    workflow.finish(starts=1, host="n2")
    workflow.assert_fate(jobs, checkpoints=1)
