"""Real programs, displaced at random moments, give the results of undisturbed runs."""

import os
import shutil

import pytest
from program_table import HERE, INPUTS, read_table
from trial import PATIENCE_S, Trial

SITE = """\
NodeName=n[1-3] CPUs=4 RealMemory=4000
PartitionName=default_cpu Nodes=ALL Default=YES
PartitionName=foo Nodes=ALL Owner=foo
"""
DISPLACEMENTS = 3
EARLIEST, LATEST = 0.02, 0.85  # As parts of the undisturbed run's work.
HASTE = [1, 1 / 2, 1 / 4, 1 / 16]

ROWS = [
    pytest.param(program, id=program.name, marks=[pytest.mark.quick] if program.quick else [])
    for program in read_table()
]


@pytest.fixture
def no_litter(program):
    is_ours = program.litter and not os.path.exists(program.litter)
    yield
    if is_ours:
        shutil.rmtree(program.litter, ignore_errors=True)


def prepare(cluster, program):
    cluster.run("jane", "mkdir", "prepared")
    for path in INPUTS.iterdir():
        cluster.write("jane", f"prepared/{path.name}", path.read_bytes())
    folder = cluster.work("jane") / "prepared"
    cluster.run("jane", "bash", "-ec", program.prepare, cwd=folder, timeout=PATIENCE_S)


@pytest.mark.parametrize("program", ROWS)
def test_three_reclaims_change_nothing(no_litter, make_cluster, program, chance):
    cluster = make_cluster(SITE)
    prepare(cluster, program)
    undisturbed = Trial(cluster, program)
    expected = undisturbed.result()
    assert expected
    work_s = undisturbed.meter.read()
    parts = sorted(chance.uniform(EARLIEST, LATEST) for _ in range(DISPLACEMENTS))

    # A run that ends before its last owner comes must be right too, and is repeated with earlier
    # moments. Nothing else is ever repeated.
    for haste in HASTE:
        trial = Trial(cluster, program)
        moments = [part * haste * work_s for part in parts]
        for moment in moments:
            trial.displace(moment, chance)
        print(f"of {work_s:.2f} s of work, displaced at", *(f"{s:.2f}" for s in moments), end=" ")
        print("from", *trial.places)
        assert trial.result() == expected
        if trial.count("Checkpoints") == DISPLACEMENTS:
            break
    assert trial.count("Checkpoints") == DISPLACEMENTS
    assert "-N2" in program.options or len(set(trial.places)) > 1


@pytest.mark.quick
def test_the_manual_has_every_row():
    manual = (HERE.parents[1] / "docs" / "checkpoints-tested.md").read_text()
    assert [row.name for row in read_table() if f"| `{row.name}` |" not in manual] == []
