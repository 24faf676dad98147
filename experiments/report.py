"""Tables and plots of scored rows."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from scipy.special import entr

from ads.io.atomic import write_text
from ads.metrics import mean_and_error
from experiments.evaluation import Scores

Published = Mapping[str, Mapping[int, str]]


def write_csv(path: Path, scores: Scores) -> None:
    """A line for each row and metric. Times are left out, so that equal runs give equal files."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", "measure", "budget", "metric", "mean", "standard_error", "count"])
    for row, arrays in scores:
        for metric, values in sorted(arrays.items()):
            if values.ndim == 1 and metric != "seconds":
                figures = (f"{figure:.6g}" for figure in mean_and_error(values))
                writer.writerow(
                    [row.method, row.measure, row.budget, metric, *figures, len(values)]
                )
    write_text(path, text.getvalue())


def write_markdown(path: Path, parts: Sequence[str]) -> None:
    text = "\n\n".join(parts) + "\n"
    write_text(path, text)
    print(text)


def markdown(header: Sequence[object], lines: Sequence[Sequence[object]]) -> str:
    cells = [header, ["---"] * len(header), *lines]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in cells)


def cell(values: np.ndarray, digits: int) -> str:
    mean, error = mean_and_error(values)
    return f"{mean:.{digits}f} ({error:.{digits}f})" if len(values) > 1 else f"{mean:.{digits}f}"


def by_budget(scores: Scores, metric: str, digits: int, published: Published | None = None) -> str:
    """A line a method and a column a budget, each cell the mean (standard error)."""
    budgets = sorted({row.budget for row, _ in scores})
    lines: list[list[object]] = []
    for method, own in _methods(scores).items():
        cells = {row.budget: cell(arrays[metric], digits) for row, arrays in own}
        lines.append([method, len(own[0][1][metric]), *(cells.get(b, "") for b in budgets)])
    for method, figures in (published or {}).items():
        lines.append([f"{method}, as published", "", *(figures.get(b, "") for b in budgets)])
    return markdown([f"Method, {scores[0][0].measure}", "n", *budgets], lines)


def by_metric(scores: Scores, metrics: Mapping[str, tuple[str, int]]) -> str:
    """A line a row. `metrics` maps each column's title to its metric and digits."""
    lines = [
        [row.method, row.budget, len(arrays["calls"]), round(arrays["calls"].mean())]
        + [cell(arrays[metric], digits) for metric, digits in metrics.values()]
        for row, arrays in scores
    ]
    return markdown(["Method", "Budget", "n", "Network calls", *metrics], lines)


def plot_curves(ax: Axes, scores: Scores, metric: str, against_calls: bool = False) -> None:
    for i, (method, own) in enumerate(_methods(scores).items()):
        x = [arrays["calls"].mean() if against_calls else row.budget for row, arrays in own]
        y, error = zip(*(mean_and_error(arrays[metric]) for _, arrays in own), strict=True)
        style = "--" if "paper" in method else "-"
        ax.errorbar(
            x, y, error, fmt="osD^v<>"[i % 7] + style, label=method, capsize=2, markersize=4
        )
    ax.set_xlabel("Network calls for each input" if against_calls else scores[0][0].measure)
    ax.grid(alpha=0.3)


def line_distribution(masks: np.ndarray) -> Figure:
    """The paper's Figure 7: each input's columns, and how often each column is chosen."""
    chosen = masks.any(1)
    share = chosen.mean(0)
    bits = (entr(share) + entr(1 - share)).mean() / np.log(2)
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    top.imshow(chosen, cmap="gray", aspect="auto", interpolation="nearest")
    top.set(ylabel="Input", title=f"Chosen lines: mean entropy {bits:.2f} bits a line")
    bottom.bar(np.arange(len(share)), share, width=1)
    bottom.set(xlabel="Line", ylabel="Share chosen", ylim=(0, 1))
    return figure


def _methods(scores: Scores) -> dict[str, Scores]:
    grouped: dict[str, Scores] = {}
    for row, arrays in scores:
        grouped.setdefault(row.method, []).append((row, arrays))
    return grouped


def logarithmic(ax: Axes, axes: str) -> None:
    """Log scales for "x", "y" or both, labelled with plain numbers that do not collide."""
    for name in axes:
        ax.set(**{f"{name}scale": "log"})
        axis = ax.xaxis if name == "x" else ax.yaxis
        decades = np.ptp(np.log10(axis.get_view_interval()))
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
