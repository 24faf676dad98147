"""Random numbers as a pure function of a key, drawn on the device.

Keras's generators hold state, and give other numbers on each backend. These are a hash of a counter
(SplitMix, with Wellons's 32-bit mixer), so a seed means the same everywhere and in any batch.
"""

from collections.abc import Sequence
from itertools import count
from math import log, prod, sqrt

import numpy as np
from keras import ops

from ads.ops.backend import Tensor, reshape

GOLDEN = -1640531527  # 2^32 / 1.618..., as an int32
MIXER = ((16, 0x7FEB352D), (15, 0x846CA68B - 2**32), (16, 1))


def key_of(*seeds: int) -> np.int32:
    return np.random.SeedSequence(seeds).generate_state(1).view(np.int32)[0]


def folded(key: Tensor, number: Tensor) -> Tensor:
    """An unrelated key for each int32 `number`."""
    bits = key + number * GOLDEN
    for shift, factor in MIXER:
        upper = ops.bitwise_and(ops.right_shift(bits, shift), 2 ** (32 - shift) - 1)
        bits = ops.bitwise_xor(bits, upper) * factor
    return bits


def symmetric(key: Tensor, shape: Sequence[int]) -> Tensor:
    """(*key.shape, *shape): uniform between -1 and 1, and never either."""
    bits = folded(key[..., None], ops.arange(1, prod(shape) + 1, dtype="int32"))
    steps = ops.cast(ops.right_shift(bits, 9), "float32")
    return reshape((steps + 0.5) * 2.0**-22, (*key.shape, *shape))


def normal(key: Tensor, shape: Sequence[int]) -> Tensor:
    return sqrt(2) * ops.erfinv(symmetric(key, shape))


class Draws:
    """Successive draws from one key, for code that needs many."""

    def __init__(self, key: Tensor) -> None:
        self.keys = (folded(key, ops.convert_to_tensor(n, "int32")) for n in count(1))

    def normal(self, shape: Sequence[int]) -> Tensor:
        return normal(next(self.keys), shape)

    def uniform(self, shape: Sequence[int], low: float = 0.0, high: float = 1.0) -> Tensor:
        return (low + high) / 2 + (high - low) / 2 * symmetric(next(self.keys), shape)

    def log_uniform(self, shape: Sequence[int], low: float, high: float) -> Tensor:
        return ops.exp(self.uniform(shape, log(low), log(high)))

    def chance(self, shape: Sequence[int], probability: float = 0.5) -> Tensor:
        """1 with this probability, and else 0."""
        return ops.cast(self.uniform(shape) < probability, "float32")

    def integers(self, shape: Sequence[int], below: int) -> Tensor:
        return ops.minimum(ops.cast(self.uniform(shape, 0, below), "int32"), below - 1)
