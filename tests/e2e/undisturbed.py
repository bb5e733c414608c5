"""Scripts for start_guest() whose output shows whether they were disturbed."""

from condo import touch

STARTS_ONCE = "echo ready; await stop; echo done"
HOLDS_A_LOCK = f"exec 5>lock; flock 5; {STARTS_ONCE}"


def assert_ends_undisturbed(cluster, job):
    touch(cluster, "stop")
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert cluster.job_output("jane", job) == "ready\ndone\n"
