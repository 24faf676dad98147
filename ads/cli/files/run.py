"""From input images to a folder of results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ads.acquire.result import Result
from ads.cli.files.inputs import Images, counted, resizing
from ads.cli.files.resuming import Outcome, Runner
from ads.io.folder import Folder
from ads.io.plots import FILE_DPI, as_png, overview
from ads.io.report import Report, printable
from ads.io.results import costs, write_arrays, write_summary
from ads.io.written import ARRAYS, SUMMARY
from ads.metrics import quality, summarised

PICTURES = ("result.png", "acquisition.gif")


def run_images(runner: Runner, images: Images, report: Report, **options: Any) -> str:
    """Returns a line that sums the result up."""
    return run_sizes(runner, [images], report, **options)[0]


def run_sizes(runner: Runner, stacks: list[Images], report: Report, **options: Any) -> list[str]:
    """A line for each stack. Several get a subfolder each, and a summary of them all."""
    folder, several, lines, summaries, scores = runner.folder, len(stacks) > 1, [], {}, []
    names = ["x".join(map(str, s.stack.shape[1:])) + f"-{s.stack.dtype}" for s in stacks]
    files = [ARRAYS, SUMMARY, *(PICTURES if options.get("record") else ())]
    folder.reserve(f"{name}/" * several + file for name in names for file in files)
    for name, images in zip(names, stacks, strict=True):
        outcome, within = runner.images(images.stack, **options), f"{name}/" * several
        resized, phrase = resizing(images.sizes, outcome.result.mean.shape[1:3])
        scores.append(save(outcome, folder, images.names, report, within))
        summaries[name] = summarised(scores[-1]) | resized | costs(outcome.result, images.names)
        write_summary(folder, summaries[name] | report.described(), within)
        inputs = counted(len(images.names), "input") + phrase
        lines.append(summed_up(inputs, summaries[name], folder.path / within))
    if several:
        summary = of_all(summaries, scores, "sizes") | report.described()
        write_summary(folder, summary)
        lines.append(
            summed_up(counted(sum(len(s.names) for s in stacks), "input"), summary, folder.path)
        )
    return lines


def save(
    outcome: Outcome, folder: Folder, names: Sequence[str], report: Report, within: str = ""
) -> dict[str, np.ndarray]:
    """Write the arrays and any pictures. Returns the scores of the inputs that can be judged."""
    result = outcome.result
    scores = _scores(result)
    if result.warning:
        report.note(result.warning)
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


def of_all(
    summaries: dict[str, Any], scores: list[dict[str, np.ndarray]], parts: str
) -> dict[str, Any]:
    """The means are over all inputs. Each subfolder's own are under the key `parts`."""
    each = summaries.values()
    totals = summarised({name: np.concatenate([s[name] for s in scores]) for name in scores[0]})
    totals |= {key: sum(s[key] for s in each) for key in ("count", "seconds", "compile_seconds")}
    calls = sum(s["network_calls"] * s["count"] for s in each) / totals["count"]
    settings = next(iter(each))["settings"]
    return totals | {
        "settings": {
            k: v for k, v in settings.items() if all(s["settings"].get(k) == v for s in each)
        },
        "network_calls": round(calls),
        "inputs": [name for s in each for name in s["inputs"]],
        parts: {printable(name): s["metrics"] for name, s in summaries.items()},
    }


def _scores(result: Result) -> dict[str, np.ndarray]:
    assert result.target is not None
    span, starts = result.span, range(0, len(result.target), 256)
    parts = [quality(result.target[i : i + 256], result.image[i : i + 256], span) for i in starts]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
