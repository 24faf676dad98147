"""Local filters of (B, H, W) planes."""

from functools import lru_cache

import numpy as np
from keras import ops

from ads.ops.backend import Tensor

# Up to this side a blur is one matrix product. Beyond, shifted sums keep it linear in the pixels.
BANDED_SIDE = 160
TRUNCATE = 3.5


def blurred(planes: Tensor, sigmas: tuple[float, float]) -> Tensor:
    """The sum of each entry's neighbours under a Gaussian of peak 1. Outside is zero."""
    for axis, sigma in zip((1, 2), sigmas, strict=True):
        side = planes.shape[axis]
        radius = min(int(TRUNCATE * sigma), side - 1)
        if radius and side <= BANDED_SIDE:
            band = _band(side, sigma, radius)
            planes = ops.matmul(band, planes) if axis == 1 else ops.matmul(planes, band)
        elif radius:
            taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2).tolist()
            near = _shifts(planes, axis, radius, 0.0)
            planes = sum(tap * plane for tap, plane in zip(taps, near, strict=True))
    return planes


def local_maxima(planes: Tensor) -> Tensor:
    """Whether each entry is the highest of its 3x3 block."""
    return planes >= dilated(planes)


def dilated(planes: Tensor, stride: int = 1) -> Tensor:
    """The highest of each entry and its eight neighbours at this distance."""
    for axis in (1, 2):
        before, own, after = _shifts(planes, axis, stride, -np.inf)[::stride]
        planes = ops.maximum(ops.maximum(before, after), own)
    return planes


def peaks_of_gaps(planes: Tensor, taken: Tensor) -> Tensor:
    """Whether each entry is the highest about as far around as nothing is `taken`."""
    highest, near = dilated(planes), dilated(taken)
    peaks = planes >= highest
    for stride in (1, 2, 4):  # each doubles the radius
        highest, near = dilated(highest, stride), dilated(near, stride)
        peaks = ops.logical_and(peaks, ops.logical_or(planes >= highest, near > 0))
    return peaks


@lru_cache(16)
def _band(side: int, sigma: float, radius: int) -> np.ndarray:
    lags = np.abs(np.subtract.outer(np.arange(side), np.arange(side)))
    return (np.exp(-0.5 * (lags / sigma) ** 2) * (lags <= radius)).astype(np.float32)


def _shifts(planes: Tensor, axis: int, radius: int, outside: float) -> list[Tensor]:
    margins = [(radius, radius) if i == axis else (0, 0) for i in range(3)]
    padded, side = ops.pad(planes, margins, constant_values=outside), planes.shape[axis]
    return [padded[(slice(None),) * axis + (slice(i, i + side),)] for i in range(2 * radius + 1)]
