"""Curie as a condo. It had no owners, so they are made up by a rule."""

import lzma
from collections import Counter
from pathlib import Path

NODES, NODE_CPUS, NODE_MEMORY = 5832, 16, "64G"  # The trace's 93,312 CPUs, as thin nodes.


def work_by_group(trace: Path) -> Counter[int]:
    """CPU-seconds, as logged."""
    work: Counter[int] = Counter()
    with lzma.open(trace) if trace.suffix == ".xz" else trace.open("rb") as lines:
        for fields in map(bytes.split, lines):
            if fields and not fields[0].startswith(b";"):
                work[int(fields[12])] += max(int(fields[3]), 0) * max(int(fields[4]), 0)
    return work


def write_condo(trace: Path, owner_count: int, owned: float, config: Path, owners: Path) -> None:
    """The groups that did the most work own this part of the nodes, in proportion to their work."""
    groups = work_by_group(trace).most_common(owner_count)
    total = sum(work for _, work in groups)
    lines = [
        f"NodeName=n[1-{NODES}] CPUs={NODE_CPUS} RealMemory={NODE_MEMORY}",
        "PartitionName=guests Nodes=ALL Default=YES",
    ]
    first = 1
    for group, work in groups:
        count = max(int(NODES * owned * work / total), 1)
        nodes = f"n[{first}-{first + count - 1}]"
        lines.append(f"PartitionName=lab{group} Nodes={nodes} Owner=lab{group}")
        first += count
    config.write_text("".join(f"{line}\n" for line in lines))
    owners.write_text("".join(f"{group} lab{group}\n" for group, _ in groups))
