"""From input images to a folder of results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ads.acquire.result import Result
from ads.cli.files.inputs import Images, counted, resizing
from ads.cli.files.resuming import Outcome, Runner
from ads.io.folder import Folder
from ads.io.plots import FILE_DPI, as_png, overview
from ads.io.report import Report
from ads.io.results import costs, write_arrays, write_summary
from ads.metrics import quality, summarised

PICTURES = ("result.png", "acquisition.gif")


def run_images(runner: Runner, images: Images, report: Report, **options: Any) -> str:
    """Returns a line that sums the result up."""
    runner.folder.reserve(PICTURES if options.get("record") else ())
    outcome = runner.images(images.stack, **options)
    resized, phrase = resizing(images.sizes, outcome.result.mean.shape[1:3])
    totals = summarised(save(outcome, runner.folder, images.names))
    summary = totals | resized | costs(outcome.result, images.names) | report.described()
    write_summary(runner.folder, summary)
    return summed_up(counted(len(images.names), "input") + phrase, summary, runner.folder.path)


def save(
    outcome: Outcome, folder: Folder, names: Sequence[str], within: str = ""
) -> dict[str, np.ndarray]:
    """Write the arrays and any pictures. Returns the scores of the inputs that can be judged."""
    result = outcome.result
    scores = _scores(result)
    write_arrays(folder, result.arrays(samples=False) | scores, within)
    if outcome.animation:
        figure = overview(result, names if len(names) > 1 else ())
        for name, contents in zip(
            PICTURES, (as_png(figure, FILE_DPI), outcome.animation), strict=True
        ):
            folder.write(within + name, contents)
    # An empty MRI slice has no range to be judged on.
    assert result.target is not None
    judged = result.target.any((1, 2, 3)) | (result.span is not None) | (not result.target.any())
    return {name: values[judged] for name, values in scores.items()}


def summed_up(inputs: str, summary: dict[str, Any], place: object) -> str:
    figures = "MAE {mae_normalised:.4f} on [-1, 1], PSNR {psnr:.1f} dB, SSIM {ssim:.3f}"
    figures = figures.format(**summary["metrics"])
    return f"{inputs} in {summary['seconds']:.2f} s: {figures}. Written to {place}"


def _scores(result: Result) -> dict[str, np.ndarray]:
    assert result.target is not None
    span, starts = result.span, range(0, len(result.target), 256)
    parts = [quality(result.target[i : i + 256], result.image[i : i + 256], span) for i in starts]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
