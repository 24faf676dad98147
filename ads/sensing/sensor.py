"""A sensor is a transform of the signal, and the cells of its output that can be measured."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from keras import ops

from ads.ops.backend import Tensor, to_numpy, vjp
from ads.ops.fourier import stationary_filter
from ads.ops.linear import Operator, gaussian_update
from ads.ops.units import Range, Units
from ads.priors.base import Prior
from ads.priors.statistics import Statistics
from ads.sensing.cells import Cells


class Measured(NamedTuple):
    """What is known of B inputs, in a prior's units. No shape changes as more is measured.

    values: (B, 1, H, W, K), zero where unmeasured. mask: (B, 1, H, W, 1). The second axis is for
    particles. noise: (B, 1, 1, 1, 1), the deviation that the user stated. floor: likewise, any more
    that the data itself shows, or None. maps: coil sensitivities, or None.
    """

    values: Tensor
    mask: Tensor
    noise: Tensor
    maps: Tensor = None
    floor: Tensor = None

    @property
    def noise_variance(self) -> Tensor:
        return self.noise**2 + (0 if self.floor is None else self.floor**2)

    @property
    def unseen_variance(self) -> Tensor:
        """The noise that unmeasured samples would add to each pixel of a full scan.

        Whoever states the noise is after the clean image, so then there is none.
        """
        unmeasured = 1 - ops.mean(self.mask, (2, 3), keepdims=True)
        return unmeasured * self.floor**2 * ops.cast(self.noise == 0, "float32")

    @property
    def exact(self) -> Tensor:
        """The mask, where the measurements have no noise."""
        return self.mask * ops.cast(self.noise == 0, "float32")


class Calibration(NamedTuple):
    """The signal's units; and in a prior's units, any coil maps and noise deviation."""

    units: Units
    maps: np.ndarray | None = None
    noise: np.ndarray | None = None


@dataclass(frozen=True)
class Sensor:
    """Subclass this, and give `forward`, for an instrument of your own."""

    cells: Cells

    # Whether `adjoint` inverts `forward`, so that measured values can be put back exactly.
    unitary = False
    is_complex = False

    @property
    def program_key(self) -> tuple["Sensor", int | None]:
        """What sensors must share to share programs. Equality misses attributes of a subclass's."""
        plain = vars(self).keys() <= {field.name for field in fields(self)}
        return self, None if plain else id(self)

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        """Signals (B, P, H, W, C) in [-1, 1] to all that could be measured, (B, P, *shape, K)."""
        raise NotImplementedError

    def linearised(self, x: Tensor, maps: Tensor) -> tuple[Tensor, Operator, Operator]:
        """`forward(x)`, and the linear map that `forward` is near x, with its adjoint."""
        y, adjoint = vjp(lambda x: self.forward(x, maps), x)

        def linear(direction: Tensor) -> Tensor:
            # A central difference is exact for a linear sensor, and needs no second derivative.
            size = ops.max(ops.abs(direction), (-3, -2, -1), keepdims=True) + 1e-20
            ahead, behind = (self.forward(x + h * direction / size, maps) for h in (0.02, -0.02))
            return (ahead - behind) * size / 0.04

        return y, linear, adjoint

    def correction(
        self,
        x: Tensor,
        measured: Measured,
        covariance: Operator,
        noise_variance: Tensor,
        iterations: int,
    ) -> Tensor:
        """C A' (A C A' + v I)^-1 (y - A x): the move that conditions N(x, C) on y."""
        predicted, linear, adjoint = self.linearised(x, measured.maps)
        pull = adjoint(measured.mask * (measured.values - predicted))
        normal = self.normal_operator(measured, linear, adjoint)
        return gaussian_update(covariance, normal, pull, noise_variance, iterations)

    def normal_operator(self, measured: Measured, linear: Operator, adjoint: Operator) -> Operator:
        """A'A, where A is `linear` at the measured entries."""
        return lambda direction: adjoint(measured.mask * linear(direction))

    def stationary_correction(
        self,
        x: Tensor,
        measured: Measured,
        spectrum: Tensor,
        colours: np.ndarray,
        noise_variance: Tensor,
        iterations: int,
    ) -> Tensor:
        """`correction`, for the covariance that has this (H, W, C) spectrum."""
        return self.correction(
            x,
            measured,
            lambda v: stationary_filter(v, spectrum, colours),
            noise_variance,
            iterations,
        )

    def project(self, x: Tensor, measured: Measured) -> Tensor:
        """x with the values of noiseless measurements put back, where that is possible."""
        if not self.unitary:
            return x
        predicted, _, adjoint = self.linearised(x, measured.maps)
        return x + adjoint(measured.exact * (measured.values - predicted))

    def magnitudes(self, x: Tensor, measured: Measured) -> Tensor:
        """(B, P, H, W): the images that people look at, where the signal is complex."""
        return ops.sqrt(ops.sum(x**2, -1))

    def restricted_to(self, available: np.ndarray) -> "Sensor":
        """This sensor, knowing that only these (H, W) entries exist."""
        return self

    def signal_shape(self, prior: Prior) -> tuple[int, int]:
        return prior.shape[:2]

    def channels(self, shape: tuple[int, ...]) -> int:
        """How many values, real or complex, the instrument gives for each entry."""
        return int(self.forward(ops.zeros((1, 1, *shape))).shape[-1])

    def simulate(self, signals: np.ndarray) -> np.ndarray:
        """All that an instrument could report of (B, H, W, C) signals, in their units."""
        return to_numpy(self.forward(ops.convert_to_tensor(signals[:, None], "float32")))[:, 0]

    def calibrate(
        self, values: np.ndarray, mask: np.ndarray, prior: Prior, value_range: Range
    ) -> Calibration:
        """What the first (B, H, W, K) measurements tell of the instrument."""
        return Calibration(Units.of_range(value_range))

    def to_prior(self, values: np.ndarray, units: Units, prior: Prior) -> np.ndarray:
        """Reported values as `forward` would give them. This one is right for a linear sensor."""
        ones = np.ones((1, *self.signal_shape(prior), prior.shape[2]), np.float32)
        offset = units.offset * self.simulate(ones)
        return ((values - offset) / units.scale).astype(np.float32)

    def initial(self, budget: int) -> int:
        """How many central cells to measure before any is chosen."""
        return 0

    def data_variance(self, statistics: Statistics) -> np.ndarray:
        """Each candidate's variance over the training data."""
        z = np.random.default_rng(0).standard_normal((64, *statistics.mean.shape), np.float32)
        draws = stationary_filter(z, np.sqrt(statistics.spectrum), statistics.colours)
        return self.cells.total(self.simulate(to_numpy(draws)).var(0).sum(-1))

    def resolved_modes(self, statistics: Statistics, budget: int) -> float:
        """About how many of the signal's modes `budget` cells pin down."""
        return budget / self.cells.count * statistics.spectrum.size / 4


@dataclass(frozen=True)
class Direct(Sensor):
    """Reads the signal's own pixels."""

    unitary = True

    def forward(self, x: Tensor, maps: Tensor = None) -> Tensor:
        return x

    def linearised(self, x: Tensor, maps: Tensor) -> tuple[Tensor, Operator, Operator]:
        return x, self.forward, self.forward

    def signal_shape(self, prior: Prior) -> tuple[int, int]:
        return self.cells.shape

    def channels(self, shape: tuple[int, ...]) -> int:
        return shape[-1]

    def simulate(self, signals: np.ndarray) -> np.ndarray:
        return signals

    def to_prior(self, values: np.ndarray, units: Units, prior: Prior) -> np.ndarray:
        return units.to_prior(values)

    def data_variance(self, statistics: Statistics) -> np.ndarray:
        return self.cells.total(statistics.variance.sum(-1))

    def resolved_modes(self, statistics: Statistics, budget: int) -> float:
        # Neighbours are correlated, so a cell holds (tr K)^2 / |K|^2 values' worth.
        lags = np.fft.ifft2(statistics.spectrum, axes=(0, 1)).real
        a, b = (np.arange(1 - n, n) for n in self.cells.size)
        pairs = np.outer(a.max() + 1 - np.abs(a), b.max() + 1 - np.abs(b))[..., None]
        trace = np.prod(self.cells.size) * lags[0, 0].sum()
        return float(budget * trace**2 / np.sum(pairs * lags[np.ix_(a, b)] ** 2))
