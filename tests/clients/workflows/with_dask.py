"""One worker with a thread for each piece."""

import sys

from dask_jobqueue import SLURMCluster
from distributed import Client
from piece import PIECES, note, sum_of_squares

cluster = SLURMCluster(
    cores=len(PIECES),
    processes=1,
    memory="1GB",
    job_script_prologue=["export PYTHONPATH=$PWD"],
    # These two only keep it on loopback.
    scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
    worker_extra_args=["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"],
)
with cluster, Client(cluster) as client:
    if "--adapt" in sys.argv:
        cluster.adapt(maximum_jobs=1)
    else:
        cluster.scale(jobs=1)
    note("result", client.submit(sum, client.map(sum_of_squares, PIECES)).result())
