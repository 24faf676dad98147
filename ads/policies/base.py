"""What a policy is, and what it is shown."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from ads.ops.backend import Tensor
from ads.ops.structure import Traced
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sampling.model import Model
from ads.sampling.sampler import Chain
from ads.sampling.settings import Settings
from ads.sensing import Cells, Measured, Sensor


class Belief(NamedTuple):
    """What B acquisitions believe and have measured, in the prior's [-1, 1].

    docs/extending.md describes each array. Each has a leading axis over the inputs.
    """

    particles: Tensor
    predictions: Tensor
    within: Tensor
    variance: Tensor
    values: Tensor
    mask: Tensor
    order: Tensor
    free: Tensor
    memory: Tensor
    maps: Tensor
    sensor: Any = None

    @classmethod
    def of(
        cls,
        model: Model,
        chain: Chain,
        measured: Measured,
        order: Tensor,
        free: Tensor,
        memory: Any,
    ) -> "Belief":
        sensor = model.sensor
        predictions = sensor.cells.tiles(sensor.predict(chain.estimate, measured.maps))
        within = sensor.cells.tiles(chain.variance) if sensor.direct else 0 * predictions[..., :1]
        within = ops.sum(within, -1)
        variance = ops.sum(ops.var(predictions, 1), -1) + ops.mean(within, 1)
        seen = measured.values[:, 0], measured.mask[:, 0, ..., 0] > 0
        known = order, free, memory, measured.maps
        return cls(chain.estimate, predictions, within, variance, *seen, *known, sensor)

    @property
    def cells(self) -> Cells:
        return self.sensor.cells

    def of_input(self, index: int) -> "Belief":
        return Belief._make([*(array[index] for array in self[:-1]), self.sensor])


class Policy(Traced):
    """Scores candidates from a belief. Smoothing, spacing, ties and budgets are the loop's."""

    name = "custom"
    # Whether `scores` is in `keras.ops`, and so runs on the device. If not, it is shown NumPy.
    traceable = False
    # Whether to draw new posterior samples for each round, in place of one reverse process.
    fresh_samples = False
    # Whether each answer teaches the policy: it then picks one at a time, and is never rehearsed.
    learns = False
    # Which of the settings for policies it has a use for.
    reads: tuple[str, ...] = ("smoothing", "damping", "gaps", "opening")

    def scores(self, belief: Belief) -> Tensor:
        """(B, candidates), where higher is better; or those and the next `memory`."""
        raise NotImplementedError

    def first_memory(self, cells: Cells) -> np.ndarray:
        """One input's memory before the first round. Its shape never changes."""
        return np.zeros(cells.count, np.float32)

    def under(self, settings: Settings) -> "Policy":
        """This policy, with any settings of its own."""
        return self


@dataclass(frozen=True)
class Design:
    """What a fixed policy may know: `count` of the `free` (candidates,) cells are to be chosen."""

    sensor: Sensor
    prior: Prior
    free: np.ndarray
    count: int
    rng: np.random.Generator

    @property
    def statistics(self) -> Statistics:
        return self.prior.statistics.resized(self.sensor.signal_shape(self.prior))


class FixedPolicy(Policy):
    """Scores candidates before anything is seen, so its whole mask guides every step."""

    traceable = True
    reads: tuple[str, ...] = ()

    def scores(self, belief: Belief) -> Tensor:
        return 0 * belief.variance  # no pick is ever left for them to decide

    def priorities(self, design: Design) -> np.ndarray:
        """(candidates,). Higher is better."""
        raise NotImplementedError
