"""Guidance rules: each is one reverse step, steered by what has been measured.

A rule is a pure function (model, noisy, measured, tick) -> Particles, on (B, P, H, W, C) tensors.
"""

from keras import ops

from ads.ops.backend import Tensor, vjp
from ads.ops.diffusion import dps_gradient, norm
from ads.sampling.model import Model, Particles, Tick
from ads.sensing import Measured

# Added to the measurement noise, as a share of s^2: it keeps the solve well conditioned.
JITTER = 1e-3


def renoise(estimate: Tensor, predicted_noise: Tensor, tick: Tick) -> Tensor:
    """x^ + s' (sqrt(1 - eta^2) e^ + eta z): DDIM at eta 0, and fresh noise at eta 1."""
    kept = ops.sqrt(1 - tick.eta**2)
    return estimate + tick.next_level * (kept * predicted_noise + tick.eta * tick.noise)


def unguided(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    estimate = model.denoise(noisy, tick.level)
    return Particles(renoise(estimate, (noisy - estimate) / tick.level, tick), estimate)


def dps(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """x' = reverse step - zeta grad |y - A x^(x)| (Chung et al., 2023): lines 4 to 8 of ADS."""
    estimate, gradient = dps_gradient(
        lambda u: model.denoise(u, tick.level),
        lambda x: norm(model.residual(x, measured), model.squared),
        noisy,
    )
    stepped = renoise(estimate, (noisy - estimate) / tick.level, tick)
    zeta = tick.weight
    return Particles(stepped - zeta * inverse_signal_rates(tick) * gradient, estimate)


def inverse_signal_rates(tick: Tick) -> Tensor:
    """Papers take the gradient and the step in x_t = a u, and 1 / a = sqrt(1 + s^2) for each."""
    return ops.sqrt((1 + tick.level**2) * (1 + tick.next_level**2))


def gaussian(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Denoise, and correct the estimate as if the signal were Gaussian."""
    estimate, variance = model.estimate(noisy, measured, tick.level)
    move = gaussian_move(model, estimate, measured, tick.level, model.iterations)
    return _corrected(model, noisy, estimate, move, measured, tick)._replace(variance=variance)


def gaussian_move(
    model: Model, estimate: Tensor, measured: Measured, level: Tensor, iterations: int
) -> Tensor:
    """Condition on y with S s^2 / (S + s^2), the covariance that a Gaussian would leave."""
    measured, slack = _evened(measured, JITTER * level**2)
    left = level**2 / (1 + ops.divide(level**2, model.spectrum))
    return model.sensor.stationary_correction(
        estimate, measured, left, model.colours, slack, iterations
    )


def moment_matching(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Correct with s^2 times the denoiser's Jacobian (Rozet et al., 2024); exact for a Gaussian."""
    estimate, transpose = vjp(lambda u: model.denoise(u, tick.level), noisy)
    weighted, slack = _evened(measured, JITTER * tick.level**2 / (1 + tick.level**2))
    move = model.sensor.correction(
        estimate, weighted, lambda v: tick.level**2 * transpose(v), slack, model.iterations
    )
    return _corrected(model, noisy, estimate, move, measured, tick)


def ddrm(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Redraw the measured entries around their values (Kawar et al., 2022), for unitary sensors."""
    stepped, estimate, *_ = unguided(model, noisy, measured, tick)
    predicted, forward, adjoint = model.sensor.linearised(estimate, measured.maps)
    y, sigma, fresh = measured.values, measured.noise, tick._replace(noise=forward(tick.noise))
    above = y + ops.sqrt(ops.maximum(tick.next_level**2 - sigma**2, 0)) * fresh.noise
    below = renoise(predicted, (y - predicted) / ops.maximum(sigma, 1e-12), fresh)
    wanted = ops.where(tick.next_level > sigma, above, below)
    stepped = stepped + adjoint(measured.mask * (wanted - forward(stepped)))
    return Particles(stepped, model.projected(estimate, measured))


def _evened(measured: Measured, jitter: Tensor) -> tuple[Measured, Tensor]:
    """One variance for each input, and a mask that weights each value by its own against that."""
    variance = measured.noise_variance + jitter
    if tuple(variance.shape[2:4]) == (1, 1):
        return measured, variance
    precision = measured.mask / variance
    count, total = (ops.sum(x, (2, 3), keepdims=True) + 1e-9 for x in (measured.mask, precision))
    return measured._replace(mask=precision * count / total), count / total


def _corrected(
    model: Model, noisy: Tensor, estimate: Tensor, move: Tensor, measured: Measured, tick: Tick
) -> Particles:
    corrected = model.projected(estimate + move, measured)
    # The next denoising undoes part of the correction, so over-relax.
    beyond = corrected + (tick.weight - 1) * (corrected - estimate)
    return Particles(renoise(beyond, (noisy - corrected) / tick.level, tick), corrected)
