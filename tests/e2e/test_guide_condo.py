"""What the guide of a condo cluster has its users type. Its web page turns "--" into an en dash.

test_mpi.py has its MPI script, and test_reclaim.py its story of an owner and a guest.
"""

import re

from condo import start_guest

from harness import read_text

SERIAL = """
    #!/bin/bash
    #SBATCH -J where # As squeue shows it
    #SBATCH -o where.o%j # One file for each job (%j is its id)
    #SBATCH -e where.e%j # And one for complaints
    #SBATCH -n 1 # A single task
    #SBATCH –get-user-env # As after a login
    #SBATCH –mem=1000 # In MiB
    #SBATCH –partition=default_cpu # Anybody's nodes
    /bin/hostname # The work
"""

PARALLEL = """
    #!/bin/bash
    #SBATCH -J spread_wide
    #SBATCH –nodes=4
    #SBATCH –ntasks=4
    #SBATCH –cpus-per-task=1
    #SBATCH –tasks-per-node=1
    #SBATCH –get-user-env
    #SBATCH -t 00:10:00
    #SBATCH –mem-per-cpu=1000
    #SBATCH –partition=default_cpu
    ./launch.sh
"""


def submit(cluster, *argv):
    answer = cluster.output("jane", "sbatch", *argv)
    return re.fullmatch(r"Submitted batch job (\d+)", answer)[1]


def test_a_serial_script_with_a_comment_on_every_line(cluster):
    job = submit(cluster, cluster.write("jane", "serial.sub", SERIAL, mode=0o644).name)
    assert cluster.wait_for_end(job) == "COMPLETED"
    fields = cluster.sacct(job, "JobName", "ReqMem", "NodeList")
    assert (fields["JobName"], fields["ReqMem"]) == ("where", "1000M")
    assert read_text(cluster.work("jane") / f"where.o{job}") == fields["NodeList"] + "\n"
    assert (cluster.work("jane") / f"where.e{job}").read_text() == ""


def test_a_launcher_script_is_submitted_listed_and_cancelled(cluster):
    launcher = "#!/bin/bash\nmpirun.openmpi -np 4 hostname | sort | xargs\nexec sleep 600\n"
    cluster.write("jane", "launch.sh", launcher, mode=0o700)
    job = submit(cluster, "–requeue", cluster.write("jane", "wide.sub", PARALLEL).name)
    cluster.wait_for_output("jane", job, "n1 n2 n3 n4\n")

    _date, titles, row = map(str.split, cluster.output("jane", "squeue", "-l").splitlines())
    assert titles == "JOBID PARTITION NAME USER STATE TIME TIME_LIMI NODES NODELIST(REASON)".split()
    del row[titles.index("TIME")]
    assert row == [job, "default_c", "spread_w", "jane", "RUNNING", "10:00", "4", "n[1-4]"]

    cluster.run("jane", "scancel", job)
    assert cluster.wait_for_end(job) == "CANCELLED"


def test_a_user_cancels_all_their_jobs(cluster):
    own = [start_guest(cluster, "echo ready; await stop") for _ in range(2)]
    other = start_guest(cluster, "echo ready; await stop", user="gus")
    cluster.run("jane", "scancel", "-u", "jane")
    assert [cluster.wait_for_end(job) for job in own] == ["CANCELLED"] * 2
    assert cluster.job(other).state == "RUNNING"
