"""Error against network calls: our default beside the rival samplers and policies."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np

from experiments.evaluation import SWEPT, Row, evaluate, launch, loaded, parser_for, score_images
from experiments.sweep import Arrays

SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 16, "slices": 4, "loupe_steps": 600},
    "full": {"count": 500, "slices": 550, "loupe_steps": 20_000},
}
PIXELS, LINES = 100, 32
DDRM = {
    "guidance": "ddrm",
    "eta": 0.85,
    "steps": 25,
    "particles": 8,
    "temperature": 1,
    "paired": False,
}


def plain_variance(particles: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return particles.var(0)


def score_free_design(row: Row, signals: np.ndarray, seeds: list[int]) -> Arrays:
    from ads.metrics import mae
    from ads.ops.image import resize
    from ads.ops.units import Units
    from ads.sampling.settings import Settings
    from ads.tasks.adasense import adasense

    prior, settings = loaded(row.prior), Settings().changed(row.options)
    targets = resize(Units.of_range(prior.value_range).to_prior(signals), prior.shape[:2])
    rounds, means = row.options["rounds"], []
    for target, seed in zip(targets, seeds, strict=True):
        samples, _ = adasense(prior, target.ravel().__rmatmul__, row.budget, rounds, settings, seed)
        means.append(np.clip(samples, -1, 1).mean(0))
    calls = (rounds + 1) * settings.steps * settings.particles
    return {"mae_normalised": mae(targets, np.stack(means)), "calls": np.full(len(means), calls)}


def digit_rows(arguments: Namespace) -> list[Row]:
    from ads.tasks.greedy import greedy_order
    from experiments.data import load_images

    prior = arguments.prior
    training = load_images("mnist", "train", arguments.train_data, 1024)
    greedy = np.zeros(np.prod(loaded(prior).shape[:2]), bool)
    greedy[greedy_order(loaded(prior), training, "pixels", PIXELS)] = True
    dps = {"preset": "paper", "steps": 200, "particles": 4, "project": True}
    methods: dict[str, dict[str, Any]] = {
        "default": {},
        "default, without hints": {"hints": False},
        "variance, as a function": {"policy": plain_variance},
        "DPS, on the default preset": {"guidance": "dps"},
        "greedy fixed mask": {"policy": greedy},
        "DDRM": DDRM,
        "moment matching": {"guidance": "moment-matching", "iterations": 2, "weight": 1},
        "DPS": dps,
        "AdaSense, pixels": DDRM | {"policy": "adasense", "rounds": 10},
        "GAS policy": {"policy": "gas", "steps": 8, "rounds": 25},
        "van de Camp policy": {"policy": "van-de-camp", "steps": 8, "rounds": 25},
    }
    rows = [Row(name, "pixels", PIXELS, prior, score_images, how) for name, how in methods.items()]
    free = DDRM | {"particles": 12, "rounds": 10}
    return [
        *rows,
        Row("AdaSense, free design", "pixels", PIXELS, prior, score_free_design, free),
    ]


def brain_rows(arguments: Namespace) -> list[Row]:
    from experiments import mri_scores
    from experiments.data import load_images
    from experiments.loupe import score_loupe, train_loupe

    file = arguments.out / f"loupe-{arguments.loupe_steps}.safetensors"
    if not file.exists():
        train_loupe(load_images("ixi", "train")[..., 0], LINES, arguments.loupe_steps, file)
    common = mri_scores.LINES, LINES, "brain-mri"
    return [
        Row("default", *common, mri_scores.score_diffusion),
        Row("DDRM", *common, mri_scores.score_diffusion, DDRM),
        Row("LOUPE", *common, score_loupe, {"file": str(file.resolve())}),
    ]


def experiment(arguments: Namespace) -> None:
    from matplotlib.figure import Figure

    from ads.io.plots import save_figure
    from experiments import report
    from experiments.data import load_images
    from experiments.fastmri import ixi_kspace

    panels = {}
    if arguments.count:
        digits = load_images("mnist", "test", arguments.data, arguments.count)
        scores = evaluate(digit_rows(arguments), digits, arguments)
        panels[f"MNIST test digits, {PIXELS} measurements"] = scores, "MAE", "mae_normalised", 4
    if arguments.slices:
        scores = evaluate(brain_rows(arguments), ixi_kspace("test", arguments.slices), arguments)
        panels[f"IXI with simulated phase, {LINES} lines"] = scores, "SSIM", "ssim", 2
    figure, parts = Figure(figsize=(6.5 * len(panels), 4.6), layout="constrained"), []
    axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for ax, (title, (scores, label, metric, digits)) in zip(axes, panels.items(), strict=True):
        parts += [f"## {title}", report.by_metric(scores, {label: (metric, digits)})]
        report.plot_curves(ax, scores, metric, against_calls=True)
        ax.set(title=title, ylabel=label)
        report.logarithmic(ax, "xy" if label == "MAE" else "x")
        ax.legend(fontsize=8)
    save_figure(figure, arguments.out / "rivals.png")
    report.write_csv(
        arguments.out / "table.csv", [s for panel in panels.values() for s in panel[0]]
    )
    note = "Mean (standard error). DPS and moment matching also make backward passes, not counted."
    report.write_markdown(arguments.out / "table.md", ["# Rivals", note, *parts])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("rivals", __doc__, SWEPT)
    parser.add_argument("--prior", default="mnist")
    parser.add_argument("--train-data", help="the training digits, for the greedy mask")
    parser.add_argument("--slices", type=int, help="how many IXI slices; 0 leaves MRI out")
    parser.add_argument("--loupe-steps", type=int)
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
