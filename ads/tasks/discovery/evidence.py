"""What a search strategy is shown, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ads.acquire.plan import Plan
from ads.policies import Belief
from ads.tasks.discovery.reward import RewardModel


@dataclass(frozen=True)
class Evidence:
    """One search as it stands. `fractions` are the answers so far, in `order`."""

    belief: Belief
    plan: Plan
    fractions: np.ndarray
    reward: RewardModel
    alpha: float
    rng: np.random.Generator

    @property
    def order(self) -> np.ndarray:
        return self.belief.order[: len(self.fractions)]

    @property
    def grid(self) -> tuple[int, int]:
        return self.belief.cells.grid

    @property
    def kappa(self) -> float:
        """The weight of exploration: (alpha B - t) / (alpha B + t), from 1 down to 0."""
        horizon, spent = self.alpha * self.plan.budget, len(self.order)
        return max(0.0, (horizon - spent) / (horizon + spent))

    @cached_property
    def looks(self) -> np.ndarray:
        """(P, cells, D): each particle's pixels of each cell, or the true ones where measured."""
        belief = self.belief
        return belief.cells.tiles(np.where(belief.mask[..., None], belief.values, belief.particles))

    def on_grid(self, values: np.ndarray | float) -> np.ndarray:
        """A plane of cells, with `values` at the measured ones and 0 elsewhere."""
        plane = np.zeros(self.belief.cells.count)
        plane[self.order] = values
        return plane.reshape(self.grid)


class Appraisal(NamedTuple):
    """Each cell's score, and the two maps behind it where the strategy has them."""

    score: np.ndarray
    exploration: np.ndarray | None = None
    exploitation: np.ndarray | None = None


Strategy = Callable[[Evidence], Appraisal]
