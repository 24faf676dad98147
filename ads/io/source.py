"""An array from a file, with what its format says about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import InputError, lookup, require


@dataclass(frozen=True)
class Source:
    """`axes` names each axis, where the format does.

    Its letters are n (images or slices), k (coils), h, w and c (colour). `kspace` is None where the
    format does not say. `field_of_view` is the (H, W) that a reconstruction is cropped to.
    `header` is a NIfTI header that places the volume.
    """

    path: Path
    data: np.ndarray
    axes: str | None = None
    kspace: bool | None = None
    field_of_view: tuple[int, int] | None = None
    spacing: tuple[float, float, float] | None = None
    header: Any = None
    names: Sequence[str] = ()
    palette_indices: np.ndarray | None = None


def chosen_key(path: Path, shapes: Mapping[str, tuple[int, ...]], key: str | None) -> str:
    """`key`, or the only array in the file that could be a signal."""
    if key is not None:
        lookup(shapes, key, f"array in {path.name}:")
        return key
    large = [name for name, shape in shapes.items() if np.prod(shape) > 4]
    if len(large) == 1:
        return large[0]
    listed = ", ".join(f"{name} {shapes[name]}" for name in large[:8]) or "no array"
    raise InputError(f"{path} holds {listed}; choose one with --variable NAME or {path.name}:NAME")


def stacked_frames(path: Path, frames: Sequence[np.ndarray]) -> np.ndarray:
    require(frames, f"{path} holds no frames")
    shapes = sorted({frame.shape for frame in frames})
    require(len(shapes) == 1, f"{path} holds frames of shapes {shapes}; save each shape apart")
    return np.stack(frames)


def check_axis(option: str, axis: int | None, shape: tuple[int, ...]) -> None:
    inside = axis is None or -len(shape) <= axis < len(shape)
    require(inside, f"{option} {axis} is outside {shape}")


def stacked_last(shape: Sequence[int]) -> bool:
    """Whether (N, H, W) looks more like images stacked along another axis than the first."""
    count, height, width = shape
    thin = count > min(height, width) and max(height, width) > 3 * min(height, width)
    return thin or count == height != width
