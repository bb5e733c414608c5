"""--help, the man pages and bash completion, as they are installed."""

import contextlib
import os
import pty
import re
import select
import string
import subprocess

import pytest

from harness import Cluster

COMPLETE = r"""
source "$1/share/bash-completion/completions/$2"
COMP_LINE=$3 COMP_POINT=${#3}
_sublet_complete "$2"
printf '%s\n' "${COMPREPLY[@]}"
"""
HOSTILE_NAME = "$(touch ran) `touch ran`;*"


def printed(*argv):
    result = subprocess.run(argv, env={}, capture_output=True, text=True)
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def commands(testbed):
    """Each as its words, such as ["sublet", "up"]."""
    programs = [[path.name] for path in sorted((testbed.prefix / "bin").iterdir())]
    listing = printed(testbed.prefix / "bin/sublet", "--help")
    return programs + [["sublet", name] for name in re.findall(r"^  ([a-z]\S*)", listing, re.M)]


@pytest.fixture(scope="module")
def site(testbed):
    with Cluster(testbed) as cluster:
        cluster.sbatch("jane", "-H", "-J", HOSTILE_NAME, "--wrap=true")
        cluster.sbatch("jane", "-H", "-J", "solve", "--array=1-3", "--wrap=true")
        cluster.sbatch("gus", "-H", "--wrap=true")
        cluster.write("jane", "job.sh", "")
        yield cluster


def page_of(testbed, words):
    return testbed.prefix / "share/man/man1" / f"{'-'.join(words)}.1"


def rendered(page):
    return re.sub(".\b", "", printed("/usr/bin/mandoc", "-T", "ascii", "-O", "width=1000", page))


def offers(site, line):
    script = ["bash", "-uc", COMPLETE, "bash", site.testbed.prefix, line.split()[0], line]
    result = site.run("jane", *script)
    assert result.stderr == ""
    return set(result.stdout.splitlines()) - {""}


def known_options(argv):
    """The parser names the options that begin with a letter, when it complains of that prefix."""
    found = set()
    for letter in string.ascii_lowercase + "FN":
        answer = printed(*argv, "--help", f"--{letter}=1", f"--{letter}").splitlines()[0]
        if "ambiguous" in answer:
            found.update(re.findall(r"--[\w-]+", answer.split("one of")[1]))
        elif named := re.search(r"(--[\w-]{2,}) (needs a|takes no|is not supported)", answer):
            found.add(named[1])
    return found


def test_every_command_has_a_page_without_faults(testbed, commands):
    pages = [page_of(testbed, words) for words in commands]
    assert sorted(pages) == sorted(pages[0].parent.iterdir())
    assert printed("/usr/bin/mandoc", "-T", "lint", "-W", "warning", *pages) == ""
    for page in pages:
        assert re.search(rf"NAME\n +{page.stem} - \w.*SYNOPSIS.*SEE ALSO", rendered(page), re.S)


def test_every_option_is_in_the_help_the_page_and_the_completion(testbed, commands, site):
    for words in commands:
        argv = [testbed.prefix / "bin" / words[0], *words[1:]]
        help_text = printed(*argv, "--help")
        working = set(re.findall(r"^  (?:-., |    |)(--[\w-]+)", help_text.split(":\n")[0], re.M))
        mentioned = set(re.findall(r"--[\w-]+", help_text))
        assert "--help" in working and known_options(argv) <= mentioned, words
        assert mentioned <= set(re.findall(r"--[\w-]+", rendered(page_of(testbed, words)))), words
        offered = offers(site, " ".join([*words, "--"]))
        assert {option.rstrip("=") for option in offered} == working, words


@pytest.mark.parametrize(
    "page, passage",
    [
        ("sbatch", r"OPTIONS.* -t, --time=DURATION\s+stop the job"),
        ("sbatch", r"ENVIRONMENT.* SBATCH_TIMELIMIT\s+sets --time\n"),
        ("sbatch", r"OTHER SPELLINGS.* --workdir\s+the same as --chdir"),
        ("srun", r"REFUSED OPTIONS.*--array \(-a\).*give it to sbatch"),
        ("squeue", r"FIELDS.* %T State"),
        ("scontrol", r"COMMANDS.* hold JOB"),
        ("sublet", r"SEE ALSO.* sbatch\(1\).* sublet-why\(1\)"),
    ],
)
def test_a_page_has_its_sections(testbed, page, passage):
    assert re.search(passage, rendered(page_of(testbed, [page])), re.S)


@pytest.mark.parametrize(
    "line, expected",
    [
        ("sbatch --parti", "--partition="),
        ("sbatch --partition=", "default_cpu foo"),
        ("sbatch -Hp foo,d", "foo,default_cpu"),
        ("sbatch --checkpoint o", "on off"),
        ("sbatch -J j", ""),
        ("sbatch -J name j", "job.sh"),
        ("sbatch job.sh --ti", ""),
        ("srun -w n", "n1 n2 n3 n4"),
        ("srun -n2 sbatc", "sbatch"),
        ("scancel ", "1 2"),
        ("scancel 1 ", "1 2"),
        ("squeue -u fio", "fiona"),
        ("squeue -t pe", "PENDING"),
        ("squeue -O JobID,worKd", "JobID,WorkDir"),
        ("sacct --format=maxrs", "MaxRSS"),
        ("sinfo -t i", "idle"),
        ("scontrol rel", "release"),
        ("scontrol release ", "1 2"),
        ("scontrol -o show part", "partition"),
        ("scontrol show partition f", "foo"),
        ("scontrol show node n1", "n1"),
        ("scontrol update NodeName=", "n1 n2 n3 n4"),
        ("sublet e", "env evacuate"),
        ("sublet why ", "1 2"),
        ("sublet sim --policy ", "easy fcfs"),
    ],
)
def test_completion_offers(site, line, expected):
    words = set(expected.split())
    offered = offers(site, line)
    assert offered == words or (
        words and words < offered and line.startswith(("sacct", "scontrol"))
    )


@pytest.mark.parametrize("command", ["squeue", "sinfo"])
def test_the_states_that_are_offered_are_accepted(site, command):
    site.run("jane", command, "-t", ",".join(offers(site, f"{command} -t ")))


def test_at_a_prompt_a_name_that_a_user_chose_stays_text(site):
    terminal, far_end = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), far_end)
    shell = site.spawn("jane", "bash", "--norc", "-i", env={"TERM": "dumb"}, **streams)
    os.close(far_end)
    typed = (
        f"source {site.testbed.prefix}/share/bash-completion/completions/squeue\n"
        "squeue --nohe\t--partit\tde\t--name=\\$\t-o %i:%j >found; exit\n"
    )
    os.write(terminal, typed.encode())

    def has_exited():
        with contextlib.suppress(OSError):  # The far end has closed.
            if select.select([terminal], [], [], 0)[0]:
                os.read(terminal, 1 << 16)
        return shell.poll() is not None

    site.wait_until(has_exited, "the shell to exit")
    os.close(terminal)
    assert (site.work("jane") / "found").read_text() == f"1:{HOSTILE_NAME}\n"
    assert not (site.work("jane") / "ran").exists()
