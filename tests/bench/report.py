"""The tables of results."""

from statistics import median

from .cases import Case
from .contenders import SLURM, SUBLET
from .duels import Figure

Samples = dict[str, dict[str, list[float]]]  # Seconds, by case and then by contender.
DuelSamples = dict[Figure, tuple[list[float], list[float]]]  # Sublet's, and its rival's.

LEGEND = """\
Each cell is the median (least to most; number of samples). A reclaim or a start lasts from just
before sbatch to the script's first line; a guest's return, from the owner's sbatch until the guest
finds itself running; an array, until the queue is empty. On Slurm that guest starts from the top.
"No slower" is met if Sublet's median is at most its slowest sample with sleeping guests."""

DUEL_LEGEND = """\
The rival is stock CRIU, or for a job that is never displaced, the same program outside Sublet.
Sublet's image lasts from just before the owner's sbatch until a process of the guest dies, which
none does before it is synced; its restore, from just before the owner's scancel until every process
runs. Stock CRIU's are `criu dump --leave-stopped` with `sync` of its files, and `criu restore`
until every process runs. Both images leave the page cache first, and each word is checked after."""


def summary(seconds: list[float]) -> str:
    middle = median(seconds)
    unit, scale, digits = ("s", 1, 2) if middle >= 1 else ("ms", 1000, 1 if middle < 0.1 else 0)
    mid, low, high = (f"{s * scale:.{digits}f}" for s in (middle, min(seconds), max(seconds)))
    return f"{mid} {unit} ({low} to {high}; {len(seconds)})"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def target(case: Case, ratio: float | None, samples: Samples) -> str:
    if case.target_ratio and ratio:
        return f"{case.target_ratio}x: {verdict(ratio >= case.target_ratio)}"
    if case.no_slower_than and case.no_slower_than in samples:
        own, baseline = median(samples[case.name][SUBLET]), samples[case.no_slower_than][SUBLET]
        return f"no slower: {verdict(own <= max(baseline))} ({own / median(baseline):.2f} as long)"
    return ""


def row(case: Case, samples: Samples) -> list[str]:
    ours, theirs = samples[case.name][SUBLET], samples[case.name].get(SLURM)
    ratio = median(theirs) / median(ours) if theirs else None
    against = [summary(theirs), f"{ratio:.1f}x"] if theirs else ["-", "-"]
    return [case.title, summary(ours), *against, target(case, ratio, samples)]


def lay_out(rows: list[list[str]], legend: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows]
    return "\n".join([*lines, "", legend])


def table(cases: list[Case], samples: Samples) -> str:
    rows = [row(case, samples) for case in cases]
    return lay_out([["", SUBLET, SLURM, "Sooner", "Target"], *rows], LEGEND)


def duel_row(figure: Figure, ours: list[float], theirs: list[float]) -> list[str]:
    ratio, least = median(theirs) / median(ours), figure.target_ratio
    goal = f"{least:g}x: {verdict(ratio >= least)}" if least else ""
    return [figure.title, summary(ours), summary(theirs), f"{ratio:.3g}x", goal]


def duel_table(samples: DuelSamples) -> str:
    rows = [duel_row(figure, *sides) for figure, sides in samples.items()]
    return lay_out([["", SUBLET, "Rival", "Sooner", "Target"], *rows], DUEL_LEGEND)
