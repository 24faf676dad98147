"""The paper's Table 1 and Figures 4 and 7, with our default beside them."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from experiments.evaluation import (
    Row,
    evaluate,
    launch,
    paper_note,
    paper_options,
    parser_for,
    score_images,
)

POLICIES = ("entropy", "data-variance", "random")
SIZES: dict[str, dict[str, Any]] = {
    "quick": {
        "count": 32,
        "pixels": [25, 100],
        "columns": [8],
        "paper_count": 2,
        "paper_steps": 100,
        "paper_particles": 4,
    },
    "full": {"count": 500, "pixels": [10, 25, 50, 100, 250, 500], "columns": [2, 4, 8, 16, 24]},
}


def experiment(arguments: Namespace) -> None:
    from matplotlib.figure import Figure

    from ads.io.plots import save_figure
    from experiments import report
    from experiments.data import load_images
    from experiments.published import published

    presets = {
        "fast": (arguments.prior, {}, None),
        "paper": (arguments.paper_prior, paper_options(arguments), arguments.paper_count),
    }
    rows = [
        Row(
            f"{name}, {policy}",
            measure,
            budget,
            prior,
            score_images,
            options | {"policy": policy},
            n,
        )
        for name, (prior, options, n) in presets.items()
        for policy in POLICIES
        for measure in ("pixels", "columns")
        for budget in getattr(arguments, measure)
    ]
    scores = evaluate(
        rows, load_images("mnist", "test", arguments.data, arguments.count), arguments
    )
    report.write_csv(arguments.out / "table.csv", scores)
    parts = [
        "# Table 1: MAE on [-1, 1], MNIST test digits",
        f"Mean (standard error). `fast` runs on {arguments.prior}, and `paper` on "
        f"{arguments.paper_prior}; only `fast` is clipped and projected.{paper_note(arguments)}",
    ]
    measures = [measure for measure in ("pixels", "columns") if getattr(arguments, measure)]
    figure = Figure(figsize=(5 * len(measures), 4), layout="constrained")
    for ax, measure in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True
    ):
        own = [(row, arrays) for row, arrays in scores if row.measure == measure]
        parts.append(
            report.by_budget(own, "mae_normalised", 4, published("mae_normalised", measure))
        )
        report.plot_curves(ax, own, "mae_normalised")
        ax.set(ylabel="MAE")
        report.logarithmic(ax, "xy")
        ax.legend()
    save_figure(figure, arguments.out / "figure-4.png")
    for row, arrays in scores:
        if (row.measure, row.budget, row.options["policy"]) == ("columns", 8, "entropy"):
            name = f"figure-7-{row.method.split(',')[0]}.png"
            save_figure(report.line_distribution(arrays["mask"]), arguments.out / name)
    report.write_markdown(arguments.out / "table.md", parts)


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("mnist", __doc__)
    parser.add_argument("--prior", default="mnist")
    parser.add_argument("--paper-prior", default="mnist-ddim")
    parser.add_argument("--pixels", type=int, nargs="*", help="budgets in pixels")
    parser.add_argument("--columns", type=int, nargs="*", help="budgets in columns")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
