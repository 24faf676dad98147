"""Masks as people save them: 0/1, 0/255, boolean, palette or RGB, or labels with a chosen class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ImageColor

from ads.errors import InputError, require
from ads.io.read import read_sources
from ads.io.source import Source


def read_masks(inputs: Sequence[str | Path], chosen: str | None = None) -> np.ndarray:
    """Boolean masks, (N, H, W) unless there is one bare array. `chosen` is a label or a colour."""
    wanted = None if chosen is None else _label(chosen)
    labels = [
        _labels(source, by_colour=isinstance(wanted, tuple)) for source in read_sources(inputs)
    ]
    require(len({part.shape[-2:] for part in labels}) == 1, "the masks differ in size; resize them")
    joined = (
        np.concatenate([p.reshape(-1, *p.shape[-2:]) for p in labels]) if labels[1:] else labels[0]
    )
    require(np.isfinite(joined).all(), "a mask holds NaN; replace it with 0")
    if wanted is not None:
        return joined == (_packed(np.array(wanted)) if isinstance(wanted, tuple) else wanted)
    values = np.unique(joined[joined != 0])
    # White is the same mark whether it is saved as 1, as 255 or in colour.
    require(
        len(values) <= 1
        or all(np.ptp(part[part != 0]) == 0 for part in labels if part.any())
        and set(values) <= {1, 255, 65535},
        f"{inputs[0]} has several classes; choose one with --class, or save it as 0 and 1",
    )
    return joined != 0


def read_mask(given: str | Path) -> np.ndarray:
    masks = read_masks([given])
    require(masks.ndim < 3 or 1 in masks.shape[::2], f"{given} must hold one mask")
    return masks if masks.ndim < 3 else masks[0] if len(masks) == 1 else masks[..., 0]


def _label(text: str) -> int | tuple[int, ...]:
    try:
        return int(text) if text.lstrip("-").isdecimal() else ImageColor.getrgb(text)[:3]
    except ValueError as error:
        raise InputError(
            f"the class {text!r} is neither a number nor a colour like #3c1098"
        ) from error


def _labels(source: Source, by_colour: bool) -> np.ndarray:
    """One number a pixel: its palette index, its grey, or its colour."""
    data = source.data
    if source.axes != "nhwc" and not (data.ndim >= 3 and data.shape[-1] in (1, 3)):
        return data
    if source.path.suffix.lower() in (".jpg", ".jpeg"):
        level = data.max(-1)
        blurred = np.mean((level > 64) & (level < 192))
        require(blurred < 0.02 and not by_colour, f"{source.path}: JPEG blurs classes; save a PNG")
        return (level > 127) * 255
    if by_colour:
        return _packed(np.broadcast_to(data, (*data.shape[:-1], 3)))
    plain = np.isin(data, (0, 255)).all() and (data == data[..., :1]).all()
    if source.palette_indices is not None and not plain:
        return source.palette_indices
    return data[..., 0] if (data == data[..., :1]).all() else _packed(data)


def _packed(colours: np.ndarray) -> np.ndarray:
    return colours.astype(np.int64) @ [2**16, 2**8, 1]
