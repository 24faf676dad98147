"""The paper's Tables 2 and 4 to 10 and Figure 5, on CelebA or on cat faces in its place."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ads.errors import require
from experiments.evaluation import (
    Row,
    costs,
    evaluate,
    launch,
    loaded,
    paper_note,
    paper_options,
    parser_for,
)
from experiments.sweep import Arrays

BOXES = "boxes:4"
PAPER_BOXES = 1024
TABLES = {
    2: ("psnr", "PSNR of the mean", 2),
    4: ("mae", "MAE of the mean", 2),
    5: ("ssim", "SSIM of the mean", 3),
    6: ("lpips", "LPIPS of the mean", 3),
    7: ("samples_mae", "MAE across samples", 2),
    8: ("samples_psnr", "PSNR across samples", 2),
    9: ("samples_ssim", "SSIM across samples", 3),
    10: ("samples_lpips", "LPIPS across samples", 3),
}
SIZES: dict[str, dict[str, Any]] = {
    "quick": {
        "count": 8,
        "budgets": [200, 500],
        "paper_count": 1,
        "paper_steps": 100,
        "paper_particles": 4,
    },
    "full": {"count": 100, "budgets": [50, 100, 200, 300, 500]},
}


def score_photographs(row: Row, signals: np.ndarray, seeds: list[int], perceptual: bool) -> Arrays:
    from ads.metrics import quality
    from experiments.perceptual import lpips

    result = row.run(signals, seeds)
    low, high = result.value_range
    images = np.clip(np.concatenate([result.mean[:, None], result.samples], 1), low, high)
    scores = quality(np.broadcast_to(result.target[:, None], images.shape), images, high - low)
    del scores["mae_normalised"]
    if perceptual:
        truths, others = (2 * (a - low) / (high - low) - 1 for a in (result.target, images))
        scores["lpips"] = np.stack([lpips(*pair) for pair in zip(truths, others, strict=True)])
    of_mean = {name: values[:, 0] for name, values in scores.items()}
    across = {f"samples_{name}": values[:, 1:].mean(1) for name, values in scores.items()}
    pictures = {"target": result.target, "mean": images[:, 0]}
    pictures = {name: ((a - low) / (high - low)).astype(np.float16) for name, a in pictures.items()}
    return of_mean | across | costs(result) | pictures | {"mask": result.mask}


def experiment(arguments: Namespace) -> None:
    from ads.acquire.plan import make_plan
    from ads.io.plots import save_figure
    from experiments import report
    from experiments.data import load_images
    from experiments.published import published

    name = arguments.dataset
    prior = arguments.prior or f"models/{name}"
    require(loaded(prior).shape[2] == 3, f"{prior} is not a prior for colour images")
    boxes = make_plan(loaded(prior), BOXES, 1).sensor.cells.count
    budgets = {b: max(round(b * boxes / PAPER_BOXES), 1) for b in arguments.budgets}
    score = partial(score_photographs, perceptual=not arguments.no_lpips)
    presets = {"fast": ({}, None), "paper": (paper_options(arguments), arguments.paper_count)}
    rows = [
        Row(f"{preset}, {policy}", BOXES, budget, prior, score, options | {"policy": policy}, count)
        for preset, (options, count) in presets.items()
        for policy in ("entropy", "data-variance", "random")
        for budget in budgets.values()
    ]
    images = load_images(name, "test", arguments.data, arguments.count)
    scores = evaluate(rows, images, arguments, "no-lpips" if arguments.no_lpips else "")
    report.write_csv(arguments.out / "table.csv", scores)
    parts = [
        f"# 4x4 boxes on {name}",
        f"Mean (standard error), out of {boxes} boxes. The published figures are for CelebA at "
        f"128x128, at the same shares of the image.{paper_note(arguments)}",
    ]
    if name == "cats":
        parts.append("AFHQ cat faces at 64x64 stand in for CelebA: these are not CelebA results.")
    for number, (metric, title, digits) in TABLES.items():
        if metric in scores[0][1]:
            theirs = {
                f"{method} on CelebA": {ours: figures.get(b, "") for b, ours in budgets.items()}
                for method, figures in published(metric, BOXES).items()
            }
            parts += [
                f"## Table {number}: {title}",
                report.by_budget(scores, metric, digits, theirs),
            ]
    save_figure(_figure(scores, budgets.get(200, rows[0].budget)), arguments.out / "figure-5.png")
    report.write_markdown(arguments.out / "table.md", parts)


def _figure(scores: list[tuple[Row, Arrays]], budget: int) -> Any:
    from matplotlib.figure import Figure

    from ads.io.plots import measured_view, show
    from experiments.report import plot_curves

    figure = Figure(figsize=(12, 4.4), layout="constrained")
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(2, 3))[0]
    ax = left.subplots()
    plot_curves(ax, scores, "psnr")
    ax.set_ylabel("PSNR (dB)")
    ax.legend()
    shown = [(r, a) for r, a in scores if r.budget == budget and "variance" not in r.method][:2]
    count = min([3] + [len(arrays["mask"]) for _, arrays in shown])
    for i, axes in enumerate(
        right.subplots(count, 1 + 2 * len(shown), squeeze=False) if shown else ()
    ):
        target = shown[0][1]["target"][i].astype(float)
        panels = {"Target": target}
        for row, arrays in shown:
            panels[row.method] = measured_view(target, arrays["mask"][i], (0, 1), kspace=False)
            panels[f"{row.method}: mean"] = arrays["mean"][i].astype(float)
        for ax, (title, panel) in zip(axes, panels.items(), strict=True):
            show(ax, panel, title if i == 0 else "")
    return figure


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("celeba", __doc__)
    parser.add_argument("--dataset", choices=("cats", "celeba"), default="cats")
    parser.add_argument("--prior", help="default: models/DATASET")
    parser.add_argument("--budgets", type=int, nargs="+", help="boxes, out of the paper's 1,024")
    parser.add_argument("--no-lpips", action="store_true")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
