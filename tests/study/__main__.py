import argparse
import json
import subprocess
import sys
from pathlib import Path

from harness.testbed import build_tree

from .chart import POLICIES, draw
from .condo import write_condo


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./run study",
        description="Makes a condo of Curie, and replays its trace under each way of sharing.",
        epilog="Other options, written as --dump-rate=1G, go to sublet sim.",
        allow_abbrev=False,
    )
    parser.add_argument("trace", type=Path, help="CEA-Curie-2011-2.1-cln.swf, plain or as .xz")
    parser.add_argument("--groups", type=int, default=20, metavar="N", help="that own nodes (20)")
    parser.add_argument("--owned", type=int, default=50, metavar="PERCENT", help="of nodes (50)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the figures, as SVG")
    arguments, sim_options = parser.parse_known_args()
    if arguments.groups < 1 or not 0 < arguments.owned <= 100:
        parser.error("--groups must be at least 1, and --owned from 1 to 100")
    if not arguments.trace.is_file():
        parser.error(f"{arguments.trace} is missing; the Parallel Workloads Archive has the trace")

    folder = build_tree() / "study"
    folder.mkdir(exist_ok=True)
    config, owners = folder / "site.conf", folder / "owners"
    write_condo(arguments.trace, arguments.groups, arguments.owned / 100, config, owners)
    site = ["--config", config, "--owners", owners]
    sim = [build_tree() / "bin/sublet", "sim", *site, *sim_options, "--json", arguments.trace]
    replay = subprocess.run(sim, stdout=subprocess.PIPE, text=True)
    if replay.returncode != 0:
        sys.exit(replay.returncode)
    print(replay.stdout, end="")
    if arguments.chart:
        results = json.loads(replay.stdout)
        if not POLICIES.keys() <= results.keys():
            parser.error("the chart needs all three ways of sharing")
        draw(results, arguments.chart)


main()
