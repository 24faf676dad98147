"""Smoothing and scattered interpolation of (B, H, W) planes, in time linear in the pixels."""

from functools import cache, lru_cache

import numpy as np
from keras import ops

from ads.ops.backend import Tensor, reshape
from ads.ops.filters import BANDED_SIDE

SPACINGS = (64, 16, 8, 4, 2)
SWEEPS = 2
RELAXATIONS = 12
# Added to each knot's weight, so that one far from every measurement stays put.
SPARSE = 0.01


def smoothed(planes: Tensor, spacing: int) -> Tensor:
    """Local means, under a kernel close to a Gaussian of deviation 0.8 `spacing`."""
    weights = _gathered(ops.ones_like(planes[:1]), spacing)
    return _spread(_gathered(planes, spacing) / weights, spacing, planes.shape)


def summed(planes: Tensor, spacing: int) -> Tensor:
    """Local sums under that kernel, at a peak of about 1. Outside is zero."""
    return 3.6 * _spread(_gathered(planes, spacing), spacing, planes.shape)


def interpolated(values: Tensor, mask: Tensor) -> Tensor:
    """A surface through the `values` under the `mask`, close to the one that bends least.

    Ever finer B-splines each fit what the last left over (Lee, Wolberg and Shin, 1997). Conjugate
    gradients on the bending energy then take out the kinks, which they would be slow to do alone.
    """
    total, count = (ops.sum(x, (1, 2), keepdims=True) for x in (mask * values, mask))
    surface = ops.zeros_like(values) + total / ops.maximum(count, 1)
    for spacing in SPACINGS:
        weights = _gathered(mask, spacing) + SPARSE
        for _ in range(SWEEPS):
            miss = _gathered(mask * (values - surface), spacing)
            surface = surface + _spread(miss / weights, spacing, values.shape)
    return _relaxed(surface + mask * (values - surface), 1 - mask)


def _relaxed(surface: Tensor, free: Tensor) -> Tensor:
    def dot(a: Tensor, b: Tensor) -> Tensor:
        return ops.sum(a * b, (1, 2), keepdims=True) + 1e-30

    direction = pull = -free * _laplacian(_laplacian(surface))
    for _ in range(RELAXATIONS):
        bent, before = free * _laplacian(_laplacian(direction)), dot(pull, pull)
        step = before / dot(direction, bent)
        surface, pull = surface + step * direction, pull - step * bent
        direction = pull + dot(pull, pull) / before * direction
    return surface


def _laplacian(x: Tensor) -> Tensor:
    rows = ops.concatenate([x[:, :1], x, x[:, -1:]], 1)
    columns = ops.concatenate([x[..., :1], x, x[..., -1:]], 2)
    return rows[:, 2:] + rows[:, :-2] + columns[..., 2:] + columns[..., :-2] - 4 * x


def _gathered(planes: Tensor, spacing: int) -> Tensor:
    """The sum under each basis function: the adjoint of `_spread`."""
    if max(planes.shape[1:]) <= BANDED_SIDE:
        down, across = (_design(side, spacing) for side in planes.shape[1:])
        return ops.matmul(down.T, ops.matmul(planes, across))
    for _ in range(2):
        count, rows, side = planes.shape
        padded = ops.pad(planes, [(0, 0), (0, 0), (0, -side % spacing)])
        parts = ops.matmul(reshape(padded, (-1, spacing)), _basis(spacing).T)
        parts = reshape(parts, (count, rows, -1, 4))
        shifted = (ops.pad(parts[..., i], [(0, 0), (0, 0), (i, 3 - i)]) for i in range(4))
        planes = ops.swapaxes(sum(shifted), 1, 2)
    return planes


def _spread(knots: Tensor, spacing: int, shape: tuple[int, ...]) -> Tensor:
    """The cubic B-spline of these coefficients."""
    if max(shape[1:]) <= BANDED_SIDE:
        down, across = (_design(side, spacing) for side in shape[1:])
        return ops.matmul(ops.matmul(down, knots), across.T)
    for side in shape[1:]:
        knots = ops.swapaxes(knots, 1, 2)
        spans = ops.stack([knots[..., i : knots.shape[2] - 3 + i] for i in range(4)], -1)
        drawn = ops.matmul(reshape(spans, (-1, 4)), _basis(spacing))
        knots = reshape(drawn, (*knots.shape[:2], -1))[..., :side]
    return knots


@lru_cache(64)
def _design(side: int, spacing: int) -> np.ndarray:
    """(side, knots): all the basis functions. For a short side, one product is the quickest."""
    spans, within = np.divmod(np.arange(side), spacing)
    matrix = np.zeros((side, spans[-1] + 4), np.float32)
    np.put_along_axis(matrix, spans[:, None] + np.arange(4), _basis(spacing).T[within], 1)
    return matrix


@cache
def _basis(spacing: int) -> np.ndarray:
    """(4, spacing): the four basis functions over one span's pixels."""
    t = (np.arange(spacing) + 0.5) / spacing
    pieces = [(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3]
    return (np.stack(pieces) / 6).astype(np.float32)
