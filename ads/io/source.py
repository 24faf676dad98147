"""An array from a file, with what its format says about it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import InputError, lookup, require

# For each orientation of EXIF and TIFF: whether to transpose, then the steps down and across.
ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
# A pixel keeps its colour beside its opacity, but programs discard that of the clearest ones.
LEAST_OPACITY = 0.5


@dataclass(frozen=True)
class Source:
    """`axes` names each axis, where the format does.

    Its letters are n (images or slices), k (coils), h, w and c (colour). `kspace` is None where the
    format does not say. `field_of_view` is the (H, W) that a reconstruction is cropped to.
    `header` is a NIfTI header that places the volume. `rate` is in frames a second. `notes` tell
    the user what was corrected or assumed.
    """

    path: Path
    data: np.ndarray
    axes: str | None = None
    kspace: bool | None = None
    field_of_view: tuple[int, int] | None = None
    spacing: tuple[float, float, float] | None = None
    header: Any = None
    names: Sequence[str] = ()
    notes: Sequence[str] = ()
    among_many: bool = False
    rate: float | None = None
    palette_indices: np.ndarray | None = None
    opacity: np.ndarray | None = None  # (N, H, W), from 0 to 1
    is_colour: bool = True  # whether three channels are red, green and blue
    may_be_channels: bool = False  # the file calls its first axis channels, as it does by default
    echo_offsets: np.ndarray | None = None  # (slices, 2), from the centre of k-space


def named_array(path: Path, key: str, data: np.ndarray) -> Source:
    """Of a file of several arrays, whose name may say that it is k-space."""
    name = re.split("[/.]", key)[-1].lower().replace("_", "")
    return Source(path, data, kspace=True if name in ("kspace", "ksp") else None)


def chosen_key(path: Path, shapes: Mapping[str, tuple[int, ...]], key: str | None) -> str:
    """`key`, or the only array in the file that could be a signal."""
    if key is not None:
        lookup(shapes, key, f"array in {path.name}:")
        return key
    large = [name for name, shape in shapes.items() if np.prod(shape) > 4]
    if len(large) == 1:
        return large[0]
    listed = ", ".join(f"{name} {shapes[name]}" for name in large[:8]) or "no array"
    raise InputError(
        f"{path} holds {listed}; choose one as {path.name}:NAME (for the inputs, --variable NAME)"
    )


def stacked_frames(path: Path, frames: Sequence[np.ndarray]) -> np.ndarray:
    require(frames, f"{path} holds no frames")
    shapes = sorted({frame.shape for frame in frames})
    require(len(shapes) == 1, f"{path} holds frames of shapes {shapes}; save each shape apart")
    return np.stack(frames)


def check_opaque(path: Path, opacity: np.ndarray | None) -> None:
    require(
        opacity is None or opacity.min() >= LEAST_OPACITY,
        f"{path} has transparent pixels, whose values are unknown; flatten it on a background",
    )


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transposed, down, across = ORIENTATIONS.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(-3, -2) if transposed else pixels)[..., ::down, ::across, :]


def check_axis(option: str, axis: int | None, shape: tuple[int, ...]) -> None:
    inside = axis is None or -len(shape) <= axis < len(shape)
    require(inside, f"{option} {axis} is outside {shape}")


def stacked_last(shape: Sequence[int]) -> bool:
    """Whether (N, H, W) looks more like images stacked along another axis than the first."""
    count, height, width = shape
    thin = count > min(height, width) and max(height, width) > 3 * min(height, width)
    return thin or count == height != width
