"""A prior for any picture: of any size, in any units, with any number of channels."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from math import prod

import numpy as np
from keras import ops

from ads import limits
from ads.errors import require
from ads.networks.picture import Whole, error_removed, whole_of
from ads.ops.backend import Tensor, reshape
from ads.ops.splines import interpolated
from ads.priors.network import NetworkPrior
from ads.priors.statistics import Statistics

MOST_COMPONENTS = 6
# The network sees at most a tile at once. Tiles overlap by two margins, each wider than its view.
# Both are multiples of its strides and spacings, so that tiles agree where they meet.
TILE, MARGIN = 1104, 72


@dataclass(eq=False, kw_only=True)
class PicturePrior(NetworkPrior):
    any_picture = True

    @property
    def bounded(self) -> bool:
        return False

    def for_channels(self, count: int) -> "PicturePrior":
        return self if count == self.shape[2] else self._with_channels(count)

    @lru_cache(8)  # noqa: B019  (a new object would compile its programs again)
    def _with_channels(self, count: int) -> "PicturePrior":
        require(
            1 <= count <= limits.SPECTRAL_CHANNELS,
            f"{count:,} channels pass the limit of {limits.SPECTRAL_CHANNELS:,}; bin them",
        )
        own, shape = self.statistics, (*self.shape[:2], count)
        planes = (
            np.broadcast_to(a[..., :1], shape) for a in (own.mean, own.variance, own.spectrum)
        )
        mean, variance, spectrum = planes
        return replace(
            self, statistics=Statistics(mean, variance, spectrum, np.eye(count, dtype="f"))
        )

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        everywhere = ops.ones_like(noisy[..., 0])
        return self.complete(noisy, everywhere, everywhere * reshape(level, (-1, 1, 1)))[0]

    def complete(self, values: Tensor, mask: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        """The mean, the variance, and how many pixels' worth of error a measurement would remove.

        `values` is (B, H, W, C). The `mask`, the `noise` and the last answer are (B, H, W).
        """
        if values.shape[-1] == 1:
            mean, variance, removed = self._planes(values[..., 0], mask, noise)
            return mean[..., None], variance[..., None], _ratio(removed, variance)
        sizes = _sizes(values, mask)
        centre, axes, left_out = _principal(values / sizes, mask)
        count, back = axes.shape[-1], ops.swapaxes(axes, 1, 2)[:, None] * sizes
        scores = ops.moveaxis(ops.matmul(values / sizes - centre, axes[:, None]), -1, 1)
        gains = reshape(ops.sqrt(sizes**-2 @ axes[:, None] ** 2), (-1, 1, 1))
        each = ops.repeat(mask, count, 0), ops.repeat(noise, count, 0) * gains
        found = self._planes(reshape(scores, (-1, *mask.shape[1:])), *each)
        mean, variance, removed = (ops.moveaxis(reshape(x, scores.shape), 1, -1) for x in found)
        unexplained = ops.relu(left_out - noise[..., None] ** 2) * (1 - mask[..., None])
        reach = _ratio(ops.sum(removed, -1), ops.sum(variance, -1) + ops.sum(unexplained, -1))
        return sizes * centre + mean @ back, variance @ back**2 + unexplained, reach

    def _planes(self, values: Tensor, mask: Tensor, noise: Tensor) -> Tensor:
        """The mean, the variance and the error removed, of (N, H, W) grey planes."""

        def answers(surface: Tensor, mask: Tensor, noise: Tensor, whole: Whole) -> Tensor:
            completion = self.network.corrected(surface, mask, noise, whole)
            return ops.stack([completion.mean, completion.variance, error_removed(completion)])

        surface = interpolated(values, mask)
        whole = whole_of(surface, mask)
        if prod(mask.shape) <= TILE**2:
            return ops.unstack(answers(surface, mask, noise, whole))
        size = 1, *(min(side, TILE) for side in mask.shape[1:])
        tiles = np.array(list(product(range(mask.shape[0]), *map(_starts, mask.shape[1:]))), "i")

        def with_tile(number: Tensor, planes: Tensor) -> Tensor:
            corner = ops.take(tiles, number, 0)
            tile, seen, doubt = (ops.slice(x, corner, size) for x in (surface, mask, noise))
            new = answers(tile, seen, doubt, Whole(*(ops.take(x, corner[:1], 0) for x in whole)))
            # A tile leaves its first margins to the tiles before it, and later ones take its last.
            rows, columns = (ops.arange(size[i]) >= ops.minimum(corner[i], MARGIN) for i in (1, 2))
            corner, own = ops.pad(corner, [(1, 0)]), ops.logical_and(rows[:, None], columns)
            new = ops.where(own, new, ops.slice(planes, corner, (3, *size)))
            return ops.slice_update(planes, corner, new)

        return ops.unstack(ops.fori_loop(0, len(tiles), with_tile, ops.zeros((3, *mask.shape))))


def _starts(side: int) -> list[int]:
    last = max(side - TILE, 0)
    return [*range(0, last, TILE - 2 * MARGIN), last]


def _sizes(values: Tensor, mask: Tensor) -> Tensor:
    """(B, 1, 1, C). A few channels may be in unlike units, so each is brought to one size.

    A spectrum's are alike, and its faint channels are mostly noise.
    """
    if values.shape[-1] > MOST_COMPONENTS:
        return ops.ones_like(values[:, :1, :1])
    peaks = ops.max(ops.abs(values) * mask[..., None], (1, 2), keepdims=True)
    return ops.where(peaks > 1e-15, peaks, 1.0)


def _principal(values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of the measured spectra: the mean, the (B, C, K) leading axes, and the variance left out."""
    count, channels = ops.sum(mask, (1, 2))[:, None, None] + 1e-9, values.shape[-1]
    centre = ops.sum(values * mask[..., None], (1, 2), keepdims=True) / count[..., None]
    centred = reshape((values - centre) * mask[..., None], (mask.shape[0], -1, channels))
    powers, axes = ops.linalg.eigh(ops.swapaxes(centred, 1, 2) @ centred / count)
    # Backends choose an axis's sign freely, and bright spots are commoner than dark ones.
    axes = axes * ops.where(ops.sum(axes, 1, keepdims=True) < 0, -1.0, 1.0)
    rest = max(channels - MOST_COMPONENTS, 0)
    left_out = ops.sum(axes[..., :rest] ** 2 * ops.relu(powers[:, None, :rest]), -1)
    return centre, axes[..., rest:], left_out[:, None, None]


def _ratio(removed: Tensor, variance: Tensor) -> Tensor:
    return ops.maximum(removed / (variance + 1e-35), 1)
