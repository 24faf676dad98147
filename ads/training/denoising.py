"""What a denoising network is taught: its batches and its loss."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from ads.networks import Network
from ads.ops.backend import Tensor
from ads.ops.diffusion import cosine_levels
from ads.training.hints import draw_masks
from ads.training.recipe import Recipe

LEVEL_SPREAD = 1.35
VARIANCE_WEIGHT = 0.15


@dataclass(frozen=True)
class Denoising:
    """`variance` is the data's, (H, W); `bounded` says that the data lies in [-1, 1]."""

    network: Network
    recipe: Recipe
    spread: float
    variance: np.ndarray
    bounded: bool

    @property
    def median_level(self) -> float:
        return self.recipe.median_level or self.spread * (2 if self.network.conditional else 0.7)

    @property
    def levels(self) -> tuple[float, float]:
        """The noise levels that training covers well."""
        if self.recipe.loss == "mae":
            low, high = cosine_levels(np.array([0.0, 1.0]))
            return float(low), float(high)
        reach = np.exp(2.7 * LEVEL_SPREAD)
        return float(self.median_level / reach), float(self.median_level * reach)

    def batch(self, clean: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        each = (len(clean), 1, 1, 1)
        if self.recipe.loss == "mae":
            level = cosine_levels(rng.random(each))
        else:
            level = self.median_level * np.exp(LEVEL_SPREAD * rng.standard_normal(each))
        batch = [clean, clean + level * rng.standard_normal(clean.shape, np.float32), level]
        if self.network.conditional:
            whole = self.variance.shape == clean.shape[1:3]
            variance = self.variance if whole else self.variance.mean(keepdims=True)
            mask = draw_masks(clean, self.recipe.hints, variance, rng)
            sigma = self.spread * np.exp(rng.uniform(-3.5, 0.5, each)) * (rng.random(each) < 0.15)
            values = clean + sigma * rng.standard_normal(clean.shape, np.float32)
            batch += [values * mask, mask * level**2 / (level**2 + sigma**2)]
        return tuple(array.astype(np.float32) for array in batch)

    def loss(self, clean: Tensor, noisy: Tensor, level: Tensor, *hints: Tensor) -> Tensor:
        mean, variance = self.network(noisy, level, *hints, training=True)
        if self.recipe.loss == "mae":
            return ops.abs(mean - clean) / level  # the error in the predicted noise
        error = mean - clean
        if self.bounded:
            # Estimates are clipped in use, so overshooting a saturated pixel is no error.
            saturated = ops.logical_and(ops.abs(clean) >= 1, error * clean > 0)
            error = ops.where(saturated, 0.0, error)
        unit = (level * self.spread) ** 2 / (level**2 + self.spread**2)
        squared = error**2 / unit
        if variance is None:
            return squared
        # The Poisson deviance is least at the mean squared error, and attends to the large ones.
        seen, stated = ops.stop_gradient(squared) + 1e-5, variance / unit + 1e-5
        deviance = stated - seen + seen * ops.log(seen / stated)
        # Dividing by the expected error (Seitzer et al., 2022) makes well-measured images count
        # as much as doubtful ones. It depends on the inputs alone, so the optimum stays the mean.
        return (squared + VARIANCE_WEIGHT * deviance) * ops.rsqrt(ops.stop_gradient(stated) + 1e-3)
