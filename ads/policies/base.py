"""What a policy is, and what it is shown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ads.ops.backend import Tensor, to_numpy
from ads.priors.statistics import Statistics
from ads.sampling.guidance import Model, Particles
from ads.sampling.sampler import Sampler
from ads.sensing import Cells, Measured, Sensor


@dataclass(frozen=True)
class Belief:
    """The particles of B inputs and what has been measured of them, in the prior's [-1, 1]."""

    sampler: Sampler
    state: Particles
    measured: Measured
    order: np.ndarray
    budget: int

    @property
    def cells(self) -> Cells:
        return self.sampler.model.sensor.cells

    @cached_property
    def particles(self) -> np.ndarray:
        """(B, P, H, W, C): each particle's estimate of the signal."""
        return to_numpy(self.state.estimate)

    @cached_property
    def predictions(self) -> np.ndarray:
        """(B, P, candidates, D): what each particle expects each candidate to give."""
        return to_numpy(self.sampler.compiled(predict)(self.state.estimate, self.measured.maps))


def predict(model: Model, estimate: Tensor, maps: Tensor) -> Tensor:
    return model.sensor.cells.tiles(model.sensor.forward(estimate, maps))


class Policy:
    """Scores candidates from a belief. The loop takes the best of those still free."""

    name = "custom"
    # Whether to draw new posterior samples for each round, in place of one reverse process.
    fresh_samples = False
    # Whether each answer teaches the policy: it then picks one at a time, and is never rehearsed.
    learns = False
    # Whether a pick makes its neighbours less useful, so that a round's picks are spread out.
    spaced = False

    def scores(self, belief: Belief) -> np.ndarray:
        """(B, candidates). Higher is better."""
        raise NotImplementedError


@dataclass(frozen=True)
class Design:
    """What a fixed policy may know: `count` of the `free` (candidates,) cells are to be chosen."""

    sensor: Sensor
    statistics: Statistics
    free: np.ndarray
    count: int
    rng: np.random.Generator


class FixedPolicy(Policy):
    """Scores candidates before anything is seen, so its whole mask guides every step."""

    def priorities(self, design: Design) -> np.ndarray:
        """(candidates,). Higher is better."""
        raise NotImplementedError
