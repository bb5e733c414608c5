"""An array with a task for each piece, and then a job that adds them up."""

import time

import submitit
from piece import PIECES, note, sum_of_squares

executor = submitit.AutoExecutor(folder="logs", cluster="slurm")
executor.update_parameters(timeout_min=60)
jobs = executor.map_array(sum_of_squares, PIECES)
while not all(job.done(force_check=True) for job in jobs):
    note("polls", " ".join(job.state for job in jobs))
    time.sleep(0.2)
note("result", executor.submit(sum, [job.result() for job in jobs]).result())
