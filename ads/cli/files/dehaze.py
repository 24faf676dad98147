"""From ultrasound files to a folder of results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ads.cli.files.inputs import counted
from ads.errors import naming, require
from ads.io.axes import Axes, moved_back
from ads.io.folder import Folder
from ads.io.plots import FILE_DPI, as_png
from ads.io.report import NOTHING_LEFT, Report
from ads.io.results import costs, write_arrays, write_summary
from ads.io.source import Source
from ads.io.stacks import image_names, images_of
from ads.metrics import gcnr, summarised
from ads.ops.units import as_pairs, joined_pairs
from ads.priors.base import Prior
from ads.tasks.ultrasound.dehazing import dehaze
from ads.tasks.ultrasound.pictures import before_and_after


def dehaze_files(
    prior: Prior,
    haze_prior: Prior,
    sources: Sequence[Source],
    axes: Axes,
    folder: Folder,
    report: Report,
    regions: tuple[np.ndarray, np.ndarray] | None = None,
    plots: bool = True,
    **options: Any,
) -> str:
    """`regions` are the two masks that the gCNR is taken between, for one frame or for each."""
    folder.reserve(["result.png"] * plots)
    frames, names, paired = _frames(sources, axes, report)
    plane = frames.shape[1:3]
    for region in regions or ():
        fits = region.shape[-2:] == plane and region.size // np.prod(plane) in (1, len(names))
        require(fits, f"the regions are {region.shape}; give one {plane} mask, or one a frame")
        require(region.any((-2, -1)).all(), "a frame's mask lacks one of the two regions")
    result = dehaze(prior, haze_prior, frames, progress=True, **options)
    scores, line = {}, ""
    if regions:
        first, second = (np.broadcast_to(r, result.pictures.shape[1:]) for r in regions)
        for name, images in zip(("gcnr_before", "gcnr"), result.pictures, strict=False):
            scores[name] = np.array(list(map(gcnr, images, first, second)))
        line = f": gCNR from {scores['gcnr_before'].mean():.3f} to {scores['gcnr'].mean():.3f}"
    # A lone array keeps its axes, less that of colour.
    frame_axis, channel_axis = 0 if len(names) > 1 else None, -1 if paired else None
    if len(sources) == 1 and sources[0].axes is None:
        frame_axis, own = axes.of(sources[0])
        channel_axis = own if own is not None and sources[0].data.shape[own] <= 2 else None
        if own is not None and channel_axis is None and frame_axis and frame_axis > own:
            frame_axis -= 1
    arrays = {
        name: moved_back(as_pairs(part) if paired else part, frame_axis, channel_axis)
        for name, part in (("signal", result.signal), ("noise", result.noise))
    }
    write_arrays(folder, arrays | scores)
    if plots:
        folder.write("result.png", as_png(before_and_after(result.pictures), FILE_DPI))
    write_summary(folder, summarised(scores) | costs(result, names) | report.described())
    return (
        f"{counted(len(names), 'frame')} in {result.seconds:.2f} s{line}. Written to {folder.path}"
    )


def _frames(
    sources: Sequence[Source], axes: Axes, report: Report
) -> tuple[np.ndarray, list[str], bool]:
    """(N, H, W, 1) grey or complex frames, their names, and whether they came as I/Q pairs."""
    parts, names, paired = [], [], False
    for source in sources:
        with report.leaving_out(source.among_many), naming(source.path):
            images = images_of(source, axes, 1, report)
            frames = joined_pairs(images).reshape(*images.shape[:3], -1)
            require(frames.shape[3] == 1, f"it has {images.shape[3]} channels; give grey frames")
            paired |= images.shape[3] == 2
            parts.append(frames)
            names += image_names(source, len(frames))
    require(parts, NOTHING_LEFT)
    kinds = {(part.shape[1:], part.dtype) for part in parts}
    require(len(kinds) == 1, "the frames differ in size or type; dehaze each kind apart")
    return np.concatenate(parts) if parts[1:] else parts[0], names, paired
