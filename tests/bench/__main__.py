import argparse
import contextlib
import os
import subprocess
import sys

from harness import open_testbed

from .cases import CASES, Case, clear
from .contenders import SLURM, Contender, slurm, sublet
from .report import Samples, table


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description="Runs the same commands against Sublet and a tuned Slurm, and compares them.",
        epilog="cases:\n" + "\n".join(f"  {case.name:22}{case.title}" for case in CASES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="by default, all of them")
    parser.add_argument("--samples", type=int, default=9, metavar="N", help="for each case (9)")
    parser.add_argument("--no-slurm", action="store_true", help="measure Sublet alone")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - {case.name for case in CASES}:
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


def describe_machine() -> str:
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} CPUs, {gib:.0f} GiB, Linux {os.uname().release}"


def main() -> None:
    arguments = parse_arguments()
    cases = [case for case in CASES if case.name in arguments.cases or not arguments.cases]
    with contextlib.ExitStack() as stack:
        testbed = stack.enter_context(open_testbed())
        # Slurm's ports are fixed, so it takes them before Sublet chooses one.
        peers = [] if arguments.no_slurm else [stack.enter_context(slurm(testbed))]
        contenders = [stack.enter_context(sublet(testbed)), *peers]
        samples: Samples = {
            case.name: {each.name: measure(case, each, arguments.samples) for each in contenders}
            for case in cases
        }
        print(f"\n{' against '.join(each.version for each in contenders)}; {describe_machine()}\n")
        print(table(cases, samples))


if __name__ == "__main__":
    try:
        main()
    except (AssertionError, subprocess.CalledProcessError) as failure:
        sys.exit(f"\nThe benchmark failed: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
