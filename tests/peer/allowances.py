"""How far two answers may differ, by the name of a row of docs/differences.md."""

import re
from typing import NamedTuple


class Answer(NamedTuple):
    status: int
    stdout: str
    complains: bool  # Whether there is anything on stderr.

    def __str__(self):
        return f"exit status {self.status}\n{self.stdout}"


def alike_without(pattern):
    """They are the same once each match of the pattern, and the spacing, is taken out."""

    def rest(answer):
        return answer._replace(stdout=re.sub(pattern, "", answer.stdout, flags=re.M).split())

    return lambda ours, theirs: rest(ours) == rest(theirs)


def is_refusal(answer):
    return answer.status != 0 and answer.complains and not answer.stdout


def only_we_refuse(ours, theirs):
    return is_refusal(ours)


def both_refuse(ours, theirs):
    return is_refusal(ours) and is_refusal(theirs)


def only_we_accept(ours, theirs):
    return ours.status == 0 and not ours.complains and is_refusal(theirs)


def same_rows(ours, theirs):
    mine, other = (
        each._replace(stdout=sorted(each.stdout.splitlines())) for each in (ours, theirs)
    )
    return mine == other


# Their values differ by other rows, or name the host.
UNLIKE_KEYS = {"Priority", "QOS", "PreemptMode", "NodeHostName"}


def spelt_as_ours(value):
    return re.sub(r"^(\d+)-\1$", r"\1", value).replace("4294967294", "%a")


def shared_keys_agree(ours, theirs):
    mine, other = (dict(re.findall(r"(\S+?)=(\S*)", each.stdout)) for each in (ours, theirs))
    shared = (mine.keys() & other.keys()) - UNLIKE_KEYS
    agree = all(mine[key] == spelt_as_ours(other[key]) for key in shared)
    return agree and len(shared) >= 0.75 * len(mine) and ours.status == theirs.status == 0


VARIES_IN_SLURM = "Rows that sort alike"  # From one run to the next.

ALLOWANCES = {
    "Errors": only_we_refuse,
    "Exit status": both_refuse,
    "Requests that can never run": only_we_refuse,
    "Lenient input": only_we_accept,
    "scontrol requeue": only_we_accept,
    "scontrol show": shared_keys_agree,
    VARIES_IN_SLURM: same_rows,
    "Hidden partitions": alike_without(r"^.*\bfoo\b.*$"),
    "Running steps": alike_without(r"^.* (jane|gus) .*$"),
    "Priority": alike_without(
        r"(?<=\|)(0|1000)(?=\|)|(?<=\b9\d)\d\b|(?<=\b100)[01]\b|0\.\d{14}|normal|\(null\)"
    ),
    "QOS": alike_without(r" (normal|\(null\))$"),
    "CPUs of a waiting job": alike_without(r"\d+(?= 500M)"),
    "Tasks on nodes": alike_without(r" \d$"),
    "Defaults": alike_without(r"\d+$"),
    "--time": alike_without(r"10:30|11:00"),
    "--version": alike_without(r"-wlm"),
}
