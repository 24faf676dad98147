"""Masks as people save them: 0/1, 0/255, boolean, palette or RGB, or labels with a chosen class."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ImageColor

from ads.errors import InputError, require
from ads.io.read import read_sources, stem
from ads.io.source import Source, check_axis

WHITES = {1, 255, 65535}


def read_masks(
    inputs: Sequence[str | Path],
    chosen: str | None = None,
    images: Sequence[Source] = (),
    frames: int | None = None,
    remedy: str = "choose one with --class",
) -> np.ndarray:
    """Boolean masks, (N, H, W) unless there is one bare array.

    `chosen` is the label or colour of the target. The masks come in the order of their `images`.
    `frames` is the axis that a bare stack of them lies along. `remedy` is for several classes.
    """
    sources = _paired(list(read_sources(inputs, transparent=True)), images)
    colour = chosen is not None and not chosen.lstrip("-").isdecimal()
    parts = [_labels(source, bool(chosen) and not colour, frames) for source in sources]
    require(len({part.shape[-2:] for part in parts}) == 1, "the masks differ in size; resize them")
    require(all(np.isfinite(part).all() for part in parts), "a mask holds NaN; replace it with 0")
    marks = [set(np.unique(part).tolist()) - {0} for part in parts]
    present = sorted(set().union(*marks))
    labels = (
        np.concatenate([p.reshape(-1, *p.shape[-2:]) for p in parts]) if parts[1:] else parts[0]
    )
    listed = ", ".join(f"#{int(v) % 2**24:06x}" if v >= 2**24 else f"{v:g}" for v in present[:8])
    if chosen is not None:
        masks = labels == (_colour(chosen) if colour else int(chosen))
        require(masks.any(), f"no mask holds the class {chosen}; they hold {listed or 'only 0'}")
        return masks
    # White is one mark, whichever depth each file was saved at.
    one_mark = len(present) <= 1 or (max(map(len, marks)) == 1 and WHITES.issuperset(present))
    require(one_mark, f"{inputs[0]} holds the classes {listed}; {remedy}")
    return labels != 0


def read_mask(given: str | Path) -> np.ndarray:
    masks = read_masks([given], remedy="save it with 0 and one other value")
    require(masks.ndim < 3 or len(masks) == 1, f"{given} must hold one mask")
    return masks[0] if masks.ndim == 3 else masks


def _paired(masks: list[Source], images: Sequence[Source]) -> list[Source]:
    """By name where masks are named after images, as a_mask.png is; otherwise as sorted."""
    names, wanted = ([stem(source.path) for source in group] for group in (masks, images))
    if len(masks) == 1 or names == wanted:
        return masks
    found = []
    for name in wanted:
        pattern = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])")
        matches = [i for i, other in enumerate(names) if name in other and pattern.search(other)]
        found.append(min(matches, key=lambda i: len(names[i]), default=-1))
    if set(found) <= {-1}:
        return masks
    for name, index in zip(wanted, found, strict=True):
        require(index >= 0 and found.count(index) == 1, f"the image {name} has no mask of its own")
    return [masks[i] for i in found]


def _colour(text: str) -> int:
    try:
        return int(_packed(np.array(ImageColor.getrgb(text)[:3])))
    except ValueError as error:
        raise InputError(f"the class {text!r} is no number, nor a colour like #3c1098") from error


def _labels(source: Source, by_index: bool, frames: int | None) -> np.ndarray:
    """One number a pixel: its palette index, its grey or its colour, or 0 where it is clear."""
    data, opacity = source.data, source.opacity
    if source.axes is None and frames is not None and data.ndim > 2:
        check_axis("--slice-axis", frames, data.shape)
        data = np.moveaxis(data, frames, 0)
        data = data[..., None] if data.ndim == 3 else data
    if source.axes != "nhwc" and not (data.ndim >= 3 and data.shape[-1] in (1, 3, 4)):
        return data
    if data.shape[-1] == 4:
        data, opacity = data[..., :3], data[..., 3]
    require(data.shape[-1] in (1, 3), f"{source.path} has several channels; save one as the mask")
    labels = _marks(source, data, by_index)
    if opacity is None or opacity.min() > opacity.max() / 2 or not opacity.any():
        return labels
    painted = opacity > opacity.max() / 2
    # Black on a clear ground is marked by its opacity alone.
    return np.where(painted, labels, 0) if labels[painted].any() else painted * 255


def _marks(source: Source, data: np.ndarray, by_index: bool) -> np.ndarray:
    if by_index and source.palette_indices is not None:
        return source.palette_indices
    if source.path.suffix.lower() in (".jpg", ".jpeg"):
        level = data.max(-1)
        clear = np.mean((level > 64) & (level < 192)) < 0.02 and not 0 < level.max() < 192
        require(clear, f"{source.path}: JPEG has blurred this mask's classes; save it as PNG")
        return (level > 127) * 255
    return data[..., 0] if data.shape[-1] == 1 else _packed(data)


def _packed(colours: np.ndarray) -> np.ndarray:
    """A grey is its level, so that it is the same label in any file; others are 0x1rrggbb."""
    grey = (colours == colours[..., :1]).all(-1)
    return np.where(
        grey,
        colours[..., 0],
        (colours.astype(np.int64) >> 8 * (colours.dtype == np.uint16)) @ [2**16, 2**8, 1] + 2**24,
    )
