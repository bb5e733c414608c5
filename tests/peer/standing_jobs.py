"""Jobs in several states, which have the same ids and nodes on Sublet and on Slurm."""

import shlex

SCRIPT = """\
#!/bin/bash
#SBATCH --job-name=script
#SBATCH --time=20:00
echo "$# arguments: $*"
"""

# Each is submitted once the one before is in its state. The tasks of an array take ids of their own
# when they start, so the one that runs comes last. Slurm lists jobs of equal priority in no
# particular order, so --nice sets them apart, as age would.
JOBS = [
    ("jane", "COMPLETED", "-J done -w n3 --wrap true"),
    ("jane", "FAILED", "-J failed -w n3 --wrap 'exit 3'"),
    ("gus", "PENDING", "-J cancelled -H --wrap true"),
    ("jane", "RUNNING", "-J solve -w n3 -c4 --mem=2G -t 60 --comment=first -o solve.log sleep.sh"),
    ("gus", "RUNNING", "-J a-long-name --nice=1 -w n[2-3] --ntasks-per-node=2 -t 2-0 sleep.sh"),
    ("bob", "RUNNING", "-J owner -p foo -A physics -w n1 -c8 sleep.sh"),
    ("jane", "PENDING", "-J held -H -n2 --mem-per-cpu=1G -t 30 job.sh"),
    ("jane", "PENDING", "-J after -d afterok:4 job.sh"),
    ("gus", "PENDING", "-J first-in-line --nice=10 -c8 -t 30 --wrap true"),
    ("gus", "PENDING", "-J second-in-line --nice=20 -c8 -t 30 --wrap true"),
    ("jane", "PENDING", "-J later --nice=30 --begin=2099-01-01 -x n1 job.sh"),
    ("jane", "PENDING", "-J waiting-array --nice=40 -d afterany:4 -a 1-5 job.sh"),
]
RUNNING_ARRAY = "-J sweep --nice=2 -w n2 -a 1-6%1 -t 60 sleep.sh"


def submit(cluster):
    cluster.write("jane", "job.sh", SCRIPT)
    for user in "jane", "gus", "bob":
        cluster.write(user, "sleep.sh", "#!/bin/sh\nexec sleep 999\n")
    cluster.run("root", "scontrol", "update", "NodeName=n4", "State=DRAIN", "Reason=new disk")
    for number, (user, state, options) in enumerate(JOBS, 1):
        assert cluster.sbatch(user, *shlex.split(options)) == number
        cluster.wait_until(lambda: cluster.queue("-t", state, "-j", number), f"job {number}")
    cluster.run("gus", "scancel", 3)
    cluster.sbatch("jane", *shlex.split(RUNNING_ARRAY))


def wait_until_settled(cluster):
    """Until each waiting job has its reason, and each running one has used some time."""

    def is_settled():
        rows = cluster.output("root", "squeue", "-h", "-o", "%T %r %M").splitlines()
        running = [row for row in rows if row.startswith("RUNNING") and not row.endswith(" 0:00")]
        return len(running) == 4 and "PENDING None 0:00" not in rows

    cluster.wait_until(is_settled, "the standing jobs to settle")
