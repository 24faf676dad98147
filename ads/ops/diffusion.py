"""The identities of diffusion, for u = x + s e with e unit noise and s the noise level."""

from collections.abc import Callable

import numpy as np
from keras import ops

from ads.ops.backend import Tensor, vjp

SIGNAL_RATES = (0.02, 0.95)


def tweedie(noisy: Tensor, noise: Tensor, level: Tensor) -> Tensor:
    """E[x | u] = u - s E[e | u], the paper's equation 7 divided by the signal rate."""
    return noisy - level * noise


def cosine_levels(time: np.ndarray, signal_rates: tuple[float, float] = SIGNAL_RATES) -> np.ndarray:
    """s = sigma / a on the Keras DDIM example's schedule, for times from 0 (clean) to 1."""
    last, first = np.arccos(signal_rates)
    return np.tan(first + time * (last - first))


def dps_gradient(
    denoise: Callable[[Tensor], Tensor],
    residual: Callable[[Tensor], Tensor],
    noisy: Tensor,
    squared: bool = False,
) -> tuple[Tensor, Tensor]:
    """D(u), and the gradient in u of the norm of residual(D(u)) (Chung et al., 2023).

    Axes are (input, particle, ...). The plain norm runs over all of one input's particles, as
    in the authors' program; the squared one is Algorithm 1's. Inputs never share a norm.
    """
    estimate, through_denoiser = vjp(denoise, noisy)
    misfit, through_sensor = vjp(residual, estimate)
    if squared:
        slope = 2 * misfit
    else:
        energy = ops.sum(misfit**2, tuple(range(1, len(misfit.shape))), keepdims=True)
        slope = misfit * ops.rsqrt(energy + 1e-20)  # zero, not NaN, when nothing is measured
    return estimate, through_denoiser(through_sensor(slope))
