"""A panel of bars for each headline figure."""

from pathlib import Path
from typing import Any, Mapping

from matplotlib import pyplot, rcParams  # type: ignore[import]

POLICIES = {
    "none": ("No sharing", "#8c8c8c"),
    "requeue": ("Kill and requeue", "#d55e00"),
    "checkpoint": ("Checkpoint", "#0072b2"),
}

# The title, the key, its factor, and the format of a bar's label.
PANELS = [
    ("Utilisation, by work that was kept", "utilisation", 100, "{:.1f}%"),
    ("Guests' lost work, in CPU-hours", "lost_cpu_h", 1, "{:,.0f}"),
    ("Owners' mean wait, in hours", "owner_mean_wait_s", 1 / 3600, "{:.2f}"),
    ("Guests' mean wait, in hours", "guest_mean_wait_s", 1 / 3600, "{:.2f}"),
]


def draw(results: Mapping[str, Any], path: Path) -> None:
    # The salt and the missing date make the file the same each time.
    rcParams.update({"svg.hashsalt": "sublet", "svg.fonttype": "none", "font.size": 10})
    rcParams["font.sans-serif"] = ["DejaVu Sans", "Verdana", "Arial"]
    figure, grid = pyplot.subplots(2, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
    names, colours = zip(*POLICIES.values())
    for axes, (title, key, factor, form) in zip(grid.flat, PANELS):
        values = [(results[policy][key] or 0) * factor for policy in POLICIES]
        bars = axes.barh(names, values, color=colours, height=0.65)
        axes.bar_label(bars, [form.format(value) for value in values], padding=4)
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
        axes.set_xlim(0, max(values) * 1.3 or 1)
        axes.set_xticks([])
        axes.tick_params(left=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    grid[0][0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None})
