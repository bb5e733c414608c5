"""A small site, and jobs that fill it, for the tests of the queue."""

from datetime import datetime

from condo import AWAIT

POOL = """\
NodeName=n1 CPUs=4 RealMemory=4000
PartitionName=pool Nodes=ALL Default=YES
"""


def submit(cluster, *options, user="jane", command="true"):
    return cluster.sbatch(user, *options, "--wrap", command)


def sleeper(cluster, *options, user="jane"):
    """Once it starts, it runs until it is cancelled."""
    return submit(cluster, *options, user=user, command="exec sleep 600")


def occupy(cluster, *options, user="gus"):
    """Returns once the job's script runs."""
    job = submit(cluster, *options, user=user, command="echo in; exec sleep 600")
    cluster.wait_for_output(user, job, "in")
    return job


def gated(cluster, gate, *options):
    """A job of jane's that ends when open_gate() tells it how. The gate may have a $VARIABLE."""
    return cluster.sbatch("jane", *options, script=f"{AWAIT}\nawait {gate}; exit $(<{gate})")


def open_gate(cluster, gate, exit_code=0):
    cluster.write("jane", "gate", str(exit_code)).rename(cluster.work("jane") / gate)


def shown(cluster, job, letters):
    """What squeue has for one job in this format."""
    return cluster.output("root", "squeue", "-h", "-t", "all", "-j", job, "-o", letters)


def wait_for_reason(cluster, job, reason):
    cluster.wait_until(lambda: cluster.job(job).reason == reason, f"job {job} to show {reason}")


def instant(text):
    return datetime.fromisoformat(text).timestamp()


def refusal(cluster, *options, user="jane"):
    """What sbatch says when it refuses a job."""
    result = cluster.run(user, "sbatch", *options, "--wrap=true", check=False)
    assert result.returncode != 0 and not result.stdout
    return result.stderr


def restart_scheduler(cluster):
    cluster.kill("scheduler")
    cluster.up()
