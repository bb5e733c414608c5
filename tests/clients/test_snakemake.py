"""Debian's Snakemake runs each rule under srun, and watches it with sacct."""

from condo import TWO_NODES, reclaim
from workflow import Workflow

# By default it looks at a job only twice a minute.
SNAKEMAKE = "snakemake --slurm --jobs=2 --verbose --max-status-checks-per-second=1".split()


def test_undisturbed_and_with_an_account_that_it_checks(make_cluster):
    cluster = make_cluster(f"{TWO_NODES}AccountName=arts Users=jane\nAccountName=lab Users=jane\n")
    workflow = Workflow(cluster)
    jobs = workflow.start(*SNAKEMAKE, "--default-resources", "slurm_account=lab", "runtime=60")
    workflow.finish(starts=1, host="n1")
    workflow.assert_fate(jobs)
    assert [cluster.sacct(job, "Account") for job in jobs] == [{"Account": "lab"}] * 2


def test_its_jobs_are_parked_and_resume_on_another_node(cluster, workflow):
    jobs = workflow.start(*SNAKEMAKE)
    reclaim(cluster)
    workflow.wait_for_all(jobs, "SUSPENDED", "Checkpointed")
    workflow.wait_for_more("engine.log", "|PENDING")
    workflow.free_n2()
    workflow.wait_for_all(jobs, "RUNNING")
    workflow.finish(starts=1, host="n2")
    workflow.assert_fate(jobs, checkpoints=1)
