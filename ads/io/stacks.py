"""Joining many files' images into one (N, H, W, C) stack."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ads.errors import InputError, require
from ads.io.source import Source
from ads.ops.image import resize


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
    parts, names = [], []
    for source in sources:
        try:
            parts.append(_images(source, arrange, channels))
        except InputError as error:
            raise InputError(f"{source.path}: {error}") from error
        count, name = len(parts[-1]), source.path.name
        names += [name] if count == 1 else [f"{name}[{i}]" for i in range(count)]
    if len(parts) == 1:
        return parts[0], names
    depths = {part.shape[3] for part in parts}
    require(len(depths) == 1 or depths == {1, 3}, "the inputs differ in their number of channels")
    kinds = {part.dtype.name for part in parts}
    if kinds == {"uint8", "uint16"}:
        parts = [p * np.uint16(257) if p.dtype == np.uint8 else p for p in parts]
    else:
        require(
            len(kinds) == 1 or all(part.dtype.kind == "f" for part in parts),
            f"the inputs mix the types {sorted(kinds)}, so their ranges differ; run them apart",
        )
    if len({part.shape[1:3] for part in parts}) > 1:
        parts = [_resized(part, size(parts[0].shape[1:3])) for part in parts]
    return np.concatenate([p.repeat(max(depths) // p.shape[3], 3) for p in parts]), names


def stacked_along(source: Source, axis: int | None) -> Source:
    """`source`, whose bare array holds its images along this axis."""
    if axis is None or source.axes is not None:
        return source
    shape = source.data.shape
    require(-len(shape) <= axis < len(shape), f"--slice-axis {axis} is outside {shape}")
    data = np.moveaxis(source.data, axis, 0)
    return replace(source, data=data[..., None] if data.ndim == 3 else data)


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
    resized = resize(images, shape)
    return (resized.round() if images.dtype.kind in "biu" else resized).astype(images.dtype)
