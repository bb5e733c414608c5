import argparse
import contextlib
import os
import subprocess
import sys

from harness import Cluster, open_testbed

from .accounts import ACCOUNTS
from .cases import CASES, Case, clear
from .contenders import SITE, SLURM, Contender, slurm, sublet
from .duels import DUELS, Duel
from .report import DuelSamples, Samples, duel_table, lay_out, table
from .scale import SCALE_TRIALS, Settings

TRIALS = [*SCALE_TRIALS, ACCOUNTS]
TITLES = (
    {case.name: case.title for case in CASES}
    | {duel.name: duel.title for duel in DUELS}
    | {trial.name: trial.title for trial in TRIALS}
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description="Compares Sublet with a tuned Slurm, and its checkpoints with stock CRIU's.",
        epilog="cases:\n" + "\n".join(f"  {name:22}{title}" for name, title in TITLES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="by default, all of them")
    parser.add_argument("--samples", type=int, default=9, metavar="N", help="for each case (9)")
    parser.add_argument("--no-slurm", action="store_true", help="leave Slurm out")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(TITLES):
        parser.error(f"there is no case called {min(unknown)}; --help lists them")
    if arguments.samples < 1:
        parser.error("--samples must be at least 1")
    return arguments


def measure(case: Case, contender: Contender, count: int) -> list[float]:
    if contender.name == SLURM and case.most_slurm_samples:
        count = min(count, case.most_slurm_samples)
    print(f"{case.name}, {contender.name} (ms):", end="", file=sys.stderr, flush=True)
    seconds = []
    for _ in range(count):
        seconds.append(case.sample(contender))
        print(f" {seconds[-1] * 1000:.1f}", end="", file=sys.stderr, flush=True)
        clear(contender.cluster)
    print(file=sys.stderr)
    return seconds


def settle(cluster: Cluster) -> None:
    """Neither side shall pay for the removal of the other's image."""
    cluster.wait_until(lambda: not any(cluster.dir.glob("spool/*/trash/*")), "the trash to go")
    subprocess.run(["sync", "--file-system", cluster.folder], check=True)


def fight(duel: Duel, cluster: Cluster, count: int) -> DuelSamples:
    samples: DuelSamples = {figure: ([], []) for figure in duel.figures}
    print(f"{duel.name}, Sublet:rival (ms):", end="", file=sys.stderr, flush=True)
    for _ in range(count):
        ours = duel.ours(cluster)
        clear(cluster)
        settle(cluster)
        theirs = duel.theirs(cluster.testbed)
        settle(cluster)
        for figure, own, rival in zip(duel.figures, ours, theirs, strict=True):
            samples[figure][0].append(own)
            samples[figure][1].append(rival)
            print(f" {own * 1000:.0f}:{rival * 1000:.0f}", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    return samples


def describe_machine() -> str:
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} CPUs, {gib:.0f} GiB, Linux {os.uname().release}"


def compare(cases: list[Case], duels: list[Duel], settings: Settings) -> None:
    testbed = settings.testbed
    with contextlib.ExitStack() as stack:
        # Slurm's ports are fixed, so it takes them before Sublet chooses one.
        peers = [stack.enter_context(slurm(testbed))] if cases and settings.with_slurm else []
        cluster = stack.enter_context(Cluster(testbed, SITE))
        contenders = [sublet(cluster), *peers]
        samples: Samples = {
            case.name: {each.name: measure(case, each, settings.samples) for each in contenders}
            for case in cases
        }
        duel_samples: DuelSamples = {}
        for duel in duels:
            duel_samples |= fight(duel, cluster, settings.samples)
        print(f"\n{' against '.join(each.version for each in contenders)}")
        if samples:
            print(f"\n{table(cases, samples)}")
        if duel_samples:
            print(f"\n{duel_table(duel_samples)}")


def main() -> None:
    arguments = parse_arguments()
    chosen = arguments.cases or TITLES
    cases = [case for case in CASES if case.name in chosen]
    duels = [duel for duel in DUELS if duel.name in chosen]
    with open_testbed() as testbed:
        settings = Settings(testbed, arguments.samples, not arguments.no_slurm)
        if cases or duels:
            compare(cases, duels, settings)
        rows = [list(row) for each in TRIALS if each.name in chosen for row in each.run(settings)]
    if rows:
        print(f"\n{lay_out([['', 'Sublet', 'Against', 'Target'], *rows], '')}")
    print(describe_machine())


if __name__ == "__main__":
    try:
        main()
    except (AssertionError, subprocess.CalledProcessError) as failure:
        sys.exit(f"\nThe benchmark failed: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
