"""Checkpoints of CUDA jobs, with real daemons and CRIU, and a stand-in for the driver."""

import contextlib
import os
import subprocess
import sys
import textwrap

import pytest
from condo import details, leave, start_guest, touch
from fake_gpus import PRELUDE, FakeGpus

from gpu import check
from harness.libraries import preferred_libraries

A100, V100 = "NVIDIA A100", "NVIDIA V100"
SITE = """\
KillWait=1
NodeName=n[1-{nodes}] CPUs=4 RealMemory=2000 Gres=gpu:{gpus}
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=ALL Owner=foo
"""
SIMPLE = "print('ready', flush=True); work_until('stop'); print('done')"
THERE_AND_BACK = "lock@0 checkpoint@0 restore@0 unlock@0"


@pytest.fixture
def make_site(testbed, make_cluster):
    with contextlib.ExitStack() as stack:

        def make(*models, nodes=1, config=None):
            gpus = FakeGpus(testbed, *models)
            stack.enter_context(preferred_libraries(testbed, gpus.folder))
            return make_cluster(config or SITE.format(nodes=nodes, gpus=len(models) // nodes)), gpus

        yield make


def start_cuda(cluster, program, *options, script="python3 guest.py"):
    cluster.write("jane", "guest.py", PRELUDE + textwrap.dedent(program))
    return start_guest(cluster, script, "--gres=gpu:1", *options)


def take_gpus(cluster, *options):
    script = "--wrap=echo in; exec sleep 600"
    owner = cluster.sbatch("bob", "-pfoo", "--gres=gpu:1", "--mem=100", *options, script)
    cluster.wait_for_output("bob", owner, "in")
    return owner


def final_output(cluster, guest, restarts=0):
    touch(cluster, "stop")
    state = cluster.wait_for_end(guest)
    output = cluster.job_output("jane", guest)
    assert (state, details(cluster, guest)["Restarts"]) == ("COMPLETED", str(restarts)), output
    return output


def refusal_on_demand(cluster, guest):
    """The cause, once the job has gone on where it is."""
    return cluster.run("jane", "scontrol", "checkpoint", guest, check=False).stderr


def test_a_job_resumes_on_another_gpu_of_its_model_and_on_no_other(make_site):
    cluster, gpus = make_site(A100, V100, A100, nodes=3)
    guest = start_cuda(cluster, SIMPLE, script="srun python3 guest.py; echo $CUDA_VISIBLE_DEVICES")
    take_gpus(cluster, "-wn1")
    cluster.wait_until(lambda: "unlock" in gpus.steps(), "the guest to resume")
    assert (gpus.steps(), cluster.job(guest).nodes) == (
        "lock@0 checkpoint@0 restore@2 unlock@2",
        "n3",
    )

    owner = take_gpus(cluster, "-wn3")
    assert cluster.wait_for_state(guest, "SUSPENDED").reason == "Checkpointed"
    assert not any(gpus.folder.glob("memory*/*"))
    leave(cluster, owner)
    assert final_output(cluster, guest) == "ready\ndone\n0\n"


def test_all_processes_are_locked_before_any_is_saved_and_all_gpus_are_mapped(make_site):
    cluster, gpus = make_site(*[A100] * 4, nodes=2)
    script = "python3 guest.py & python3 guest.py; wait"
    guest = start_cuda(cluster, SIMPLE, "--gres=gpu:2", script=script)
    cluster.wait_for_output("jane", guest, "ready\nready\n")
    take_gpus(cluster, "-wn1")
    assert final_output(cluster, guest) == "ready\nready\ndone\ndone\n"
    assert gpus.steps().split()[::2] == ["lock@0", "checkpoint@0", "restore@2", "unlock@2"]


def test_a_job_that_has_yet_to_use_its_gpu_needs_no_driver(make_site):
    cluster, gpus = make_site(A100, A100, nodes=2)
    guest = start_cuda(cluster, SIMPLE, script="echo ready; await moved; python3 guest.py")
    take_gpus(cluster, "-wn1")
    touch(cluster, "moved")
    assert (final_output(cluster, guest), gpus.steps()) == ("ready\nready\ndone\n", "")


def test_a_forked_worker_loses_only_the_descriptors_that_it_could_not_use(make_site):
    cluster, _ = make_site(A100, A100, nodes=2)
    program = """
        if os.fork() == 0:
            print("ready", flush=True)
            while not os.path.exists("stop"):
                time.sleep(0.005)
            print(os.readlink("/proc/self/fd/7"), flush=True)
            os._exit(0)
        work_until("stop")
        print(os.wait()[1])
    """
    guest = start_cuda(cluster, program)
    take_gpus(cluster, "-wn1")
    assert final_output(cluster, guest) == "ready\n/dev/null\n0\n"


def test_the_memory_limit_makes_way_for_the_gpus_and_comes_back(make_site):
    cluster, gpus = make_site(A100)
    program = """
        Buffer(400 << 20)
        print("ready", flush=True)
        work_until("stop")
        print("resumed", flush=True)
        hoard = b"x" * (200 << 20)
        time.sleep(600)
    """
    guest = start_cuda(cluster, program, "--mem=100")
    leave(cluster, take_gpus(cluster))
    touch(cluster, "stop")
    assert cluster.wait_for_end(guest) == "OUT_OF_MEMORY"
    assert cluster.job_output("jane", guest).startswith("ready\nresumed\n")
    assert gpus.steps() == THERE_AND_BACK


def test_a_job_resumes_only_where_its_gpu_memory_has_room_to_pass(make_site):
    config = SITE.format(nodes=2, gpus=1).replace("RealMemory=2000", "RealMemory=1000")
    cluster, gpus = make_site(A100, A100, config=config)
    guest = start_cuda(cluster, f"Buffer(100 << 20)\n{SIMPLE}", "--mem=100")
    neighbour = cluster.sbatch("gus", "-wn2", "--mem=800", "--wrap=exec sleep 600")
    take_gpus(cluster, "-wn1")
    assert cluster.wait_for_state(guest, "SUSPENDED").reason == "Checkpointed"
    leave(cluster, neighbour)
    assert final_output(cluster, guest) == "ready\ndone\n"
    assert gpus.steps() == "lock@0 checkpoint@0 restore@1 unlock@1"


def test_the_room_outlives_the_executor_and_the_owner_waits_for_the_copy(make_site):
    cluster, gpus = make_site(A100)
    guest = start_cuda(cluster, f"Buffer(200 << 20)\n{SIMPLE}", "--mem=100")
    leave(cluster, take_gpus(cluster))
    cluster.wait_until(lambda: gpus.steps() == THERE_AND_BACK, "the guest to resume")
    cluster.wait_for_state(guest, "RUNNING")

    gpus.set("hold-checkpoint")
    owner = cluster.sbatch("bob", "-pfoo", "--gres=gpu:1", "--wrap=echo in")
    cluster.wait_until(lambda: gpus.steps().endswith(" lock@0"), "the guest to be locked")
    cluster.kill("n1")
    cluster.up()
    assert cluster.job_output("bob", owner) == ""
    (gpus.folder / "hold-checkpoint").unlink()
    assert cluster.wait_for_end(owner) == "COMPLETED"
    assert final_output(cluster, guest) == "ready\ndone\n"
    assert gpus.steps() == f"{THERE_AND_BACK} {THERE_AND_BACK}"


def test_a_job_that_finishes_during_the_refill_is_not_run_again(make_site):
    cluster, gpus = make_site(A100)
    gpus.set("hold-unlock")
    guest = start_cuda(cluster, SIMPLE, script="python3 guest.py & await stop; kill $!; wait")
    leave(cluster, take_gpus(cluster))
    cluster.wait_until(lambda: gpus.steps().endswith("restore@0"), "the refill")
    assert final_output(cluster, guest) == "ready\n"


def test_a_refill_that_hangs_keeps_no_owner_past_the_deadline(make_site):
    cluster, gpus = make_site(A100, config="ReclaimDeadline=1\n" + SITE.format(nodes=1, gpus=1))
    gpus.set("hold-unlock")
    guest = start_cuda(cluster, SIMPLE)
    cluster.sbatch("bob", "-pfoo", "--gres=gpu:1", "--wrap=true")
    cluster.wait_until(lambda: gpus.steps().endswith("restore@0"), "the refill")
    leave(cluster, take_gpus(cluster))
    assert "could wait no longer" in final_output(cluster, guest, restarts=1)


@pytest.mark.parametrize("step, before", [("checkpoint", "lock@0"), ("unlock", "restore@0")])
def test_a_job_is_cancelled_while_the_driver_hangs(make_site, step, before):
    cluster, gpus = make_site(A100)
    gpus.set(f"hold-{step}")
    guest = start_cuda(cluster, SIMPLE)
    cluster.sbatch("bob", "-pfoo", "--gres=gpu:1", "--wrap=true")
    cluster.wait_until(lambda: gpus.steps().endswith(before), f"the step {step}")
    cluster.run("jane", "scancel", guest)
    assert cluster.wait_for_end(guest) == "CANCELLED"


@pytest.mark.parametrize(
    "fault, program, cause, steps",
    [
        ({"version": "12080"}, "", "is for CUDA 12.8", ""),
        ({"refuse-lock": ""}, "", "did not pause within 10 s", "!lock@0"),
        (
            {},
            "Buffer(1, cuda.cuMemAllocManaged)",
            "managed memory",
            "lock@0 !checkpoint@0 unlock@0",
        ),
        ({}, "Buffer(1 << 43)", "its GPU memory needs", ""),
        ({}, "import fcntl; fcntl.flock(lock := open('lock', 'w'), 2)", "holds a lock", ""),
        (
            {},
            "os.open('GPUS/nvidiactl', os.O_PATH)",
            "nvidiactl open, which the CUDA driver has not saved",
            THERE_AND_BACK,
        ),
    ],
)
def test_a_job_that_is_refused_goes_on_unharmed(make_site, fault, program, cause, steps):
    cluster, gpus = make_site(A100)
    for name, text in fault.items():
        gpus.set(name, text)
    guest = start_cuda(cluster, f"{program}\n{SIMPLE}".replace("GPUS", str(gpus.folder)))
    assert cause in refusal_on_demand(cluster, guest)
    assert (final_output(cluster, guest), gpus.steps()) == ("ready\ndone\n", steps)


@pytest.mark.parametrize(
    "script, options, cause",
    [
        ("CUDA_MPS_PIPE_DIRECTORY=mps python3 guest.py", [], "through MPS"),
        ("python3 guest.py", ["-N2"], "it has several nodes, and uses a GPU on node n1"),
        ("python3 watch.py & await watching; python3 guest.py", [], "other than through CUDA"),
    ],
)
def test_what_cuda_cannot_save_is_refused_untouched(make_site, script, options, cause):
    cluster, gpus = make_site(A100, A100, nodes=2)
    watch = f"""
        import os, signal
        os.open("{gpus.folder}/nvidiactl", os.O_PATH)
        open("watching", "w").close()
        signal.pause()
    """
    cluster.write("jane", "watch.py", watch)
    guest = start_cuda(cluster, SIMPLE, *options, script=script)
    assert cause in refusal_on_demand(cluster, guest)
    assert (final_output(cluster, guest), gpus.steps()) == ("ready\ndone\n", "")


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("refuse-checkpoint", "could not be checkpointed: CUDA cannot save process"),
        ("break-checkpoint", "has lost its GPU state"),
        ("refuse-restore", "could not be resumed from its checkpoint: CUDA cannot give process"),
    ],
)
def test_a_guest_whose_gpu_state_is_lost_starts_again_and_is_told_why(make_site, fault, cause):
    cluster, gpus = make_site(A100)
    gpus.set(fault)
    guest = start_cuda(cluster, SIMPLE)
    leave(cluster, take_gpus(cluster))
    cluster.wait_until(lambda: cluster.job_output("jane", guest).count("ready") == 2, "a restart")
    assert cause in final_output(cluster, guest, restarts=1)


TRAINING = """
state = Buffer(32)
state.write(bytes(32))
for step in range(20):
    state.write(hashlib.sha256(state.read() + {noise}).digest())
    print("step", step, state.read().hex(), flush=True)
    if step == 10:
        print("half way", flush=True)
        work_until("go-on")
"""


def test_the_check_for_real_gpus_passes_on_the_stand_in(make_site):
    cluster, gpus = make_site(A100, config=check.SITE)
    check.displace_and_compare(cluster, "python3", PRELUDE + TRAINING.format(noise="b''"))
    assert gpus.steps() == THERE_AND_BACK


@pytest.mark.parametrize("fault, noise", [("refuse-lock", "b''"), ("none", "os.urandom(1)")])
def test_the_check_for_real_gpus_notices_a_restart_and_other_results(make_site, fault, noise):
    cluster, gpus = make_site(A100, config=check.SITE)
    gpus.set(fault)
    with pytest.raises(check.Failed, match="output differs"):
        check.displace_and_compare(cluster, "python3", PRELUDE + TRAINING.format(noise=noise))


@pytest.mark.parametrize(
    "models, version, lack",
    [
        ([A100], "12080", "a driver for CUDA 13.0 (580) or later; this one is for CUDA 12.8"),
        ([], "13000", "a GPU that CUDA can use"),
        ([A100], "13000", "PyTorch with CUDA for /no/python"),
    ],
)
def test_the_check_for_real_gpus_says_what_is_missing(testbed, models, version, lack):
    gpus = FakeGpus(testbed, *models)
    gpus.set("version", version)
    variables = {**os.environ, "LD_LIBRARY_PATH": str(gpus.folder), "SUBLET_PYTHON": "/no/python"}
    ran = subprocess.run([sys.executable, "-m", "gpu"], env=variables, capture_output=True)
    assert (ran.returncode, lack in ran.stderr.decode()) == (2, True), ran.stderr
