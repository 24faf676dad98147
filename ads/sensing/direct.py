"""The sensor of microscopes and cameras: it reads the signal's own pixels."""

from dataclasses import dataclass

import numpy as np

from ads.ops.backend import Tensor
from ads.ops.linear import Operator
from ads.ops.units import Units
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sensing.sensor import Sensor


@dataclass(frozen=True)
class Direct(Sensor):
    unitary = True
    direct = True

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        return x

    def linearised(self, x: Tensor, maps: Tensor) -> tuple[Tensor, Operator, Operator]:
        return x, self.forward, self.forward

    def simulate(self, signals: np.ndarray) -> np.ndarray:
        return signals

    def to_prior(self, values: np.ndarray, units: Units, prior: Prior) -> np.ndarray:
        return units.to_prior(values)

    def signal_shape(self, prior: Prior) -> tuple[int, int]:
        return self.cells.shape

    def channels(self, shape: tuple[int, ...]) -> int:
        return shape[-1]

    def data_variance(self, statistics: Statistics) -> np.ndarray:
        return self.cells.total(statistics.variance.sum(-1))

    def resolved_modes(self, statistics: Statistics, budget: int) -> float:
        # Neighbours are correlated, so a cell holds (tr K)^2 / |K|^2 values' worth.
        lags = np.fft.ifft2(statistics.spectrum, axes=(0, 1)).real
        a, b = (np.arange(1 - n, n) for n in self.cells.size)
        pairs = np.outer(a.max() + 1 - np.abs(a), b.max() + 1 - np.abs(b))[..., None]
        trace = np.prod(self.cells.size) * lags[0, 0].sum()
        return float(budget * trace**2 / np.sum(pairs * lags[np.ix_(a, b)] ** 2))
