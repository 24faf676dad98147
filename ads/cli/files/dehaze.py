"""From ultrasound files to a folder of results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ads.errors import require
from ads.io.plots import as_rgb, save_figure, show
from ads.io.results import costs, write_result
from ads.io.source import Source
from ads.io.stacks import frames_first
from ads.io.video import as_grey
from ads.metrics import gcnr, summarised
from ads.ops.units import as_pairs, joined_pairs
from ads.priors.base import Prior
from ads.tasks.ultrasound.dehazing import Dehazed, dehaze

MOST_ROWS = 4


def dehaze_files(
    prior: Prior,
    haze_prior: Prior,
    sources: Sequence[Source],
    folder: Path,
    regions: tuple[np.ndarray, np.ndarray] | None = None,
    plots: bool = True,
    axis: int | None = None,
    **options: Any,
) -> str:
    """`regions` are the two masks that the gCNR is taken between, for one frame or for each."""
    frames, names = _frames(sources, axis)
    plane = frames.shape[-2:] if frames.shape[-1] > 1 else frames.shape[-3:-1]
    for region in regions or ():
        fits = region.shape[-2:] == plane and region.size // np.prod(plane) in (1, len(names))
        require(fits, f"the regions are {region.shape}; give one {plane} mask, or one a frame")
        require(region.any((-2, -1)).all(), "a frame's mask lacks one of the two regions")
    result = dehaze(prior, haze_prior, frames, progress=True, **options)
    arrays, line = {"signal": result.signal, "noise": result.noise}, ""
    if frames.dtype.kind == "c" != sources[0].data.dtype.kind:
        arrays = {name: as_pairs(array[..., None]) for name, array in arrays.items()}
    scores = {}
    if regions:
        first, second = (np.broadcast_to(r, result.pictures.shape[1:]) for r in regions)
        for name, images in zip(("gcnr_before", "gcnr"), result.pictures, strict=False):
            scores[name] = np.array(list(map(gcnr, images, first, second)))
        line = f": gCNR from {scores['gcnr_before'].mean():.3f} to {scores['gcnr'].mean():.3f}"
    if axis is not None and len(sources) == 1 and sources[0].axes is None:
        arrays |= {name: np.moveaxis(arrays[name], 0, axis) for name in ("signal", "noise")}
    write_result(folder, arrays | scores, summarised(scores) | costs(result, names))
    if plots:
        save_figure(before_and_after(result), folder / "result.png")
    counted = f"{len(names)} frame{'s' * (len(names) > 1)}"
    return f"{counted} in {result.seconds:.2f} s{line}. Written to {folder}"


def before_and_after(result: Dehazed) -> Figure:
    count, height, width = result.pictures.shape[1:]
    rows = np.unique(np.linspace(0, count - 1, MOST_ROWS).round().astype(int))
    tall = float(np.clip(height / width, 0.6, 1.6))
    figure = Figure(figsize=(9, 3 * tall * len(rows) + 0.3), layout="constrained")
    for i, axes in zip(rows, figure.subplots(len(rows), 3, squeeze=False), strict=True):
        titles = ("Before", "After", "Haze")
        for ax, title, picture in zip(axes, titles, result.pictures[:, i], strict=True):
            show(ax, as_rgb(picture[..., None], (0, 1)), "" if i else title)
    return figure


def _frames(sources: Sequence[Source], axis: int | None) -> tuple[np.ndarray, list[str]]:
    """Grey or complex frames. A lone array keeps its axes, less those of colour or I/Q pairs."""
    parts, names = [], []
    for source in sources:
        data, name = as_grey(frames_first(source, axis).data), source.path.name
        data = joined_pairs(data) if data.ndim > 2 else data
        require(data.ndim > 1, f"{name} has shape {data.shape}; give frames")
        data = data[..., 0] if source.axes == "nhwc" else data
        many = data.ndim == 4 or (data.ndim == 3 and data.shape[2] > 1)
        parts.append(data.reshape(data.shape[:3]) if many else data.reshape(1, *data.shape[:2]))
        names += [f"{name}[{i}]" for i in range(len(data))] if len(parts[-1]) > 1 else [name]
    if len(sources) == 1 and sources[0].axes is None:
        return data, names
    kinds = {(part.shape[1:], part.dtype) for part in parts}
    require(len(kinds) == 1, "the frames differ in size or type; dehaze each kind apart")
    return np.concatenate(parts) if len(names) > 1 else parts[0][0], names
