"""A network that completes any grey picture from scattered measurements."""

from itertools import pairwise
from typing import Any, NamedTuple

from keras import ops

from ads.errors import require
from ads.networks.compact import CompactUNet
from ads.ops.backend import Tensor
from ads.ops.splines import interpolated, smoothed, summed

# The spacings of the local sums whose differences are rings around a pixel.
RINGS = (2, 4, 8)
# No place is taken to have less than this share of the whole picture's contrast.
LEAST_CONTRAST = 0.03
TINY = 1e-30
PLANE = (1, 2)


class Completion(NamedTuple):
    """(N, H, W) each, but for the (N, H, W, rings) correlations of the error with that around."""

    mean: Tensor
    variance: Tensor
    correlations: Tensor


class Whole(NamedTuple):
    """(N, 1, 1): what a tile must know of its whole picture."""

    contrast: Tensor
    lowest: Tensor
    highest: Tensor


class PictureUNet(CompactUNet):
    """Corrects a smooth surface through the measurements, and says how wrong it still is.

    It sees that surface's detail only in units of the local contrast. So its answer shifts and
    scales with the picture, whatever the picture's units are.
    """

    kind = "picture"

    def __init__(self, channels: int, **settings: Any) -> None:
        require(channels == 1, "the picture network learns from grey pictures")
        settings |= {"line": False, "conditional": False}
        super().__init__(channels, **settings)

    def planes(self, channels: int) -> tuple[int, int]:
        return 10, 3 + len(RINGS)

    def call(self, values: Tensor, mask: Tensor, noise: Tensor) -> Completion:  # type: ignore[override]
        """Of (N, H, W) `values` under the `mask`, each with `noise` of that deviation."""
        surface = interpolated(values, mask)
        return self.corrected(surface, mask, noise, whole_of(surface, mask))

    def corrected(self, surface: Tensor, mask: Tensor, noise: Tensor, whole: Whole) -> Completion:
        fine, middle, coarse = (smoothed(surface, spacing) for spacing in (1, 3, 8))
        detail = surface - middle
        local = smoothed(detail**2, 6) + smoothed(mask * noise**2, 6)
        contrast = ops.sqrt(local + (LEAST_CONTRAST * whole.contrast) ** 2 + TINY)
        features = [
            detail / contrast,
            3 * (surface - fine) / contrast,
            ops.arcsinh((middle - coarse) / contrast),
            2 * mask,
            2 * mask * ops.tanh(noise / contrast),
            1 + ops.log(smoothed(mask, 2) + 1e-3) / 3,
            1 + ops.log(smoothed(mask, 6) + 1e-3) / 3,
            ops.log(contrast / (whole.contrast + contrast)) / 2,
            # Near the ends of the measured range, a picture may be saturated.
            ops.tanh((whole.highest - surface) / contrast) - 1,
            ops.tanh((surface - whole.lowest) / contrast) - 1,
        ]
        output = self.unet(ops.stack(features, -1), ops.ones((1, 1, 1, 1)))
        open_ = ops.where(noise > 0, 1.0, 1 - mask)
        change = contrast * output[..., 0] + detail * output[..., 1]
        variance = contrast**2 * ops.exp(ops.clip(3 * output[..., 2] - 1, -14, 10))
        return Completion(surface + open_ * change, open_ * variance, ops.tanh(output[..., 3:]))


def whole_of(surface: Tensor, mask: Tensor) -> Whole:
    contrast = ops.sqrt(ops.mean((surface - smoothed(surface, 3)) ** 2, PLANE, keepdims=True))
    seen = ops.where(mask > 0, surface, ops.mean(surface, PLANE, keepdims=True))
    return Whole(contrast, ops.min(seen, PLANE, keepdims=True), ops.max(seen, PLANE, keepdims=True))


def ring_sums(planes: Tensor) -> Tensor:
    """(N, H, W, rings): sums over soft rings around each entry, which is itself left out."""
    discs = [planes, *(summed(planes, spacing) for spacing in RINGS)]
    return ops.stack([outer - inner for inner, outer in pairwise(discs)], -1)


def error_removed(completion: Completion) -> Tensor:
    """The squared error that measuring each pixel would remove: its own, and its neighbours'."""
    _, variance, correlations = completion
    around = ops.sum(correlations**2 * ops.relu(ring_sums(variance)), -1)
    return ops.where(variance > 0, variance + around, 0.0)
