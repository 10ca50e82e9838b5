"""Line plots for the docs."""

from collections.abc import Mapping
from pathlib import Path


def draw(
    file: Path,
    lines: Mapping[str, Mapping[int, float]],
    x_label: str,
    y_label: str,
    top: float | None = None,
) -> None:
    # Imported here, as only a run that draws needs the `plots` group installed.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, points in lines.items():
        axes.plot(list(points), list(points.values()), marker="o", markersize=4, label=name)
    ticks = sorted({x for points in lines.values() for x in points})
    axes.set(xscale="log", xlabel=x_label, ylabel=y_label, ylim=(0, top))
    axes.set_xticks(ticks, [f"{x:,}" for x in ticks])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(file, dpi=130)
