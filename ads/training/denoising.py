"""What a denoising network is taught: its batches and its loss."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from ads.networks import Network
from ads.ops.backend import Tensor
from ads.ops.diffusion import SIGNAL_RATES, cosine_levels
from ads.ops.random import Draws
from ads.training.hints import draw_masks
from ads.training.recipe import Recipe

LEVEL_SPREAD = 1.35
VARIANCE_WEIGHT = 0.15
# The sampler presents even exact measurements as noisy, so noisy ones are this common.
NOISY_HINTS = 0.6


@dataclass(frozen=True)
class Denoising:
    """`variance` is the data's, (H, W); `bounded` says that the data lies in [-1, 1].

    No level is drawn outside `within`.
    """

    network: Network
    recipe: Recipe
    spread: float
    variance: np.ndarray
    bounded: bool
    within: tuple[float, float] = (0.0, np.inf)

    @property
    def median_level(self) -> float:
        usual = self.spread * (2 if self.network.conditional else 0.7)
        return self.recipe.median_level or max(usual, 3 * self.within[0])

    @property
    def levels(self) -> tuple[float, float]:
        """The noise levels that training covers well."""
        ends = self.median_level * np.exp(2.7 * LEVEL_SPREAD * np.array([-1, 1]))
        if self.recipe.loss == "mae":
            ends = cosine_levels(np.array([0.0, 1.0]))
        low, high = np.clip(ends, *self.within)
        return float(low), float(high)

    def batch(self, clean: Tensor, draws: Draws, sharing: int = 1) -> tuple[Tensor, ...]:
        """The network's arguments. Runs of `sharing` signals have the same level."""
        each, runs = (clean.shape[0], 1, 1, 1), (-(-clean.shape[0] // sharing), 1, 1, 1)
        if self.recipe.loss == "mae":
            level = ops.tan(draws.uniform(runs, *np.arccos(SIGNAL_RATES[::-1]).tolist()))
        else:
            level = self.median_level * ops.exp(LEVEL_SPREAD * draws.normal(runs))
        level = ops.repeat(ops.clip(level, *self.within), sharing, 0)[: each[0]]
        noisy = clean + level * draws.normal(clean.shape)
        if not self.network.conditional:
            return noisy, level
        whole = self.variance.shape == tuple(clean.shape[1:3])
        variance = self.variance if whole else self.variance.mean(keepdims=True)
        mask = draw_masks(clean, self.recipe.hints, variance, draws)
        sigma = self.spread * draws.log_uniform(each, 0.06, 2) * draws.chance(each, NOISY_HINTS)
        values = clean + sigma * draws.normal(clean.shape)
        return noisy, level, values * mask, mask * level**2 / (level**2 + sigma**2)

    def loss(self, clean: Tensor, draws: Draws) -> Tensor:
        return self.imitation(clean, clean, *self.batch(clean, draws))

    def imitation(
        self, target: Tensor, clean: Tensor, noisy: Tensor, level: Tensor, *hints: Tensor
    ) -> Tensor:
        """The mean learns `target`, and any variance learns the error against `clean`."""
        mean, variance = self.network(noisy, level, *hints, training=True)
        if self.recipe.loss == "mae":
            return ops.abs(mean - target) / level  # the error in the predicted noise
        unit = (level * self.spread) ** 2 / (level**2 + self.spread**2)
        squared = self._error(mean, target) ** 2 / unit
        if variance is None:
            return squared
        # The Poisson deviance is least at the mean squared error, and attends to the large ones.
        seen = ops.stop_gradient(self._error(mean, clean) ** 2 / unit) + 1e-5
        stated = variance / unit + 1e-5
        deviance = stated - seen + seen * ops.log(seen / stated)
        # Dividing by the expected error (Seitzer et al., 2022) makes well-measured images count
        # as much as doubtful ones. It depends on the inputs alone, so the optimum stays the mean.
        return (squared + VARIANCE_WEIGHT * deviance) * ops.rsqrt(ops.stop_gradient(stated) + 1e-3)

    def _error(self, mean: Tensor, target: Tensor) -> Tensor:
        error = mean - target
        if not self.bounded:
            return error
        # Estimates are clipped in use, so overshooting a saturated pixel is no error.
        return ops.where(ops.logical_and(ops.abs(target) >= 1, error * target > 0), 0.0, error)
