"""The default search: one Gaussian process over where a cell is and how it probably looks."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr, ndtr

from ads.tasks.discovery.evidence import Appraisal, Evidence

# The process is fitted to at most this many cells, so a pick's cost does not grow with the budget.
MOST_CELLS = 128
# A cell is all target where the hidden field is above EDGE, and has none where it is below -EDGE.
EDGE = 0.15
NOISE = 0.02


@dataclass(frozen=True)
class Joint:
    """Targets are where a smooth hidden field is positive.

    The field is alike at cells that are near, that look alike, or both. Near is within `reach`
    times the root of the grid's side; `common` is the variance of the field's level over the whole
    scene. The values were chosen on training scenes.
    """

    reach: float = 0.65
    likeness: float = 1.0
    alike: float = 0.1
    near_and_alike: float = 0.1
    common: float = 0.1
    base: float = -0.8
    variety: float = 0.6
    optimism: float = 0.5

    def __call__(self, evidence: Evidence) -> Appraisal:
        order, fractions = evidence.order[-MOST_CELLS:], evidence.fractions[-MOST_CELLS:]
        reach = self.reach * np.prod(evidence.grid) ** 0.25
        places = np.indices(evidence.grid).reshape(2, -1).T
        looks = self._features(evidence.looks, evidence)
        near = np.exp(-cdist(places[order], places, "sqeuclidean") / reach**2)
        alike = _alike(looks[0, order], looks)
        # Until targets are found, looks would only send the search to whatever is unusual.
        alike = 1 + (alike - 1) * min(fractions.sum() / 2, 1)
        kernel = near * (1 + self.near_and_alike * (alike - 1)) + self.alike * alike + self.common
        mean = self.base + self._variety(evidence) + self._recalled(looks, evidence)
        mean, variance = _condition(mean, 1 + self.alike + self.common, kernel, order, fractions)

        chance = ndtr(mean / np.sqrt(variance + EDGE**2 / 3))
        doubt = (chance * (1 - chance) * variance).reshape(evidence.grid) * (
            1 - evidence.on_grid(1.0)
        )
        # A look is worth more where it also settles the open cells around it.
        around = ndimage.gaussian_filter(doubt, reach, mode="constant")
        exploration = self.optimism * (doubt * around).ravel() ** 0.25
        return Appraisal(chance + evidence.kappa**0.3 * exploration, exploration, chance)

    def _variety(self, evidence: Evidence) -> np.ndarray:
        """0 or less: there is no target where the prior's images are all the same."""
        variance = evidence.belief.cells.mean(evidence.plan.statistics.variance.sum(-1))
        smooth = ndimage.gaussian_filter(variance.reshape(evidence.grid), 2.0).ravel() + 1e-6
        return np.minimum(np.log(smooth / (self.variety * smooth.max())), 0)

    def _features(self, cells: np.ndarray, evidence: Evidence) -> np.ndarray:
        """(..., D) pixels to mean colours, each in units of its own spread in the data."""
        statistics = evidence.plan.statistics
        colours = cells.reshape(*cells.shape[:-1], -1, len(statistics.colours)).mean(-2)
        spreads = np.sqrt(statistics.spectrum.mean((0, 1)) + 0.03 * statistics.spread**2)
        return colours @ statistics.colours / (self.likeness * spreads)

    def _recalled(self, looks: np.ndarray, evidence: Evidence) -> np.ndarray | float:
        """How much more or less target earlier scenes had in cells that looked like these."""
        reward, last = evidence.reward, len(evidence.reward.cells) - len(evidence.order)
        if last <= 0:
            return 0.0
        fractions = np.array(reward.fractions[:last])
        alike = _alike(self._features(np.stack(reward.cells[:last]), evidence), looks[:1])
        return 2 * (fractions - fractions.mean()) @ alike / (alike.sum(0) + 5)


def _alike(seen: np.ndarray, looks: np.ndarray) -> np.ndarray:
    """(n, cells): how like each seen cell a cell looks, on average over the particles."""
    return np.mean([np.exp(-0.5 * cdist(seen, look, "sqeuclidean")) for look in looks], 0)


def _condition(
    mean: np.ndarray, variance: float, kernel: np.ndarray, order: np.ndarray, fractions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The field's mean and variance after each answer in turn (assumed-density filtering).

    A part-covered cell gives the field's value. An empty or full one only bounds it, and the
    bounded Gaussian is replaced by one with the same moments.
    """
    factors = np.zeros_like(kernel)
    for i, (cell, fraction) in enumerate(zip(order, fractions, strict=True)):
        cross = kernel[i] - factors[:i, cell] @ factors[:i]
        spread = np.sqrt(max(cross[cell], 0) + NOISE)
        move, learned = ((2 * fraction - 1) * EDGE - mean[cell]) / spread, 1.0
        if fraction in (0, 1):
            side = 2 * fraction - 1
            z = -side * move
            hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
            move, learned = side * hazard, hazard * (hazard + z)
        mean = mean + cross * move / spread
        factors[i] = cross * np.sqrt(learned) / spread
    return mean, np.maximum(variance - np.sum(factors**2, 0), 0)
