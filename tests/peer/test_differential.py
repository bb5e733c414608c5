"""The same command lines on Sublet and on Slurm give the same answers, times and ids aside."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest

import standing_jobs
from allowances import ALLOWANCES, VARIES_IN_SLURM, Answer
from harness.testbed import REPOSITORY

# Only the weight that needs neither a clock nor Slurm's accounting daemon.
SETTINGS = """\
PriorityType=priority/multifactor
PriorityWeightAge=0
PriorityWeightFairshare=0
PriorityWeightQOS=0
PriorityWeightPartition=1000
"""

# shown IDS [FORMAT] prints what became of jobs, and queued [FORMAT] what sbatch has just queued.
FUNCTIONS = """\
set -o pipefail
shown() { squeue -h -t all -j "$1" -S i -o "${2:-%T %r}"; }
queued() { read -r _ _ _ id && shown "$id" "${1:-%P %j %T %r %D %C %m %l}" && scancel "$id"; }
"""

LINE_PATIENCE_S = 20

MASKS = [
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", "YYYY-MM-DDTHH:MM:SS"),
    (r"^\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}$", "DATE"),
    (r"(?<![\d:])\d:\d\d(?![\d:])", "M:SS"),  # Time used. No limit here is that short.
    (r"\b(5\d|1-23:5\d):\d\d\b", "LEFT"),
    (r"RunTime=\S+", "RunTime=USED"),
    (r"(?<=^Submitted batch job )\d+$", "ID"),
]


class Line(NamedTuple):
    section: str
    user: str
    text: str
    row: str | None

    def __str__(self):
        return f"{self.user}$ {self.text}"


def read_lines():
    section = None
    for line in Path(__file__).with_name("command_lines.txt").read_text().splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif match := re.fullmatch(r"(\w+)\$ (.*?)(?: +## (.*))?", line):
            yield Line(section, *match.groups())
        else:
            assert not line or line.startswith("#"), line


LINES = list(read_lines())


def answer(cluster, line):
    shell = ["timeout", LINE_PATIENCE_S, "bash", "-c", FUNCTIONS + line.text]
    result = cluster.run(line.user, *shell, input="", check=False)
    stdout = result.stdout.replace(str(cluster.folder), "/FOLDER")
    for pattern, mask in MASKS:
        stdout = re.sub(pattern, mask, stdout, flags=re.MULTILINE)
    if line.text.startswith("sbatch --parsable"):
        stdout = re.sub(r"^\d+", "ID", stdout)
    return Answer(result.returncode, stdout, bool(result.stderr)), result.stderr


def play(cluster):
    standing_jobs.submit(cluster)
    standing_jobs.wait_until_settled(cluster)
    answers = {}
    for before, line in zip([LINES[0], *LINES], LINES):
        # On Slurm a job lingers after its srun, and the next might say that it has to wait.
        if line.section == "steps" or (before.section, line.section) == ("control", "submissions"):
            cluster.wait_for_empty_queue()
        answers[line] = answer(cluster, line)
    return answers


@pytest.fixture(scope="module")
def answers(make_pair):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(play, make_pair(extra=SETTINGS)))


def test_the_lines_are_many_and_distinct():
    assert len({(line.user, line.text) for line in LINES}) == len(LINES) >= 200


def test_each_allowance_is_used_and_is_a_row_of_the_page_of_differences():
    page = (REPOSITORY / "docs/differences.md").read_text().replace("`", "")
    assert {line.row for line in LINES} - {None} == set(ALLOWANCES)
    assert set(ALLOWANCES) <= set(re.findall(r"^\| (.*?) \|", page, re.MULTILINE))


@pytest.mark.parametrize("line", LINES, ids=str)
def test_line(answers, line, record_property):
    (ours, our_stderr), (theirs, their_stderr) = (by_line[line] for by_line in answers)
    both = f"{line}\n--- Sublet: {ours}{our_stderr}--- Slurm: {theirs}{their_stderr}"
    if line.row is None and ours != theirs:
        pytest.fail(both, pytrace=False)
    if line.row not in (None, VARIES_IN_SLURM) and ours == theirs:
        pytest.fail(f"it needs no exception: {both}", pytrace=False)
    if line.row and not ALLOWANCES[line.row](ours, theirs):
        pytest.fail(f'it differs by more than "{line.row}": {both}', pytrace=False)
    record_property("tally", f"excepted: {line.row}" if line.row else "identical")
