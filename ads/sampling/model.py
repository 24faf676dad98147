"""What a guidance rule works with: the model, the step's numbers, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from keras import ops

from ads.ops.backend import Tensor, reshape
from ads.ops.structure import Traced
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.settings import Settings
from ads.sensing import Measured, Sensor

# A conditional network is told that measurements are at least this noisy, as a share of the data's
# spread. So it leads at high levels, and the correction, which is more exact, leads at low ones.
HINT_NOISE = 0.5


class Particles(NamedTuple):
    """The next noisy signals, the estimates of the clean ones, and any variance around those.

    Any `reach` is (B, H, W): how many pixels' worth of error a measurement there would remove.
    """

    noisy: Tensor
    estimate: Tensor
    variance: Tensor = None
    reach: Tensor = None


class Tick(NamedTuple):
    """One step's noise level and the next, its eta and weight, and (B, P, H, W, C) fresh noise."""

    level: Tensor
    next_level: Tensor
    eta: Tensor
    weight: Tensor
    noise: Tensor


@dataclass(frozen=True)
class Model(Traced):
    """The prior and the sensor, with the settings that rules read.

    `mean`, `spectrum`, `colours` and `spread` are the `Statistics` of what is diffused.
    """

    prior: Prior
    sensor: Sensor
    mean: Tensor
    spectrum: Tensor
    colours: Tensor
    spread: Tensor
    iterations: int
    squared: bool
    project: bool
    hints: bool
    glue: float

    @classmethod
    def of(cls, prior: Prior, sensor: Sensor, settings: Settings) -> "Model":
        own = prior.diffused.statistics
        if not settings.diffuses:
            own = Statistics.white((1, 1, 1))  # nothing reads them, and a picture may be huge
        elif prior.diffused is prior:
            own = own.resized(sensor.signal_shape(prior))
        return cls(
            prior,
            sensor,
            own.mean,
            own.spectrum,
            None if np.array_equal(np.abs(own.colours), np.eye(len(own.colours))) else own.colours,
            np.array(own.spread, np.float32),
            settings.iterations,
            settings.squared,
            settings.project,
            settings.hints and prior.conditional and sensor.direct,
            settings.glue,
        )

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        """E[x | u]: Tweedie's estimate, of (B, P, H, W, C) particles."""
        return each_particle(lambda u: self.prior.diffused.denoise(u, level), noisy)

    def estimate(self, noisy: Tensor, measured: Measured, level: Tensor) -> tuple[Tensor, Tensor]:
        """`denoise`; or with hints, E[x | u, y] and the variance that is left around it."""
        if not self.hints:
            return self.denoise(noisy, level), None
        variance = measured.noise_variance + (HINT_NOISE * self.spread) ** 2
        trust = measured.mask / (1 + variance / level**2)
        hints = (_flat(ops.repeat(a, noisy.shape[1], axis=1)) for a in (measured.values, trust))
        mean, variance = self.prior.estimate(_flat(noisy), level, *hints)
        return reshape(mean, noisy.shape), reshape(variance, noisy.shape) * (1 - measured.exact)

    def residual(self, x: Tensor, measured: Measured) -> Tensor:
        """y - A x at the measured entries, and zero elsewhere."""
        return measured.mask * (measured.values - self.sensor.predict(x, measured.maps))

    def projected(self, estimate: Tensor, measured: Measured) -> Tensor:
        """The estimate in the prior's range, with exact measurements put back."""
        if not self.project:
            return estimate
        bounded = ops.clip(estimate, -1, 1) if self.prior.bounded else estimate
        return self.sensor.project(bounded, measured)


def each_particle(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """A function of (N, ...) signals, over (B, P, ...) particles."""
    y = function(_flat(x))
    return reshape(y, (*x.shape[:2], *y.shape[1:]))


def _flat(x: Tensor) -> Tensor:
    return reshape(x, (-1, *x.shape[2:]))
