"""The default search: one Gaussian process over where a cell is and how it probably looks."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, ndimage
from scipy.spatial.distance import cdist

from ads.tasks.discovery.evidence import Appraisal, Evidence

# The process is fitted to at most this many cells, so a step's cost does not grow with the budget.
MOST_CELLS = 128


@dataclass(frozen=True)
class Joint:
    """Cells share their target fraction if they are near, look alike, or both.

    Lengths are in cells; `likeness` is in units of the data's spread. The values were chosen on
    validation scenes.
    """

    reach: float = 3.0
    likeness: float = 0.6
    near: float = 0.5
    alike: float = 0.15
    near_and_alike: float = 0.5
    noise: float = 0.05
    optimism: float = 0.3
    base: float = 0.15
    interest: float = 0.5

    def __call__(self, evidence: Evidence) -> Appraisal:
        order, fractions = evidence.order[-MOST_CELLS:], evidence.fractions[-MOST_CELLS:]
        places = np.indices(evidence.grid).reshape(2, -1).T
        looks = self._features(evidence.looks, evidence)
        room = self._room(evidence)
        mean = room * (self.base * 2 + fractions.sum()) / (2 + 2 * len(order)) + self._recalled(
            looks, evidence
        )
        total = self.near + self.alike + self.near_and_alike
        variance = total * room**2
        if len(order):
            apart = np.sqrt(3) * cdist(places, places[order]) / self.reach
            near, alike = (1 + apart) * np.exp(-apart), _alike(looks, looks[0, order])
            cross = self.near * near + (self.alike + self.near_and_alike * near) * alike
            cross *= np.outer(room, room[order])
            root = linalg.cholesky(cross[order] + self.noise * np.eye(len(order)), lower=True)
            gain = linalg.solve_triangular(root, cross.T, lower=True)
            mean = mean + linalg.solve_triangular(root, fractions - mean[order], lower=True) @ gain
            variance = variance - np.sum(gain**2, 0)
        # A look is worth most where it would tell about many cells that are still open.
        open_doubt = np.maximum(variance, 0).reshape(evidence.grid) * (1 - evidence.on_grid(1.0))
        around = ndimage.gaussian_filter(open_doubt, self.reach, mode="constant")
        exploration = (open_doubt * around).ravel() ** 0.25
        return Appraisal(mean + self.optimism * evidence.kappa * exploration, exploration, mean)

    def _room(self, evidence: Evidence) -> np.ndarray:
        """Up to 1: there is no target where the prior's images are all the same."""
        belief = evidence.belief
        variance = belief.cells.mean(belief.sampler.model.statistics.variance.sum(-1))
        smooth = ndimage.gaussian_filter(variance.reshape(evidence.grid), 2.0).ravel()
        return (smooth / (smooth.max() or 1.0)) ** self.interest

    def _features(self, cells: np.ndarray, evidence: Evidence) -> np.ndarray:
        """(..., D) pixels to mean colours, each in units of its own spread in the data."""
        statistics = evidence.belief.sampler.model.statistics
        colours = cells.reshape(*cells.shape[:-1], -1, len(statistics.colours)).mean(-2)
        spreads = np.sqrt(statistics.spectrum.mean((0, 1)) + 0.03 * statistics.spread**2)
        return colours @ statistics.colours / (self.likeness * spreads)

    def _recalled(self, looks: np.ndarray, evidence: Evidence) -> np.ndarray | float:
        """How much more or less target earlier scenes had in cells that looked like these."""
        earlier = len(evidence.reward.fractions) - len(evidence.order)
        if earlier <= 0:
            return 0.0
        fractions = np.array(evidence.reward.fractions[:earlier][-2 * MOST_CELLS :])
        seen = self._features(
            np.stack(evidence.reward.cells[:earlier][-len(fractions) :]), evidence
        )
        alike = _alike(looks, seen)
        return 0.5 * alike @ (fractions - fractions.mean()) / (alike.sum(1) + 5)


def _alike(looks: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(cells, n): how like each seen cell a cell looks, on average over the particles."""
    return np.mean([np.exp(-0.5 * cdist(look, seen, "sqeuclidean")) for look in looks], 0)
