"""4x acceleration of real raw scans, which are unlike anything that the prior was trained on."""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from experiments.evaluation import Row, evaluate, launch, parser_for

SCANS = (
    "brain_16coil",
    "brain_2coil",
    "head_sagittal_1coil",
    "phantom_16coil",
    "phantom_2coil_oversampled",
    "phantom_1coil",
)
SHOWN = ("fast, entropy", "zero filling, low-to-high", "L1-wavelet, fastmri")


def experiment(arguments: Namespace) -> None:
    from matplotlib.figure import Figure

    from ads.baselines import zero_filled
    from ads.io.plots import as_rgb, save_figure, show
    from ads.io.read import read_source
    from ads.io.volumes import cropped_readout
    from experiments import report
    from experiments.data import local_file
    from experiments.mri_scores import LINES, baseline_rows, score_diffusion

    file, names = arguments.data or local_file("kspace/kspace.npz"), arguments.scans
    figure = Figure(figsize=(12.5, 2.7 * len(names)), layout="constrained")
    lines = []
    for name, axes in zip(names, figure.subplots(len(names), 5, squeeze=False), strict=True):
        kspace = read_source(f"{file}:{name}").data
        if name.endswith("oversampled"):
            kspace = cropped_readout(kspace, kspace.shape[1] // 2)
        budget = kspace.shape[-1] // 4
        rows = [Row(SHOWN[0], LINES, budget, arguments.prior, score_diffusion)]
        rows += [row for row in baseline_rows(arguments.prior, budget) if row.method in SHOWN]
        scores = [arrays for _, arrays in evaluate(rows, kspace[None], arguments, name)]
        cells = (f"{arrays['ssim'][0]:.1f} / {arrays['psnr'][0]:.1f}" for arrays in scores)
        lines.append([name, "x".join(map(str, kspace.shape)), *cells])
        truth = zero_filled(kspace)
        truth /= truth.max()
        span = (0, float(np.quantile(truth, 0.998)))
        show(axes[0], as_rgb(truth[..., None], span), name)
        for ax, method, arrays in zip(axes[1:], SHOWN, scores, strict=False):
            show(ax, as_rgb(arrays["image"][0, ..., None].astype(float), span), method)
        show(
            axes[-1],
            np.abs(scores[0]["image"][0] - truth),
            "Our error, 4 times brighter",
            span[1] / 4,
        )
    save_figure(figure, arguments.out / "scans.png")
    table = report.markdown(["Scan", "Coils x H x W", *SHOWN], lines)
    report.write_markdown(
        arguments.out / "table.md", ["# SSIM / PSNR at 4x, one slice each", table]
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("scans", __doc__, "data only seed scheduler")
    parser.add_argument("--prior", default="brain-mri")
    parser.add_argument("--scans", nargs="+", help="(coils, H, W) arrays of the .npz in --data")
    launch(parser, experiment, {"quick": {"scans": SCANS[:2]}, "full": {"scans": SCANS}}, argv)


if __name__ == "__main__":
    main()
