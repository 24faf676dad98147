"""From a file of chirps to a folder of results."""

from typing import Any

import numpy as np

from ads.errors import require
from ads.io.axes import Axes, is_matlab
from ads.io.folder import Folder
from ads.io.plots import FILE_DPI, as_png
from ads.io.report import Report, printable
from ads.io.results import costs, write_arrays, write_summary
from ads.io.source import Source
from ads.priors.base import Prior
from ads.tasks.radar.mitigation import SAMPLES, as_chirps, lost_samples, remove_interference
from ads.tasks.radar.pictures import before_and_after, worst_frame
from ads.tasks.radar.spectra import decibels, range_profiles


def mitigate_file(
    source: Source,
    axes: Axes,
    prior: Prior | None,
    folder: Folder,
    report: Report,
    plots: bool,
    **options: Any,
) -> str:
    require(source.axes is None, f"{source.path} holds images; give an array of samples")
    folder.reserve(["result.png"] * plots)
    stored, wanted = _places(source, axes)
    samples = np.moveaxis(source.data, stored, wanted)
    if holed := lost_samples(as_chirps(samples)).any(-1).sum():
        report.note(
            f"{holed} chirps hold runs of zeros, as lost packets leave; those stay, and so does "
            f"any stretch of under {SAMPLES[0]} samples beside them"
        )
    result = remove_interference(samples, prior, progress=True, **options)
    hit = np.asarray(as_chirps(result.noise).any(-1))
    worst = worst_frame(result.mixture, result.noise)
    before, after = (float(np.median(decibels(range_profiles(frame)))) for frame in worst)
    metrics = {"chirps": hit.size, "interfered": int(hit.sum()), "floor_lowered_db": before - after}
    parts = {
        name: np.moveaxis(getattr(result, name), wanted, stored) for name in ("signal", "noise")
    }
    write_arrays(folder, parts | {"interfered": hit})
    if plots:
        folder.write("result.png", as_png(before_and_after(result.mixture, result.noise), FILE_DPI))
    spent = costs(result, [printable(source.path.name)])
    write_summary(folder, {"metrics": metrics} | spent | report.described())
    return (
        f"Cleaned {hit.sum():,} of {hit.size:,} chirps in {result.seconds:.2f} s; "
        f"the noise floor fell by {before - after:.1f} dB. Written to {folder.path}"
    )


def _places(source: Source, axes: Axes) -> tuple[list[int], list[int]]:
    """The axes that the user named, and their places in (channels, chirps, samples[, I/Q])."""
    path, data = source.path, source.data
    chirps, channels = axes.given(path, data.shape)
    rest = [size for axis, size in enumerate(data.shape) if axis not in (chirps, channels)]
    paired = len(rest) > 1 and rest[-1] == 2 and data.dtype.kind != "c"
    long_enough = [size >= SAMPLES[0] for size in rest[: -1 if paired else None]]
    # MATLAB's custom is to put fast time first.
    require(
        not any(long_enough[:-1]) or (long_enough[-1] and not is_matlab(path)),
        f"{path} has shape {data.shape}; fast time may not be its last axis, so say which "
        "holds the chirps with --slice-axis N, and which any channels with --channel-axis N",
    )
    places = {channels: 0, chirps: max(data.ndim - 2 - paired, 0)}
    named = [axis for axis in places if axis is not None]
    require(
        len({places[axis] for axis in named}) == len(named),
        f"{path} has too few axes; drop --channel-axis",
    )
    return named, [places[axis] for axis in named]
