"""Dehazing CAMUS frames under simulated haze (the review's Figure 2), and real RF."""

import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import ads
from experiments.evaluation import launch, loaded, parser_for

FRAMES = "camus/camus_frames.npz"
SIZES: dict[str, dict[str, Any]] = {
    "quick": {"count": 8, "paper_count": 2, "training_steps": 300},
    "full": {"count": 45, "paper_count": 8, "training_steps": 600},
}
# None of these spans overlaps those that models/haze was trained on.
UNSEEN = {
    "brighter and deeper": {"brightness": (0.65, 0.72), "reach": (0.9, 1.5)},
    "coarser": {
        "grain": (0.8, 1.4),
        "smear": (3.5, 6.0),
        "ripple": (0.4, 0.7),
        "wall": (0.16, 0.25),
    },
}


def gaussian_priors() -> dict[str, Any]:
    """Gaussians with the haze's moments: white, as in the review, and with its spectrum."""
    from ads.priors.function import GaussianPrior
    from ads.priors.statistics import Statistics

    haze = loaded("haze")
    white = Statistics.white(haze.shape, haze.statistics.spread)
    white = replace(white, mean=white.mean + haze.statistics.mean.mean())
    return {
        name: GaussianPrior(statistics=statistics, value_range=haze.value_range)
        for name, statistics in (("white Gaussian", white), ("fitted Gaussian", haze.statistics))
    }


def b_mode(arguments: Namespace) -> str:
    from matplotlib.figure import Figure

    from ads.io.plots import as_rgb, save_figure, show
    from ads.metrics import gcnr, psnr, ssim
    from ads.tasks.ultrasound.haze import HazeModel, with_haze
    from experiments.data import evenly, local_array
    from experiments.report import cell, markdown

    frames, labels = (local_array(FRAMES, key) for key in ("test", "test_label"))
    rng, count = np.random.default_rng(arguments.seed), arguments.count
    # The haziest frames have the brightest ventricle for their myocardium.
    ratios = [f[m == 1].mean() / f[m == 2].mean() for f, m in zip(frames, labels, strict=True)]
    ranked, usual = np.argsort(ratios), evenly(np.arange(len(frames)), count)
    few = max(count // 3, 2)
    cases: dict[str, tuple[np.ndarray, HazeModel | None]] = {
        "Added haze": (usual, HazeModel()),
        **{f"Unseen haze: {k}": (evenly(usual, few), HazeModel(**v)) for k, v in UNSEEN.items()},
        "The haziest frames, nothing added": (ranked[-few:], None),
        "The clearest frames, nothing added": (ranked[:few], None),
    }
    lines, figure = [], Figure(figsize=(11, 11.5), layout="constrained")
    for (case, (which, model)), axes in zip(
        cases.items(), figure.subplots(len(cases), 5), strict=True
    ):
        clean = hazy = frames[which].astype(np.float32)
        if model:
            hazy = 255 * np.stack([with_haze(f / 255, model.draw(f.shape, rng)) for f in clean])
        methods: dict[str, Any] = {"learned": (loaded("haze"), hazy, {})}
        methods |= {name: (prior, hazy, {}) for name, prior in gaussian_priors().items()}
        if case == "Added haze":
            some = hazy[: arguments.paper_count]
            methods["learned, `paper`"] = (loaded("haze"), some, {"preset": "paper"})
        if not model:
            methods["learned, strength 4"] = (loaded("haze"), hazy, {"strength": 4})
        outputs = {"input": hazy} | {
            name: ads.dehaze(loaded("echo"), prior, given, value_range=(0, 255), **options).signal
            for name, (prior, given, options) in methods.items()
        }
        for name, images in outputs.items():
            contrast = [
                gcnr(x.round(), m == 1, m == 2) for x, m in zip(images, labels[which], strict=False)
            ]
            pair = clean[: len(images), ..., None], images[..., None], 255
            likeness = (
                [cell(psnr(*pair), 2), cell(ssim(*pair), 3)] if images is not clean else ["", ""]
            )
            lines.append([case, name, len(images), cell(np.array(contrast), 3), *likeness])
        for ax, (name, images) in zip(axes, {"original": clean, **outputs}.items(), strict=False):
            show(ax, as_rgb(images[0, ..., None], (0, 255)), name)
        axes[0].set_ylabel(case, fontsize=8)
    save_figure(figure, arguments.out / "figure-2.png")
    return markdown(["Frames", "Haze prior", "n", "gCNR", "PSNR", "SSIM"], lines)


def multipath(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulated RF haze: many late, weak and displaced copies of each frame."""
    depth, lines = frames.shape[1:]
    haze = np.zeros(frames.shape)
    for frame, total in zip(frames, haze, strict=True):
        for _ in range(24):
            total += rng.normal() * np.roll(
                frame, (rng.integers(depth), rng.integers(lines)), (0, 1)
            )
    return 0.12 * haze * np.exp(-np.arange(depth) / depth)[:, None]


def rf(arguments: Namespace) -> str:
    from ads.cli.files.dehaze import before_and_after
    from ads.io.plots import save_figure
    from ads.tasks.ultrasound.rf import training_patches
    from experiments.data import local_array
    from experiments.report import cell, markdown

    frames = local_array("ultrasound_rf/plane_wave_disk.npz", "rf").astype(np.float32)
    rng, span = np.random.default_rng(arguments.seed), (-6000, 6000)
    recipe = {"widths": (16, 32), "hints": (), "batch": 8, "steps": arguments.training_steps}
    signal, haze = (
        ads.train(training_patches(x, None, span), value_range=(-1, 1), calibrate=0, **recipe)
        for x in (frames[:24], multipath(frames[:24], rng))
    )
    clean = frames[-4:]
    hazy = (clean + multipath(clean, rng)).astype(np.float32)
    result = ads.dehaze(signal, haze, hazy, value_range=span)
    save_figure(before_and_after(result), arguments.out / "rf-disk.png")
    pairs = local_array("ultrasound_rf/carotid_iq.npz", "iq")[:2]
    carotid = ads.dehaze(loaded("echo"), loaded("haze"), pairs @ [1, 1j])
    save_figure(before_and_after(carotid), arguments.out / "rf-carotid.png")

    def ratio(error: np.ndarray, of: np.ndarray) -> list[Any]:
        powers = [np.sum(np.abs(x) ** 2, (1, 2)) for x in (error, of)]
        return [len(of), cell(10 * np.log10(powers[0] / powers[1]), 1)]

    lines = [
        ["Disk phantom with simulated multipath: error of the input", *ratio(hazy - clean, clean)],
        ["The same, dehazed with RF priors", *ratio(result.signal - clean, clean)],
        ["Carotid I/Q, B-mode priors: power removed", *ratio(carotid.noise, carotid.mixture)],
    ]
    return markdown(["Real RF", "n", "dB of the signal's power"], lines)


def experiment(arguments: Namespace) -> None:
    from experiments.report import write_markdown

    for name, part in {"b-mode": b_mode, "rf": rf}.items():
        if re.search(arguments.only, name):
            write_markdown(arguments.out / f"{name}.md", [f"# Dehazing: {name}", part(arguments)])


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for(
        "ultrasound", f"{__doc__} --only takes: b-mode, rf.", "count only seed paper-count"
    )
    parser.add_argument("--training-steps", type=int, help="of the two RF priors")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
