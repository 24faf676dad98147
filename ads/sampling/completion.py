"""One pass of a prior for any picture: a reverse step from infinite noise straight to none."""

from collections.abc import Sequence

import numpy as np
from keras import ops
from scipy import ndimage

from ads.ops.backend import Tensor
from ads.sampling.model import Model, Particles, Tick
from ads.sensing import Measured

BLURS = (0.0, 1.0, 2.5)
DRAW_STREAM = 2**31 + 2


def completion(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """E[x | y] and the variance around it. The one particle's noise is never read."""
    mask = measured.mask[:, 0, ..., 0]
    noise = mask * ops.sqrt(measured.noise_variance[:, 0, ..., 0])
    mean, variance, reach = model.prior.complete(measured.values[:, 0], mask, noise)
    estimate = model.projected(mean[:, None], measured)
    return Particles(noisy, estimate, variance[:, None] * (1 - measured.exact), reach)


def drawn(
    mean: np.ndarray, std: np.ndarray, reach: np.ndarray, count: int, seeds: Sequence[int]
) -> np.ndarray:
    """(B, count, H, W, C) draws from the Gaussian of these moments, in opposite pairs.

    At each pixel they are about as smooth as its reach implies. Channels move together.
    """
    samples = np.empty((len(mean), count, *mean.shape[1:]), np.float32)
    for i, seed in enumerate(seeds):
        rng = np.random.default_rng([seed, DRAW_STREAM])
        # Noise blurred by sigma shares its variance with 2 pi sigma^2 pixels' worth of others.
        areas = np.log(np.maximum(2 * np.pi * np.square(BLURS), 1))
        place = np.interp(np.log(reach[i]), areas, range(len(BLURS))).astype(np.float32)
        for first in range(0, count, 2):
            field = np.zeros_like(place)
            for k, blur in enumerate(BLURS):
                share = np.maximum(1 - np.abs(place - k), 0)
                field += np.sqrt(share) * _unit_noise(place.shape, blur, rng)
            for number in range(first, min(first + 2, count)):
                samples[i, number] = mean[i] + (-1) ** number * std[i] * field[..., None]
    return samples


def _unit_noise(shape: tuple[int, ...], blur: float, rng: np.random.Generator) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), blur, truncate=3)
    return noise / np.sqrt(np.mean(noise**2))
