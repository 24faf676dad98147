"""Joining many files' images into one (N, H, W, C) stack."""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import naming, require
from ads.io.axes import Axes
from ads.io.centring import looks_like_kspace
from ads.io.report import NOTHING_LEFT, Report, printable
from ads.io.source import Source
from ads.io.video import as_grey
from ads.ops.image import resize
from ads.ops.units import extremes

MOST_HELD = 2**30
# Files of floats whose peaks differ by more than this factor are likely in different units.
MOST_APART = 50


class Shelf:
    """Arrays in nameless temporary files, which the system pages in and out as they are used."""

    BLOCK = 2**28

    def __init__(self) -> None:
        self.room = np.empty(0, np.uint8)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        size = prod(shape) * dtype.itemsize
        if size > len(self.room):
            with tempfile.TemporaryFile() as file:
                # Writing to a mapped file on a full disk would kill the process.
                free = shutil.disk_usage(tempfile.gettempdir()).free
                require(free > size + self.BLOCK, "the data needs more temporary space; set TMPDIR")
                self.room = np.memmap(file, np.uint8, "w+", shape=max(size, self.BLOCK))
        array, self.room = self.room[:size], self.room[size + -size % 16 :]
        return array.view(dtype).reshape(shape)

    def keep(self, array: np.ndarray) -> np.ndarray:
        kept = self.empty(array.shape, array.dtype)
        kept[:] = array
        return kept


def stack_sources(
    sources: Iterable[Source],
    arrange: Callable[[np.ndarray], np.ndarray],
    size: Callable[[tuple[int, int]], tuple[int, int]],
    channels: int | None = None,
    axes: Axes | None = None,
    report: Report | None = None,
) -> tuple[np.ndarray, list[str]]:
    """The stack and each image's name.

    `arrange` checks or changes each file's (N, H, W, C) images. If they differ in size, all take
    `size(the first one's)`. Pictures are turned grey or colour if `channels` is 1 or 3.
    """
    parts: list[np.ndarray] = []
    names: list[str] = []
    # A file of each number of channels, of each type, and of each peak among those of floats.
    depths: dict[int, Path] = {}
    kinds: dict[str, Path] = {}
    peaks: dict[float, Path] = {}
    held, shape, shelf, axes, report = 0, None, None, axes or Axes(), report or Report()
    for source in sources:
        part = None
        with report.leaving_out(source.among_many), naming(source.path):
            part = arrange(images_of(source, axes, channels, report))
        if part is None:
            continue
        parts.append(part)
        depths.setdefault(part.shape[3], source.path)
        kinds.setdefault(part.dtype.name, source.path)
        if source.among_many and part.dtype.kind == "f" and part.any():
            peaks.setdefault(max(map(abs, extremes(part))), source.path)
        held, shape = held + part.nbytes, shape or size(part.shape[1:3])
        if held > MOST_HELD and len(parts) > 1:
            # From here on, images are kept at their working size, and on the disk.
            fresh, shelf = slice(-1 if shelf else 0, None), shelf or Shelf()
            parts[fresh] = [shelf.keep(resized(part, shape)) for part in parts[fresh]]
        names += image_names(source, len(part))
    require(parts, NOTHING_LEFT)
    if len(parts) == 1:
        return parts[0], names
    require(
        len(depths) == 1 or set(depths) == {1, 3},
        f"the inputs differ in their number of channels ({_examples(depths)}); give each apart",
    )
    widen = set(kinds) == {"uint8", "uint16"}
    require(
        len(kinds) == 1 or widen or all(part.dtype.kind == "f" for part in parts),
        f"the inputs mix types ({_examples(kinds)}), so their ranges differ; give each apart",
    )
    if peaks and max(peaks) > MOST_APART * min(peaks):
        ends = _examples({f"{peak:.3g}": peaks[peak] for peak in (min(peaks), max(peaks))})
        report.note(f"the inputs' peaks are far apart ({ends}), but all are taken in one range")
    assert shape is not None
    shape = shape if len({part.shape[1:3] for part in parts}) > 1 else parts[0].shape[1:3]
    layout = (len(names), *shape, max(depths)), np.result_type(*kinds)
    stack, start = shelf.empty(*layout) if shelf else np.empty(*layout), 0
    for part in parts:
        part = part * np.uint16(257) if widen and part.dtype == np.uint8 else part
        stack[start : start + len(part)], start = resized(part, shape), start + len(part)
    return stack, names


def _examples(files: dict[Any, Path]) -> str:
    return ", ".join(f"{what} in {path}" for what, path in files.items())


def images_of(source: Source, axes: Axes, channels: int | None, report: Report) -> np.ndarray:
    """(N, H, W, C) images. Grey that was saved as colour is grey, unless colour is wanted."""
    require(
        not source.kspace,
        f"{source.path} holds k-space; give images, or give it to 'ads run' with a prior for MRI",
    )
    images = axes.arranged(source).data
    if source.among_many:
        extremes(images)  # refuses NaN while the file can still be named
    if images.dtype.kind == "c" and looks_like_kspace(np.moveaxis(images, -1, 1)):
        report.note(f"{source.path} looks like k-space, but is taken for images")
    if source.axes and channels != 3 == images.shape[3] and (images == images[..., :1]).all():
        return images[..., :1]
    if channels == 1 and source.is_colour and (grey := as_grey(images)) is not images:
        report.note("colour was turned to grey for the prior")
        return grey
    return images.repeat(3, -1) if (channels, images.shape[3]) == (3, 1) else images


def image_names(source: Source, count: int) -> list[str]:
    name = printable(source.path.name)
    return [name] if count == 1 else [f"{name}[{i}]" for i in range(count)]


def resized(images: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    if images.shape[1:3] == tuple(shape):
        return images
    values = resize(images, shape)
    return (values.round() if images.dtype.kind in "biu" else values).astype(images.dtype)
