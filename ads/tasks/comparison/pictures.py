"""The picture of a comparison."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure

from ads.metrics import mean_and_error


def error_figure(
    budgets: Sequence[int], policies: Sequence[str], scores: Callable[[str, str], np.ndarray]
) -> Figure:
    """`scores(policy, metric)` is (budgets, signals). The first policy is the adaptive one."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    labels = {"mae": "Mean absolute error", "psnr": "PSNR, dB"}
    for ax, (metric, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for name, marker in zip(policies, "osD^v<>PX", strict=False):
            means, errors = zip(*map(mean_and_error, scores(name, metric)), strict=True)
            style = {"marker": marker, "linestyle": "-" if name == policies[0] else "--"}
            ax.errorbar(budgets, means, errors, label=name, capsize=2, **style)
        ax.set(xlabel="Measurements", ylabel=label, xscale="log")
        ax.set_xticks(budgets, map(str, budgets))
        ax.minorticks_off()
        ax.grid(alpha=0.3)
    figure.axes[0].legend()
    return figure
