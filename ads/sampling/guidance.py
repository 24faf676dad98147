"""Guidance rules: each is one reverse step, steered by what has been measured.

A rule is a pure function (model, noisy, measured, tick) -> Particles, on (B, P, H, W, C) tensors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from keras import ops

from ads.ops.backend import Tensor, reshape, vjp
from ads.ops.diffusion import dps_gradient, norm
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sensing import Measured, Sensor

# Added to the measurement noise, as a share of s^2: it keeps the solve well conditioned.
JITTER = 1e-3
# A conditional network is told that measurements are at least this noisy, as a share of the data's
# spread. So it leads at high levels, and the correction, which is more exact, leads at low ones.
HINT_NOISE = 0.5


class Particles(NamedTuple):
    """The next noisy signals, the estimates of the clean ones, and any variance around those."""

    noisy: Tensor
    estimate: Tensor
    variance: Tensor = None


class Tick(NamedTuple):
    """What changes from step to step. As tensors, these never cause a recompilation."""

    level: Tensor
    next_level: Tensor
    eta: Tensor
    weight: Tensor
    noise: Tensor


@dataclass(frozen=True)
class Model:
    """What is fixed when a step is compiled."""

    prior: Prior
    sensor: Sensor
    statistics: Statistics
    iterations: int
    squared: bool
    project: bool
    hints: bool
    glue: float

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        return each_particle(lambda u: self.prior.diffused.denoise(u, level), noisy)

    def misfit(self, x: Tensor, measured: Measured) -> Tensor:
        return measured.mask * (self.sensor.forward(x, measured.maps) - measured.values)

    def estimate(self, noisy: Tensor, measured: Measured, level: Tensor) -> tuple[Tensor, Tensor]:
        """`denoise`; or with hints, E[x | u, y] and the variance that is left around it."""
        if not self.hints:
            return self.denoise(noisy, level), None
        doubt = measured.noise_variance + (HINT_NOISE * self.statistics.spread) ** 2
        trust = measured.mask / (1 + doubt / level**2)
        hints = (_flat(ops.repeat(a, noisy.shape[1], axis=1)) for a in (measured.values, trust))
        mean, variance = self.prior.estimate(_flat(noisy), level, *hints)
        return reshape(mean, noisy.shape), reshape(variance, noisy.shape) * (1 - measured.exact)

    def settle(self, estimate: Tensor, measured: Measured) -> Tensor:
        """The estimate in the prior's range, with exact measurements put back."""
        if not self.project:
            return estimate
        bounded = ops.clip(estimate, -1, 1) if self.prior.bounded else estimate
        return self.sensor.project(bounded, measured)


Rule = Callable[[Model, Tensor, Measured, Tick], Particles]


def renoise(estimate: Tensor, predicted_noise: Tensor, tick: Tick) -> Tensor:
    """x^ + s' (sqrt(1 - eta^2) e^ + eta z): DDIM at eta 0, and fresh noise at eta 1."""
    kept = ops.sqrt(1 - tick.eta**2)
    return estimate + tick.next_level * (kept * predicted_noise + tick.eta * tick.noise)


def unguided(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    estimate = model.denoise(noisy, tick.level)
    return Particles(renoise(estimate, (noisy - estimate) / tick.level, tick), estimate)


def dps(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Step, then descend the misfit of Tweedie's estimate (the paper's Algorithm 1)."""
    estimate, gradient = dps_gradient(
        lambda u: model.denoise(u, tick.level),
        lambda x: norm(model.misfit(x, measured), model.squared),
        noisy,
    )
    return descended(noisy, estimate, gradient, tick)


def descended(noisy: Tensor, estimate: Tensor, gradient: Tensor, tick: Tick) -> Particles:
    # The paper's gradient and step are in x_t = a u, and 1 / a = sqrt(1 + s^2).
    rate = tick.weight * ops.sqrt((1 + tick.level**2) * (1 + tick.next_level**2))
    stepped = renoise(estimate, (noisy - estimate) / tick.level, tick)
    return Particles(stepped - rate * gradient, estimate)


def gaussian(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Denoise, and correct the estimate as if the signal were Gaussian."""
    estimate, variance = model.estimate(noisy, measured, tick.level)
    move = gaussian_move(model, estimate, measured, tick.level, model.iterations)
    return _corrected(model, noisy, estimate, move, measured, tick)._replace(variance=variance)


def gaussian_move(
    model: Model, estimate: Tensor, measured: Measured, level: Tensor, iterations: int
) -> Tensor:
    """Condition on y with S s^2 / (S + s^2), the covariance that a Gaussian would leave."""
    statistics, slack = model.statistics, measured.noise_variance + JITTER * level**2
    left = level**2 / (1 + ops.divide(level**2, statistics.spectrum))
    return model.sensor.stationary_correction(
        estimate, measured, left, statistics.colours, slack, iterations
    )


def moment_matching(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Correct with s^2 times the denoiser's Jacobian (Rozet et al., 2024); exact for a Gaussian."""
    estimate, transpose = vjp(lambda u: model.denoise(u, tick.level), noisy)
    slack = measured.noise_variance + JITTER * tick.level**2 / (1 + tick.level**2)
    move = model.sensor.correction(
        estimate, measured, lambda v: tick.level**2 * transpose(v), slack, model.iterations
    )
    return _corrected(model, noisy, estimate, move, measured, tick)


def ddrm(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Redraw the measured entries around their values (Kawar et al., 2022), for unitary sensors."""
    stepped, estimate, _ = unguided(model, noisy, measured, tick)
    predicted, forward, adjoint = model.sensor.linearised(estimate, measured.maps)
    y, sigma = measured.values, measured.noise
    fresh = tick._replace(noise=forward(ops.broadcast_to(tick.noise, noisy.shape)))
    above = y + ops.sqrt(ops.maximum(tick.next_level**2 - sigma**2, 0)) * fresh.noise
    below = renoise(predicted, (y - predicted) / ops.maximum(sigma, 1e-12), fresh)
    wanted = ops.where(tick.next_level > sigma, above, below)
    stepped = stepped + adjoint(measured.mask * (wanted - forward(stepped)))
    return Particles(stepped, model.settle(estimate, measured))


def _corrected(
    model: Model, noisy: Tensor, estimate: Tensor, move: Tensor, measured: Measured, tick: Tick
) -> Particles:
    corrected = model.settle(estimate + move, measured)
    # The next denoising undoes part of the correction, so go past it.
    beyond = corrected + (tick.weight - 1) * (corrected - estimate)
    return Particles(renoise(beyond, (noisy - corrected) / tick.level, tick), corrected)


def each_particle(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """A function of (N, ...) signals, over (B, P, ...) particles."""
    y = function(_flat(x))
    return reshape(y, (*x.shape[:2], *y.shape[1:]))


def _flat(x: Tensor) -> Tensor:
    return reshape(x, (-1, *x.shape[2:]))
