"""Where particles start: each is a pure function (model, unit noise, first level) -> particles."""

from keras import ops

from ads.ops.backend import Tensor
from ads.ops.fourier import stationary_filter
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.guidance import Model


def from_gaussian(model: Model, noise: Tensor, level: Tensor) -> Tensor:
    """Starting from the data's own Gaussian saves the steps that would only find it."""
    statistics = diffused_statistics(model.prior, model.statistics)
    gain = ops.sqrt(ops.add(statistics.spectrum, level**2))
    return ops.add(statistics.mean, stationary_filter(noise, gain, statistics.colours))


def from_noise(model: Model, noise: Tensor, level: Tensor) -> Tensor:
    """The paper's start: x_T is unit noise, and u is x_T over the signal rate."""
    return noise * ops.sqrt(1 + level**2)


def from_clean_draws(model: Model, noise: Tensor, level: Tensor) -> Tensor:
    """For a rule whose particles carry no noise."""
    return from_gaussian(model, noise, 0 * level)


def from_zero(model: Model, noise: Tensor, level: Tensor) -> Tensor:
    """For a rule that draws nothing."""
    return 0 * noise


def diffused_statistics(prior: Prior, statistics: Statistics) -> Statistics:
    """Those of the particles, where `statistics` are those of the signal."""
    return statistics if prior.diffused is prior else prior.diffused.statistics
