"""Policies that measure where the particles disagree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from keras import ops
from scipy import ndimage

from ads.errors import require
from ads.ops import entropy as gmm
from ads.ops.backend import Tensor, to_numpy
from ads.policies.base import Belief, Policy, predict
from ads.sampling.guidance import Model, Particles


def entropy(model: Model, state: Particles, maps: Tensor, sigma: Tensor) -> Tensor:
    return gmm.gmm_entropy(_distances(model, state, maps), sigma)


def mixture_entropy(model: Model, state: Particles, maps: Tensor, sigma: Tensor) -> Tensor:
    return gmm.mixture_entropy(_distances(model, state, maps), sigma)


def variance(model: Model, state: Particles, maps: Tensor, sigma: Tensor) -> Tensor:
    between = ops.sum(ops.var(predict(model, state.estimate, maps), 1), -1)
    return between if state.variance is None else between + ops.mean(_within(model, state), 1)


def _distances(model: Model, state: Particles, maps: Tensor) -> Tensor:
    """Expected squared distances between draws from two particles' components."""
    distances = gmm.pairwise_distances(predict(model, state.estimate, maps))
    if state.variance is None:
        return distances
    within = _within(model, state)
    return distances + within[:, :, None] + within[:, None]


def _within(model: Model, state: Particles) -> Tensor:
    return ops.sum(model.sensor.cells.tiles(state.variance), -1)


@dataclass
class Disagreement(Policy):
    """A score that is compiled, and so never brings the particles to the host."""

    score: Callable[[Model, Particles, Tensor, Tensor], Tensor]
    name: str = "custom"
    fresh_samples: bool = False
    spaced = True

    def scores(self, belief: Belief) -> np.ndarray:
        sigma = np.float32(belief.sampler.settings.policy_sigma)
        program = belief.sampler.compiled(self.score)
        scores = to_numpy(program(belief.state, belief.measured.maps, sigma))
        reach = (belief.sampler.settings.smoothing or 0) / np.array(belief.cells.size)
        if not reach.any():
            return scores
        # A measurement also informs its neighbours, so doubt counts for more among doubt.
        planes = np.maximum(scores, 0).reshape(-1, *belief.cells.grid)
        return (np.sqrt(planes) * np.sqrt(ndimage.gaussian_filter(planes, (0, *reach)))).reshape(
            scores.shape
        )


@dataclass
class FunctionPolicy(Policy):
    """A user's `function(particles, mask)` of one input's (P, H, W, C) and (H, W) arrays.

    It returns a score for each candidate, or a map of the plane that is summed over each.
    """

    function: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def scores(self, belief: Belief) -> np.ndarray:
        masks, cells = to_numpy(belief.measured.mask)[:, 0, ..., 0] > 0, belief.cells
        pairs = zip(belief.particles, masks, strict=True)
        scores = np.stack([np.asarray(self.function(*pair), np.float64) for pair in pairs])
        if scores.shape[1:3] == cells.shape and scores.ndim <= 4:
            return cells.total(scores.reshape(*scores.shape[:3], -1).sum(-1))
        require(
            scores.shape[1:] == (cells.count,),
            f"the policy gave shape {scores.shape[1:]}; return ({cells.count},) or {cells.shape}",
        )
        return scores
