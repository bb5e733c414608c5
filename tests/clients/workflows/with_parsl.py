"""One block with a worker for each piece."""

import argparse

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider
from piece import PIECES, note, sum_of_squares

parser = argparse.ArgumentParser()
parser.add_argument("--retries", type=int, default=0)
parser.add_argument("--directive", default="")
parser.add_argument("--gigabytes", type=int, help="in place of a whole node")
arguments = parser.parse_args()

provider = SlurmProvider(
    launcher=SrunLauncher(),
    worker_init="export PYTHONPATH=$PWD",
    exclusive=not arguments.gigabytes,
    mem_per_node=arguments.gigabytes,
    scheduler_options=arguments.directive,
)
executor = HighThroughputExecutor(
    address="127.0.0.1", max_workers_per_node=len(PIECES), provider=provider
)


@parsl.python_app
def add(*parts):
    return sum(parts)


with parsl.load(parsl.Config(executors=[executor], retries=arguments.retries)):
    note("result", add(*map(parsl.python_app(sum_of_squares), PIECES)).result())
