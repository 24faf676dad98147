"""The paper's Table 3, mask distribution and SSIM histograms: on fastMRI knees, or on IXI brains.

With the fastMRI single-coil knee files:
  prepare --data singlecoil_train --out train; prepare --data singlecoil_val --out test
  train --data train/slices.npy --out knee
  evaluate --data test/slices.npy --prior knee --size full
Without --data, `evaluate` runs on IXI test subjects with simulated phase.
"""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import require
from experiments.evaluation import Row, evaluate, launch, paper_note, paper_options, parser_for

SIDE = 128
SIZES: dict[str, dict[str, Any]] = {
    "quick": {
        "count": 8,
        "lines": [32],
        "paper_count": 1,
        "paper_steps": 100,
        "paper_particles": 4,
    },
    "full": {"lines": [32, 16]},
}


def prepare(arguments: Namespace) -> None:
    """The paper's slices: the central 128x128 of k-space, as complex images."""
    from ads.io.atomic import atomic
    from ads.io.read import read_sources
    from ads.io.volumes import centre_crop
    from ads.ops.fourier import to_image
    from ads.ops.units import brightness

    out, volumes = arguments.out / "slices.npy", []
    require(arguments.data, "give --data the folder of fastMRI single-coil files")
    require(not out.exists(), f"{out} exists; use another --out")
    for source in read_sources([arguments.data]):
        fits = source.kspace and source.data.shape[1] == 1 and min(source.data.shape[2:]) >= SIDE
        require(fits, f"{source.path} is not single-coil fastMRI k-space of {SIDE} or more a side")
        images = to_image(centre_crop(source.data[:, 0], (SIDE, SIDE)))
        volumes.append((images / brightness(np.abs(images))).astype(np.complex64))
    with atomic(out) as partial:
        np.save(partial, np.concatenate(volumes))
    print(f"{sum(map(len, volumes))} slices are in {out}")


def train(arguments: Namespace) -> None:
    import ads

    require(arguments.data, "give --data the slices.npy that `prepare` wrote")
    # The paper's appendix A.2.3, or minutes of the compact network.
    paper = {"recipe": "paper", "widths": (32, 64, 96, 128), "epochs": 305}
    quick = {"widths": (32, 64, 96), "crop": 48, "batch": 24, "minutes": 5}
    settings = (paper if arguments.size == "full" else quick) | {"seed": arguments.seed}
    settings |= {"minutes": arguments.minutes} if arguments.minutes else {}
    slices = np.load(arguments.data, mmap_mode="r")
    ads.train(slices, arguments.out / "prior.safetensors", verbose=True, **settings)


def ixi_kspace(split: str, count: int | None) -> np.ndarray:
    """(N, 1, H, W) k-space of IXI slices with simulated phase."""
    from ads.ops.fourier import to_kspace
    from ads.sensing.phase import with_smooth_phase
    from experiments.data import load_images

    return to_kspace(with_smooth_phase(load_images("ixi", split, None, count)[..., 0]))[:, None]


def compare(arguments: Namespace) -> None:
    from matplotlib.figure import Figure

    from ads.io.plots import save_figure
    from ads.ops.fourier import to_kspace
    from experiments import report
    from experiments.data import load_images
    from experiments.mri_scores import COLUMNS, LINES, baseline_rows, score_diffusion
    from experiments.published import published

    if arguments.data:
        kspace = to_kspace(load_images("", "test", arguments.data, arguments.count)[..., 0])[
            :, None
        ]
        title = f"the slices of {Path(arguments.data).name}"
    else:
        kspace = ixi_kspace("test", arguments.count)
        title = "IXI test subjects with simulated phase (not a fastMRI result)"
    rows, prior = [], arguments.prior
    for lines in arguments.lines:
        for policy in ("entropy", "fastmri", "low-to-high", "equispaced"):
            rows.append(
                Row(f"fast, {policy}", LINES, lines, prior, score_diffusion, {"policy": policy})
            )
        for policy in ("entropy", "fastmri"):
            options, count = paper_options(arguments) | {"policy": policy}, arguments.paper_count
            rows.append(
                Row(f"paper, {policy}", LINES, lines, prior, score_diffusion, options, count)
            )
        rows += baseline_rows(prior, lines)
    scores = evaluate(rows, kspace, arguments)
    report.write_csv(arguments.out / "table.csv", scores)

    figure = Figure(figsize=(6, 4), layout="constrained")
    ax = figure.subplots()
    for row, arrays in scores:
        preset, _, policy = row.method.partition(", ")
        if row.budget == arguments.lines[0] and preset in ("fast", "paper"):
            if policy in ("entropy", "fastmri"):
                ax.hist(arrays["ssim"], 200, range=(50, 100), alpha=0.6, label=row.method)
                ax.legend()
            if policy == "entropy":
                name = f"figure-7-{preset}.png"
                save_figure(report.line_distribution(arrays["mask"]), arguments.out / name)
    ax.set(xlabel="SSIM", ylabel="Slices")
    ax.locator_params(axis="y", integer=True)
    save_figure(figure, arguments.out / "figure-8.png")
    theirs = [[method, figures[32]] for method, figures in published("ssim", LINES).items()]
    parts = [
        f"# Table 3 on {title}",
        f"Mean (standard error), for budgets in lines.{paper_note(arguments)}",
        report.by_metric(scores, COLUMNS),
        report.markdown(["As published, on fastMRI knees at 32 lines", "SSIM"], theirs),
    ]
    report.write_markdown(arguments.out / "table.md", parts)


def main(argv: Sequence[str] | None = None) -> None:
    stages = {"prepare": prepare, "train": train, "evaluate": compare}
    parser = parser_for("fastmri", __doc__)
    parser.add_argument("stage", nargs="?", choices=stages, default="evaluate")
    parser.add_argument("--prior", default="brain-mri")
    parser.add_argument("--lines", type=int, nargs="+", help="budgets; 32 is 4x and 16 is 8x")
    parser.add_argument("--minutes", type=float, help="the time budget of `train`")
    launch(parser, lambda arguments: stages[arguments.stage](arguments), SIZES, argv)


if __name__ == "__main__":
    main()
