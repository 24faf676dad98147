"""A rule for a sum of two parts that are sparse in different ways."""

import numpy as np
from keras import ops

from ads.ops.backend import Tensor
from ads.ops.fourier import fft2
from ads.priors.joint import JointPrior
from ads.sampling.model import Model, Particles, Tick, each_particle
from ads.sensing import Measured


def backfitting(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Each prior denoises what the other leaves of the measurement. Nothing is drawn.

    The level falls as far as the white noise, which is stated or else read from the spectrum. For
    Gaussian priors and stated noise, the fixed point is the posterior mean.
    """
    prior, (_, interference) = model.prior, ops.split(noisy, 2, axis=-1)
    assert isinstance(prior, JointPrior)
    left = measured.values - interference
    floor = ops.where(measured.noise > 0, measured.noise, white_level(left))
    level = ops.reshape(ops.maximum(tick.level, floor), (-1, 1, 1, 1))
    signal = each_particle(lambda u: prior.signal.denoise(u, level), left)
    interference = each_particle(lambda u: prior.noise.denoise(u, level), measured.values - signal)
    both = ops.concatenate([signal, interference], -1)
    return Particles(both, both)


def white_level(lines: Tensor) -> Tensor:
    """The deviation, in each part, of the white noise under (..., 1, N, 2) complex lines' peaks."""
    window = np.hanning(lines.shape[-2])
    tapered = ops.multiply(lines, (window / np.sqrt(np.mean(window**2)))[:, None].astype("f"))
    real, imaginary = fft2((tapered[..., 0], tapered[..., 1]))
    middle = ops.sort(real**2 + imaginary**2)[..., lines.shape[-2] // 2, None, None]
    return ops.sqrt(middle / float(2 * np.log(2)))
