"""How often the 90% interval holds the truth, and how well `std` ranks the errors."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from experiments.evaluation import SWEPT, Row, evaluate, launch, parser_for
from experiments.sweep import Arrays

# Each set's prior, and its measures and budgets.
SETS = {
    "mnist": ("mnist", [("pixels", 25), ("pixels", 100), ("columns", 8)]),
    "cats": ("models/cats", [("boxes:4", 50), ("boxes:4", 125)]),
    "ixi": ("brain-mri", [("kspace-lines", 32), ("kspace-lines", 16)]),
}
SIZES: dict[str, dict[str, Any]] = {
    "quick": {"counts": {"mnist": 64, "cats": 24, "ixi": 12}},
    "full": {"counts": {"mnist": 500, "cats": 300, "ixi": 550}},
}


def score_intervals(row: Row, signals: np.ndarray, seeds: list[int]) -> Arrays:
    """At the places that are neither measured nor constant background, where there are any."""
    from ads.acquire.uncertainty import foreground

    result = row.run(signals, seeds)
    is_complex = result.magnitude is not None
    truth = np.abs(signals) if is_complex else result.target
    judged = foreground(truth) & (is_complex | ~result.mask[..., None])
    low, high = result.interval(0.9)
    held, error = (low <= truth) & (truth <= high), np.abs(result.image - truth)
    places = [(i, where) for i, where in enumerate(judged) if where.sum() > 1]
    return {
        "calls": np.full(len(places), result.network_calls),
        "coverage": np.array([100 * held[i][where].mean() for i, where in places]),
        "rank": np.array([spearmanr(result.std[i][w], error[i][w])[0] for i, w in places]),
    }


def experiment(arguments: Namespace) -> None:
    from ads.sensing.phase import with_smooth_phase
    from experiments import report
    from experiments.data import load_images

    scores = []
    for name in arguments.sets:
        prior, budgets = SETS[name]
        signals = load_images(
            name, "test", arguments.data, arguments.count or arguments.counts[name]
        )
        if name == "ixi":
            signals = with_smooth_phase(signals[..., 0])[..., None]
        rows = [Row(f"{name}, {m}", m, budget, prior, score_intervals) for m, budget in budgets]
        scores += evaluate(rows, signals, arguments)
    report.write_csv(arguments.out / "table.csv", scores)
    columns = {"Coverage, %": ("coverage", 1), "Rank correlation": ("rank", 2)}
    parts = ["# The default's 90% intervals", "Mean (standard error) over test signals."]
    report.write_markdown(arguments.out / "table.md", [*parts, report.by_metric(scores, columns)])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("uncertainty", __doc__, SWEPT)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
