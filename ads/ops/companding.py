"""Mu-law companding (the review's equation 3.6), on [-1, 1]. NumPy in, NumPy out."""

from math import log1p

import numpy as np
from keras import ops

from ads.ops.backend import Tensor

MU = 255.0


def compress(x: Tensor) -> Tensor:
    library, sign = _signed(x)
    return sign * library.log1p(MU * sign * x) / log1p(MU)


def expand(x: Tensor) -> Tensor:
    library, sign = _signed(x)
    return sign * library.expm1(log1p(MU) * sign * x) / MU


def _signed(x: Tensor) -> tuple[Tensor, Tensor]:
    # The usual sign times abs has no slope at zero, where most samples lie.
    if isinstance(x, np.ndarray | np.floating | float):
        return np, np.where(x < 0, -1, 1).astype(np.result_type(x, np.float32))
    return ops, ops.where(x < 0, -1.0, 1.0)
