"""The analytic prior of a radar's targets: few frequencies in a line of complex samples."""

from dataclasses import dataclass, replace

import numpy as np
from keras import ops
from numpy.polynomial.legendre import legvander

from ads.ops.backend import Tensor
from ads.ops.fourier import fft2
from ads.priors.base import Prior
from ads.priors.statistics import Statistics

# The garrote keeps what stands this many noise deviations out of the spectrum.
GARROTE = 1.5
# The degree of the polynomial that is taken as drift.
DRIFT = 5
# Targets last all through a chirp, so their power stays within this ratio of its lower quartile.
STEADY = 4.0


@dataclass(eq=False, kw_only=True)
class SparsePrior(Prior):
    """With a Laplace `scale` b, the review's equation 3.11: soft thresholding at sqrt(2) s^2 / b.

    That shrinks every target by the threshold. With no `scale` it is the non-negative garrote,
    which leaves strong targets whole, on a spectrum twice as fine, which suits those between bins.
    """

    scale: float | None = None

    @classmethod
    def of(cls, scale: float | None = None) -> "SparsePrior":
        prior = cls(statistics=Statistics.white((1, 256, 2), 0.1), is_complex=True, name="sparse")
        return replace(prior, scale=scale, value_range=(0.0, 1.0), levels=(1e-4, 80.0))

    @property
    def any_size(self) -> bool:
        return True

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        if self.scale:
            return self._shrunk(noisy, level)
        # Leakage and a receiver's settling are slow but not sparse, so they count as one part.
        basis = np.linalg.qr(legvander(np.linspace(-1, 1, noisy.shape[2]), DRIFT))[0].astype("f")
        amounts = ops.matmul(basis.T.copy(), noisy)
        power = ops.mean(amounts**2, (2, 3), keepdims=True) + 1e-20
        drift = ops.matmul(basis, amounts) * ops.relu(1 - (GARROTE * level) ** 2 / power)
        return _steadied(drift + self._shrunk(noisy - drift, level))

    def _shrunk(self, noisy: Tensor, level: Tensor) -> Tensor:
        length, fineness = noisy.shape[2], 1 if self.scale else 2
        padded = ops.pad(noisy, [(0, 0), (0, 0), (0, (fineness - 1) * length), (0, 0)])
        spectrum = ops.stack(fft2((padded[..., 0], padded[..., 1])), -1)
        power = fineness * ops.sum(spectrum**2, -1, keepdims=True) + 1e-20
        if self.scale:
            lost = float(np.sqrt(2) / self.scale) * level**2 * ops.rsqrt(power)
        else:
            lost = 2 * (GARROTE * level) ** 2 / power
        kept = spectrum * ops.relu(1 - lost)
        return ops.stack(fft2((kept[..., 0], kept[..., 1]), inverse=True), -1)[:, :, :length]


def _steadied(lines: Tensor) -> Tensor:
    """A slow interferer fills few bins too, but it comes and goes."""
    length = lines.shape[2]
    box = np.ones((1, length // 16 * 2 + 1, 1, 1), np.float32)
    counted = np.convolve(np.ones(length), box.ravel(), "same")[:, None].astype(np.float32)
    energy = ops.conv(ops.sum(lines**2, -1, True), box, 1, "same", "channels_last")
    power = ops.divide(energy, counted)
    usual = ops.sort(power, axis=2)[:, :, length // 4, None]
    return lines * ops.minimum(STEADY * usual / (power + 1e-20), 1)
