"""A training job is displaced by the owner of its GPU, and must end as an undisturbed one does."""

import ctypes
import os
import shlex
from pathlib import Path

from harness import Cluster

SITE = """\
ReclaimDeadline=300
NodeName=n1 CPUs=2 RealMemory=8000 Gres=gpu:1
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
"""
FIRST_CUDA_VERSION = 13000
PATIENCE_S = 300


class Missing(Exception):
    """This machine cannot run the check."""


class Failed(Exception):
    pass


def require_gpu() -> Path:
    """Returns the folder of the driver's libraries."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError as error:
        raise Missing(f"NVIDIA's driver, version 580 or later ({error})") from None
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    if version.value < FIRST_CUDA_VERSION:
        found = f"{version.value // 1000}.{version.value % 1000 // 10}"
        raise Missing(f"a driver for CUDA 13.0 (580) or later; this one is for CUDA {found}")
    if result := driver.cuInit(0):
        raise Missing(f"a GPU that CUDA can use (cuInit returns {result})")
    mapped = (line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    return next(Path(name).parent for name in mapped if "/libcuda.so" in name)


def require_pytorch(cluster: Cluster, python: str) -> None:
    probe = "import torch; assert torch.cuda.is_available(), 'this PyTorch cannot use the GPU'"
    command = ("env", python, "-c", probe)
    ran = cluster.run("jane", *command, env=library_path(), check=False, timeout=PATIENCE_S)
    if ran.returncode != 0:
        cause = (ran.stderr.splitlines() or ["it crashed"])[-1]
        raise Missing(
            f"PyTorch with CUDA for {python}, which any user must be able to run ({cause}). "
            "SUBLET_PYTHON names another Python"
        )


def library_path() -> dict[str, str | None]:
    """PyTorch may need it."""
    return {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH")}


def submit(cluster: Cluster, user: str, python: str, *options: str) -> int:
    script = f"srun {shlex.quote(python)} train.py"
    return cluster.sbatch(user, "--gres=gpu:1", "-c2", *options, script=script, env=library_path())


def final_output(cluster: Cluster, user: str, job: int) -> str:
    state = cluster.wait_for_end(job, PATIENCE_S)
    output = cluster.job_output(user, job)
    if state != "COMPLETED":
        raise Failed(f"job {job} ended as {state}:\n{output[-2000:]}")
    return output


def displace_and_compare(cluster: Cluster, python: str, program: str) -> str:
    """The owner runs the same program, undisturbed. Returns what is known of the guest's job."""
    for user in "jane", "bob":
        cluster.write(user, "train.py", program)
    cluster.write("bob", "go-on", "")
    guest = submit(cluster, "jane", python)
    cluster.wait_until(
        lambda: "half way" in cluster.job_output("jane", guest) or not cluster.queue("-j", guest),
        "the guest to get half way",
        PATIENCE_S,
    )
    expected = final_output(cluster, "bob", submit(cluster, "bob", python, "-pfoo"))
    cluster.write("jane", "go-on", "")
    output = final_output(cluster, "jane", guest)
    record = cluster.output("root", "scontrol", "show", "job", guest)
    if output != expected:
        remarks = [line for line in output.splitlines() if line not in expected]
        raise Failed("\n".join(["the guest's output differs:", *remarks[:10], record]))
    if "Restarts=0" not in record.split() or "CHECKPOINTED" not in record.upper():
        raise Failed(f"the guest did not resume from a checkpoint:\n{record}")
    return record
