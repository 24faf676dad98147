"""Joining many files' images into one (N, H, W, C) stack."""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from ads.errors import InputError, require
from ads.io.source import Source, check_axis, stacked_last
from ads.ops.image import resize

MOST_HELD = 2**30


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
) -> tuple[np.ndarray, list[str]]:
    """The stack and each image's name.

    `arrange` gives the axes of an array whose format names none. If the images differ in size,
    all take `size(the first one's)`. Grey that was saved as colour is grey unless `channels` is 3.
    """
    parts: list[np.ndarray] = []
    names, held, shape, shelf = [], 0, None, None
    for source in sources:
        try:
            parts.append(_images(source, arrange, channels))
        except InputError as error:
            raise InputError(f"{source.path}: {error}") from error
        count, name, held = len(parts[-1]), source.path.name, held + parts[-1].nbytes
        shape = shape or size(parts[0].shape[1:3])
        if held > MOST_HELD and len(parts) > 1:
            # From here on, images are kept at their working size, and on the disk.
            fresh, shelf = slice(-1 if shelf else 0, None), shelf or Shelf()
            parts[fresh] = [shelf.keep(_resized(part, shape)) for part in parts[fresh]]
        names += [name] if count == 1 else [f"{name}[{i}]" for i in range(count)]
    if len(parts) == 1:
        return parts[0], names
    depths = {part.shape[3] for part in parts}
    require(len(depths) == 1 or depths == {1, 3}, "the inputs differ in their number of channels")
    kinds = {part.dtype.name for part in parts}
    widen = kinds == {"uint8", "uint16"}
    require(
        len(kinds) == 1 or widen or all(part.dtype.kind == "f" for part in parts),
        f"the inputs mix the types {sorted(kinds)}, so their ranges differ; run them apart",
    )
    assert shape is not None
    shape = shape if len({part.shape[1:3] for part in parts}) > 1 else parts[0].shape[1:3]
    layout = (len(names), *shape, max(depths)), np.result_type(*kinds)
    stack, start = shelf.empty(*layout) if shelf else np.empty(*layout), 0
    for part in parts:
        part = part * np.uint16(257) if widen and part.dtype == np.uint8 else part
        stack[start : start + len(part)], start = _resized(part, shape), start + len(part)
    return stack, names


def stacked_along(source: Source, axis: int | None) -> Source:
    """`source`, whose bare array holds its images along this axis."""
    if axis is None or source.axes is not None:
        return source
    data = frames_first(source, axis).data
    return replace(source, data=data[..., None] if data.ndim == 3 else data)


def frames_first(source: Source, axis: int | None) -> Source:
    """A clip's bare array with its frames first, or an error where that axis is in doubt."""
    shape = source.data.shape
    if source.axes is not None:
        return source
    if axis is None:
        check_frames_first(source.path, shape)
        return source
    check_axis("--slice-axis", axis, shape)
    return replace(source, data=np.moveaxis(source.data, axis, 0))


def check_frames_first(path: Path, shape: tuple[int, ...]) -> None:
    # MATLAB's custom is to put frames last.
    doubtful = len(shape) == 3 and (path.suffix.lower() == ".mat" or stacked_last(shape))
    require(
        not doubtful or shape[2] <= 4,
        f"{path} has shape {shape}; say which axis holds the frames with --slice-axis N",
    )


def _images(
    source: Source, arrange: Callable[[np.ndarray], np.ndarray], channels: int | None
) -> np.ndarray:
    require(not source.kspace, "this is k-space; use a complex prior and --measure kspace-lines")
    data = source.data
    if source.axes is None:
        return arrange(data)
    images = {"nhw": data[..., None], "nkhw": np.moveaxis(data, 1, -1)}.get(source.axes, data)
    if channels != 3 and (images == images[..., :1]).all():
        images = images[..., :1]
    return arrange(images)


def _resized(images: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    if images.shape[1:3] == tuple(shape):
        return images
    resized = resize(images, shape)
    return (resized.round() if images.dtype.kind in "biu" else resized).astype(images.dtype)
