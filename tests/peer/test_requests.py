"""Real scripts' directives make the same request of Sublet as of Slurm."""

import math
import re
import socket

import pytest

from harness.real_scripts import blocks_that_slurm_parses, script_of

# These name things of the author's own site.
SITE_OPTIONS = "account|clusters|constraint|exclude|licenses|partition|qos|reservation"
SITE_LINE = re.compile(rf"#SBATCH\s+(--({SITE_OPTIONS})\b|-[ACLpq])")

GPU_TYPES = ["a100"] * 27 + ["v100"] * 3 + ["a40", "nvidia_h100_80gb_hbm3_3g.40gb"]
SHAPE = "Sockets=2 CoresPerSocket=64 RealMemory=1024000"

AS_SHOWN = (
    *("JobName", "ArrayTaskId", "NumTasks", "CPUs/Task", "WorkDir"),
    *("TresPerJob", "TresPerNode", "Requeue"),
)

# Slurm lets a held job through even if no nodes could ever run it.
TOO_LARGE = re.compile(r"the job needs|no node of partition")


@pytest.fixture
def pair(make_pair):
    """Slurm's large nodes never answer, which does not matter to a held job."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"NodeAddr=127.0.0.1 Port={deaf.getsockname()[1]}"
        nodes = "".join(
            f"NodeName=g{number} {address} {SHAPE} Gres=gpu:{kind}:8\n"
            for number, kind in enumerate(GPU_TYPES)
        )
        yield make_pair(extra=f"MaxArraySize=20000\nGresTypes=gpu\n{nodes}")


def mib(size):
    return size and round(float(size.rstrip("MGT")) * 1024 ** max("MGT".find(size[-1]), 0))


def minutes(limit):
    """Sublet keeps the seconds that Slurm rounds up."""
    if limit == "UNLIMITED":
        return None
    parts = reversed([int(part) for part in re.split("[-:]", limit)])
    return math.ceil(sum(part * unit for part, unit in zip(parts, (1, 60, 3600, 86400))) / 60)


def request_of(cluster, job):
    record = cluster.output("jane", "scontrol", "show", "job", job)
    shown = dict(re.findall(r"([\w/]+)=(\S*)", record.replace(str(cluster.work("jane")), ".")))
    request = {field: shown.get(field) for field in AS_SHOWN}
    request["nodes"] = set(shown["NumNodes"].split("-"))
    # For an exclusive job Sublet counts the whole nodes at once, and Slurm when it starts.
    request["CPUs"] = "all" if shown["OverSubscribe"] == "NO" else shown["NumCPUs"]
    request["memory"] = mib(shown.get("MinMemoryNode")), mib(shown.get("MinMemoryCPU"))
    request["time"] = minutes(shown["TimeLimit"])
    for stream in ("StdIn", "StdOut", "StdErr"):
        # Slurm fills in what only an array's tasks will know, and leaves %J until the start.
        path = shown[stream].replace("4294967294", "%a").replace("%j", job).replace("%J", job)
        request[stream] = re.sub(rf"(?<!\d){job}(?!\d)", "%j", path)
    return request


def test_real_directives_make_the_same_request(pair):
    compared, too_large, differences = 0, 0, []
    for lines in blocks_that_slurm_parses():
        script = script_of([line for line in lines if not SITE_LINE.match(line)])
        argv = ("sbatch", "--parsable", "--hold", "--partition=default_cpu")
        submitted = pair.sublet.run("jane", *argv, input=script, check=False)
        if submitted.returncode != 0:
            assert TOO_LARGE.search(submitted.stderr), script
            too_large += 1
            continue
        ours = request_of(pair.sublet, submitted.stdout.strip())
        theirs = request_of(pair.slurm, pair.slurm.output("jane", *argv, input=script))
        compared += 1
        differences += [
            (script, field, ours[field], theirs[field])
            for field in ours
            if ours[field] != theirs[field]
        ]
    print(f"\n{compared} requests compared; {too_large} are too large for the site")
    assert not differences
    assert compared > 20 * too_large


RUN_OPTIONS = """
-J x
-n3
-N2
-N2 -n2 -c3 --mem=1G
-N2 --ntasks-per-node=3 --mem-per-cpu=100
--ntasks-per-node=2
-n4 --ntasks-per-node=2
-N2 --exclusive
-c2 --exclusive --mem=1G
-w n[2-3]
--mincpus=3
-N2 -B 1:1:1
-N2-4 --use-min-nodes
-N2-4
-n2 --ntasks-per-core=1 --threads-per-core=1 --open-mode=append
-n2 -s --switches=1 --wait-all-nodes=1 -m cyclic
-a 3
"""

VARIABLES = """
    JOB_NAME JOB_NUM_NODES NNODES NTASKS NPROCS NTASKS_PER_NODE NTASKS_PER_CORE THREADS_PER_CORE
    TASKS_PER_NODE CPUS_PER_TASK CPUS_ON_NODE JOB_CPUS_PER_NODE MEM_PER_NODE MEM_PER_CPU OPEN_MODE
    DISTRIBUTION PROCID LOCALID NODEID STEP_ID ARRAY_TASK_ID ARRAY_TASK_MIN ARRAY_TASK_COUNT
""".split()


def variables_of(cluster, options):
    show = "".join(f"echo {name}=${{SLURM_{name}-unset}};" for name in VARIABLES) + "echo end=1"
    job = cluster.sbatch("jane", *options.split(), "-o", "%J.out", "--wrap", show)
    printed = cluster.wait_for_text(cluster.work("jane") / f"{job}.out", "end=1")
    cluster.wait_for_empty_queue()
    return dict(line.split("=") for line in printed.splitlines())


def test_running_jobs_have_the_same_variables(make_pair):
    pair = make_pair()
    differences = []
    for options in RUN_OPTIONS.strip().splitlines():
        ours, theirs = (variables_of(cluster, options) for cluster in pair)
        differences += [
            (options, name, ours[name], theirs[name]) for name in ours if ours[name] != theirs[name]
        ]
    assert not differences
