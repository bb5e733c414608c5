"""sbatch --explain, which needs no cluster."""

import pytest

from harness.real_scripts import blocks_that_slurm_parses, script_of

SCRIPT = """\
#!/bin/bash
#SBATCH -J "first try" -N2 -n4 --mem=1.5G
#SBATCH --time=2h --gres=gpu:a100:2
#SBATCH --array=1-10%2 --share
##SBATCH --exclusive
#SBTACH -c2
module load gcc
#SBATCH -p late
"""

EXPLANATION = """\
job.sh asks for:
  Name        first try
  Partition   short
  Array       1-10, 2 at a time
  Nodes       2
  Tasks       4
  CPUs        1 for each task
  Memory      100M for each CPU
  Devices     2 gpu:a100 on each node
  Time        02:00:00
  Folder      /tmp
  Output      slurm-%A_%a.out
  Errors      with the output

Options in force:
  job.sh:2: --job-name=first try
  job.sh:2: --nodes=2
  job.sh:2: --ntasks=4
  job.sh:3: --time=2h
  job.sh:3: --gres=gpu:a100:2
  job.sh:4: --array=1-10%2
  SBATCH_PARTITION: --partition=short
  the command line: --chdir=/tmp
  the command line: --mem-per-cpu=100

Options that count for nothing:
  job.sh:2: --mem=1.5G gives way to --mem-per-cpu from the command line
  job.sh:4: --oversubscribe has no effect, because jobs share nodes anyway, and CPUs never

Lines that are not read:
  job.sh:6: this line is ignored, because it does not begin with #SBATCH
  job.sh:8: this line is ignored, because it comes after the first command, on line 7

Lines that are commented out:
  job.sh:5: this line is ignored, because it does not begin with #SBATCH
"""


@pytest.fixture
def host(make_cluster):
    return make_cluster(start=False)


def explain(host, script):
    return host.run("jane", "sbatch", "--explain", input=script, check=False)


def test_it_says_what_counts_and_what_does_not(host):
    argv = ("sbatch", "--explain", "-D/tmp", "--mem-per-cpu=100", "job.sh")
    pasted = SCRIPT.replace(" --", "\u00a0–").replace('"first try"', "“first try”")
    for saved in (SCRIPT, "\ufeff" + pasted.replace("\n", "\r\n")):
        host.write("jane", "job.sh", saved.encode())
        result = host.run("jane", *argv, env={"SBATCH_PARTITION": "short"})
        assert (result.stdout, result.stderr) == (EXPLANATION, "")


def test_it_fails_only_if_the_script_does_not_parse(host):
    for line, cause in [
        ("hetjob", "standard input:2: hetjob is not supported"),
        ("--container-image=ubuntu", "--container is not supported"),
        ("--cpus-per-gpu=2", "--cpus-per-gpu needs GPUs"),
    ]:
        result = explain(host, script_of([f"#SBATCH {line}"]))
        assert result.returncode == 0 and f"It would be refused:\n  {cause}" in result.stdout
    result = explain(host, script_of(["#SBATCH --mailtype=END"]))
    assert (result.returncode, result.stdout) == (255, "")
    assert "input:2: unknown option --mailtype; did you mean --mail-type?" in result.stderr


def test_every_real_script_that_slurm_parses_is_accepted(host):
    refused = []
    for lines in blocks_that_slurm_parses():
        result = explain(host, script_of(lines))
        if result.returncode != 0 or "It would be refused" in result.stdout:
            refused.append((lines, result.stderr or result.stdout.splitlines()[-1]))
    assert refused == []
